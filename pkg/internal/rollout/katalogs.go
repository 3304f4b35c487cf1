package rollout

import (
	"maps"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// mostLogPods bounds the cost of a fault that many nodes share.
const mostLogPods = 5

// withKataLogs keeps a pod that has printed Kata's log on each of the first few nodes where a canary has failed.
func withKataLogs(f *fleet.Fleet, p fleet.Proposal) fleet.Proposal {
	wanted := wantedLogPods(f, p)
	var unwanted []fleet.Step
	for _, pod := range f.Pods {
		if pod.Owner != f.Owner || pod.Task != nodepod.LogsTask {
			continue
		}
		_, isWanted := wanted[pod.Name]
		delete(wanted, pod.Name)
		if !isWanted && !pod.Deleting {
			unwanted = append(unwanted, pod.Delete())
		}
	}
	slices.SortFunc(unwanted, func(a, b fleet.Step) int { return strings.Compare(a.String(), b.String()) })
	p.Guards = append(p.Guards, unwanted...)

	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		m, key := wanted[name], fleet.ObjectKey{Kind: "Pod", Name: name}
		p.Optional = append(p.Optional, key)
		// A drain would delete the pod again.
		if m.Online && !m.Cordoned && !f.FailedWrites[key].Denied {
			p.Guards = append(p.Guards, fleet.Step{After: f.PodSettings().LogsPod(name, m.Name, f.Installer())})
		}
	}
	return p
}

// wantedLogPods names each pod after its node and the revision that failed there, so that a later failure gets a new one.
func wantedLogPods(f *fleet.Fleet, p fleet.Proposal) map[string]*fleet.Member {
	wanted := map[string]*fleet.Member{}
	want := func(node, revision string) {
		if m := f.Member(node); m != nil && m.Selected && !f.Deleting && len(wanted) < mostLogPods {
			wanted[nodepod.DaemonSetName(f.Owner, nodepod.LogsTask)+"-"+names.Hash([]byte(node+" "+revision+" "+f.Retry()))] = m
		}
	}
	// The node of a failed update has no failed canary any more once it is back on its old revision.
	for _, r := range p.History {
		failure := r.Failure
		isUndone := p.Rollback != nil && p.Rollback.Failed.Revision == r.Revision
		isStopped := p.Problem != nil && p.Problem.Reason == v1beta1.ReasonTrialFailed && r.Revision == p.History[0].Revision
		if failure != nil && (isStopped || (isUndone && failure.Reason == v1beta1.ReasonCanaryFailed)) {
			want(failure.Node, r.Revision)
		}
	}
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.Report != nil && n.Report.Proofs.HasFailure() {
			want(n.Name, n.Report.Proofs.Revision)
		}
	}
	return wanted
}
