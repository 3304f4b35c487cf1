// Package custom plans a custom payload, whose own commands do the work. Node
// affinity on the labels that those commands set orders the stages node by
// node, so an install costs the controller no write per node.
package custom

import (
	"cmp"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// Stages lists the stages that a payload can have, in order.
var Stages = []nodepod.Stage{nodepod.PreInstall, nodepod.Install, nodepod.Uninstall, nodepod.Cleanup, nodepod.PostUninstall}

// Values of a node's stage label. A node needs none for a first install without waves.
const (
	stageInstall = "install"
	// stageUpgrade also says that the node has an earlier install, whatever its labels.
	stageUpgrade = "upgrade"
	// stageStopping waits for the classes' pods and our own to go, and for the node's wave.
	stageStopping  = "stopping"
	stageUninstall = string(nodepod.Uninstall)
	stageCleanup   = string(nodepod.Cleanup)
	// stageStopped runs nothing, and lasts until the payload's pods have gone.
	stageStopped       = "stopped"
	stagePostUninstall = string(nodepod.PostUninstall)
)

var removalStages = []string{stageStopping, stageUninstall, stageCleanup, stageStopped, stagePostUninstall}

// Rollout is a fleet whose nodes have been classified.
type Rollout struct {
	*fleet.Fleet
	payload nodepod.Payload
	label   string
	classes []string
	// daemonSets are what the cluster should have, by stage.
	daemonSets map[nodepod.Stage]*appsv1.DaemonSet
	// upToDate is true once the cluster's DaemonSets make the pods that the spec asks for.
	upToDate bool
	nodes    []node
}

// Classify gives each node its state, and the action that it needs next.
func Classify(f *fleet.Fleet) (*Rollout, *fleet.Notice) {
	history, problem := revision.CustomStore.Load(f)
	if problem != nil {
		return nil, problem
	}
	r := &Rollout{
		Fleet: f, payload: nodepod.Payload{Settings: f.PodSettings(), Config: f.Runtime.Spec.Config, IdleImage: f.Installer()},
		label: f.StageLabel(), daemonSets: map[nodepod.Stage]*appsv1.DaemonSet{}, upToDate: true, nodes: make([]node, len(f.Members)),
	}
	for _, class := range f.Resolved.Classes {
		r.classes = append(r.classes, class.Name)
	}
	for _, key := range f.Runtime.Spec.StartupTaints {
		r.payload.Tolerations = append(slices.Clip(r.payload.Tolerations), corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	for _, stage := range Stages {
		isNeeded := !f.Deleting || stage.Removes()
		if r.payload.Has(stage) && f.Resolved.Custom && isNeeded {
			want := r.payload.DaemonSet(stage, r.nodesOf(stage))
			have := f.DaemonSet(want.Name)
			r.daemonSets[stage] = want
			r.upToDate = r.upToDate && have != nil && have.Labels[v1beta1.LabelTask] == want.Labels[v1beta1.LabelTask]
		}
	}
	known := knownNodes(history, f.Runtime.Status.InstallationStatus)
	for i := range f.Members {
		r.nodes[i] = r.classify(&f.Members[i], known[f.Members[i].Name])
	}
	return r, nil
}

func (r *Rollout) nodesOf(stage nodepod.Stage) []corev1.NodeSelectorTerm {
	if stage.Removes() {
		return nodepod.Require(nodepod.LinuxNodes(), nodepod.In(r.label, string(stage)))
	}
	terms := nodepod.Require(r.Selector.Terms, nodepod.NotIn(r.label, removalStages...))
	if r.inWaves() {
		done := r.Resolved.InstallDone
		terms = nodepod.Require(terms, nodepod.In(r.label, stageInstall, stageUpgrade), nodepod.In(done.Key, done.Value))
	}
	if stage == nodepod.Install && r.payload.Has(nodepod.PreInstall) {
		terms = nodepod.Require(terms, nodepod.In(fleet.PreInstallLabel, "done"), nodepod.In(fleet.OldPreInstallLabel, "true"))
	}
	return terms
}

// inWaves reports whether a node needs our label before the install pods go there, so that the gate has a say.
func (r *Rollout) inWaves() bool {
	return r.Runtime.Spec.Rollout.MaxUnavailable != nil || len(r.Resolved.Windows) > 0
}

// knownNodes are those that the payload may have run on. The status adds what
// it lists, for when the history is lost or has yet to be written.
func knownNodes(history revision.History, status v1beta1.InstallationStatus) map[string]bool {
	known := map[string]bool{}
	for _, name := range slices.Concat(history.Nodes, status.Completed.CompletedNodesList, status.InProgress.BinariesInstallNodesList) {
		known[name] = true
	}
	for _, failed := range status.Failed.FailedNodesList {
		known[failed.Name] = true
	}
	return known
}

// Demand asks the gate for each node on which the payload's commands would start.
func (r *Rollout) Demand() wave.Demand {
	demand := wave.Demand{Limit: r.WaveSize(math.MaxInt)}
	// Without waves the nodes do not wait for each other, so a failure halts nothing.
	change := ""
	if r.Runtime.Spec.Rollout.MaxUnavailable != nil {
		change = "payload"
	}
	for i := range r.nodes {
		n := &r.nodes[i]
		// An upgrade takes the done label off, which does not make the node a new one.
		isNew := n.member.IsNew && cmp.Or(n.member.Labels[r.label], stageInstall) == stageInstall
		demand.Count(n.member.Name, isNew, n.status.Condition, change)
		switch {
		case isNew && n.action == install:
			demand.Ask(wave.Request{Subject: n.member.Name, IsNew: true})
		case n.action == beginRemoval:
			demand.Ask(wave.Request{Subject: n.member.Name, Unpaced: true})
		case n.action == postUninstall:
			demand.Ask(wave.Request{Subject: n.member.Name, Change: change, Rank: wave.First})
		case n.action.disrupts():
			demand.Ask(wave.Request{Subject: n.member.Name, Change: change})
		}
	}
	return demand
}

// Act returns the writes that carry out the gate's decision.
func (r *Rollout) Act(decision wave.Decision) fleet.Proposal {
	var p fleet.Proposal
	var history revision.History
	for _, n := range r.nodes {
		n = n.decided(decision)
		p.AddNode(n.status, r.patch(n))
		for _, pod := range n.outdatedPods {
			p.Steps = append(p.Steps, pod.Delete())
		}
		p.NeedsClassPods = p.NeedsClassPods || n.unselected || n.member.Labels[r.label] == stageStopping
		// Once its removal has begun, the stage label remembers the node.
		if n.member.Selected || n.unselected {
			history.Nodes = append(history.Nodes, n.member.Name)
		}
	}
	if r.Deleting && len(p.Nodes) == 0 && !r.Any(func(m *fleet.Member) bool { return m.Labels[r.label] != "" }) {
		p.Steps = slices.Concat(p.Steps, Unbind(r.Fleet), r.Prune(nil))
		return p
	}

	p.Steps = slices.Concat(p.Steps, bind(r.Fleet), revision.CustomStore.Save(r.Fleet, history))
	keep := map[string]bool{revision.CustomStore.Name(r.Fleet): true}
	for _, stage := range Stages {
		if want := r.daemonSets[stage]; want != nil {
			keep[want.Name] = true
			p.Preview = append(p.Preview, r.KeepDaemonSet(*want)...)
		}
	}
	pruned := r.Prune(keep)
	p.Steps = slices.Concat(p.Steps, p.Preview, pruned)
	p.Preview = append(p.Preview, slices.DeleteFunc(pruned, func(step fleet.Step) bool { return step.Kind() != "DaemonSet" })...)
	return p
}
