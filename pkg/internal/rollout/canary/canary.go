// Package canary proves a class on a node by starting a pod of it there.
package canary

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const (
	defaultTimeout = 5 * time.Minute
	// A class that is not proved is tried again after firstRetry, and then at doubling intervals up to longestRetry.
	firstRetry, longestRetry = 2 * time.Minute, 24 * time.Hour
	// longestAwaitedRetry applies while an update waits for the answer.
	longestAwaitedRetry = 10 * time.Minute
)

// Canaries holds the canary settings of a CcRuntime's classes.
type Canaries struct {
	*fleet.Fleet
	spec    v1beta1.Canary
	timeout time.Duration
	// settings changes with anything in the spec that could change a verdict.
	settings string
	classes  map[string]class
	prober   *prober
	// areAwaited is true while the revision is untested.
	areAwaited bool
	// suffix ends the name of each handler that the canaries use.
	suffix string
	// refreshes holds the next hourly fetch, by class.
	refreshes map[string]refresh
}

type class struct {
	wanted, confidential bool
	// pullsInGuest is true if the guest pulls its images itself, and so may not reach the canary's registry.
	pullsInGuest     bool
	limits, overhead corev1.ResourceList
	nodes            labels.Selector
}

// New returns the canaries of what the nodes serve. outcome is that of the revision which they try.
func New(f *fleet.Fleet, outcome v1beta1.Outcome) *Canaries {
	p := readSpec(f, outcome)
	p.refreshes = p.nextRefreshes()
	return p
}

func readSpec(f *fleet.Fleet, outcome v1beta1.Outcome) *Canaries {
	spec := f.Runtime.Spec.Rollout.Canary
	p := &Canaries{
		Fleet: f, spec: spec, timeout: cmp.Or(time.Duration(spec.TimeoutSeconds)*time.Second, defaultTimeout),
		settings: names.Digest(spec), classes: map[string]class{}, prober: newProber(f), areAwaited: outcome == v1beta1.OutcomeUntested,
	}
	for _, resolved := range f.Resolved.Classes {
		costly := resolved.Shim.NeedsGPU() || !resolved.Shim.NeedsKVM()
		c := class{
			wanted: !spec.Disabled && !costly, confidential: resolved.Shim.IsConfidential(),
			overhead: resolved.Overhead, nodes: labels.SelectorFromValidatedSet(resolved.NodeSelector),
		}
		for _, extra := range spec.ExtraClasses {
			if string(extra.Name) == resolved.Name {
				c.wanted, c.limits = !spec.Disabled, extra.Limits
			}
		}
		for _, handler := range f.Resolved.Spec.Classes {
			if handler.Name == resolved.Name {
				isAsked := handler.GuestPull || handler.ForceGuestPull || nodespec.IsNydus(handler.Snapshotter)
				c.pullsInGuest = isAsked || resolved.Shim.PullsInGuestByDefault()
			}
		}
		p.classes[resolved.Name] = c
	}
	return p
}

// NewForTrial returns the canaries of a revision that is staged behind the next handlers.
func NewForTrial(f *fleet.Fleet) *Canaries {
	p := readSpec(f, v1beta1.OutcomeUntested)
	p.suffix = nodespec.NextSuffix
	return p
}

// Round is where a node's canaries stand.
type Round struct {
	// Proofs are the node's, with any new verdicts. They are the same pointer if there is none.
	Proofs *result.Proofs
	// Pods are the canaries that the node should have now.
	Pods []nodepod.Canary
	// Untried are the classes that have had no canary under this revision, and need one.
	Untried []string
	// Until is when a canary times out or is due again.
	Until time.Time
}

// Try works out which of a node's ready classes need a canary, and what those that are there have shown.
// installerEnded is when the installer last succeeded in this boot, or zero.
func (p *Canaries) Try(m *fleet.Member, report *result.Report, ready []string, installerEnded time.Time) Round {
	round := Round{Proofs: report.Proofs}
	var verdicts []result.Proof
	complete := true
	for _, name := range ready {
		earlier := report.Proofs.Of(name)
		if !p.wants(m, name) {
			if earlier.Verdict != result.Proved && earlier.Verdict != result.Exempt {
				round.Proofs = round.Proofs.With(result.Proof{Class: name, Verdict: result.Exempt})
			}
			continue
		}
		probe := p.probeFor(report, name)
		due := p.dueAt(m, report, earlier, probe, installerEnded)
		if due.IsZero() || !m.Online {
			continue
		}
		if !p.HasPassed(due) {
			round.Until = fleet.Earliest(round.Until, due)
			continue
		}
		pod := p.canaryFor(m, report, name, earlier, probe)
		found := p.judge(m, pod, p.classes[name])
		round.Pods, round.Until = append(round.Pods, pod), fleet.Earliest(round.Until, found.deadline)
		complete = complete && found.verdict != ""
		if found.verdict != "" {
			proof := p.proof(name, found.verdict, found.cause, earlier, p.run(report, installerEnded))
			proof = p.withProbe(proof, earlier, probe, found.probe)
			if proof.Verdict == result.Proved {
				proof.Rechecks = p.rechecksAfter(m, earlier)
			}
			verdicts = append(verdicts, proof)
		}
	}
	// The verdicts wait for each other, so that they cost one write. A failure does not wait.
	if complete || slices.ContainsFunc(verdicts, func(proof result.Proof) bool { return proof.Verdict == result.Disproved }) {
		for _, proof := range verdicts {
			round.Proofs = round.Proofs.With(proof)
		}
	}
	for _, name := range ready {
		verdict := round.Proofs.Of(name).Verdict
		if verdict == "" || (verdict == result.Exempt && p.wants(m, name)) {
			round.Untried = append(round.Untried, name)
		}
	}
	return round
}

func (p *Canaries) wants(m *fleet.Member, name string) bool {
	c := p.classes[name]
	return c.wanted && c.nodes.Matches(labels.Set(m.Labels))
}

// dueAt is when a class next needs a canary; zero for never.
func (p *Canaries) dueAt(m *fleet.Member, report *result.Report, earlier result.Proof, probe *nodepod.Probe, installerEnded time.Time) time.Time {
	reached := time.Unix(earlier.At, 0)
	isSameRun := installerEnded.IsZero() || earlier.Run == p.run(report, installerEnded)
	retry := reached.Add(p.retryInterval(earlier.Tries))
	switch {
	case earlier.Verdict == result.Proved:
		return fleet.Earliest(p.recheckDueAt(m, earlier), p.fetchDueAt(probe, earlier), p.refreshDueAt(m, earlier.Class))
	case earlier.Verdict == result.NotProved && isSameRun:
		return fleet.Earliest(p.recheckDueAt(m, earlier), retry)
	case earlier.Verdict == result.Disproved && isSameRun:
		return retry
	default:
		return p.Now
	}
}

func (p *Canaries) retryInterval(tries int) time.Duration {
	if p.areAwaited {
		return fleet.Doubled(firstRetry, tries-1, longestAwaitedRetry)
	}
	return fleet.Doubled(firstRetry, tries-1, longestRetry)
}

// brief makes a cause fit for a node's annotation. A shim's error may have several lines.
func brief(cause string) string {
	const longestCause = 600
	return result.Shorten(strings.Join(strings.Fields(cause), " "), longestCause)
}

func (p *Canaries) run(report *result.Report, installerEnded time.Time) string {
	return names.Hash([]byte(report.Task + " " + strconv.FormatInt(installerEnded.Unix(), 10) + " " + p.settings))
}

func (p *Canaries) proof(class string, verdict result.Verdict, cause string, earlier result.Proof, run string) result.Proof {
	proof := result.Proof{Class: class, Verdict: verdict, At: max(p.Now.Unix(), earlier.At+1)}
	switch {
	case verdict == result.Proved:
	case verdict == result.NotProved && earlier.Verdict == result.Disproved:
		// A canary that could not be tried does not outweigh one that failed.
		proof.Verdict, proof.Message = result.Disproved, earlier.Message
		proof.Tries, proof.Run = earlier.Tries+1, run
	default:
		proof.Message, proof.Tries, proof.Run = brief(cause), earlier.Tries+1, run
	}
	return proof
}

// canaryFor names the pod after all that makes this try differ from another, so that no old pod can answer for it.
func (p *Canaries) canaryFor(m *fleet.Member, report *result.Report, name string, earlier result.Proof, probe *nodepod.Probe) nodepod.Canary {
	try := strings.Join([]string{m.Name, string(m.UID), name, report.Task, report.Proofs.Revision, p.settings, strconv.FormatInt(earlier.At, 10)}, " ")
	if probe != nil {
		try += " " + p.prober.attempt
	}
	return nodepod.Canary{
		Settings: p.PodSettings(), Name: nodepod.DaemonSetName(p.Owner, nodepod.CanaryTask) + "-" + names.Hash([]byte(try)),
		Node: m.Name, RuntimeClass: p.CanaryClass(name + p.suffix), Handler: name + p.suffix, Overhead: p.classes[name].overhead,
		Image: string(p.spec.Image), InstallerImage: p.Installer(), Command: p.spec.Command, Limits: p.classes[name].limits, Probe: probe,
	}
}
