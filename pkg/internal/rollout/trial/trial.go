// Package trial has the nodes stage a revision beside the one that they serve, and start a canary of it.
// That disturbs nothing, so it passes no gate. An install method switches a node only after its trial.
package trial

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// fewestAtOnce is how many nodes of a small cluster may stage at one time. In a large one, a tenth may.
const fewestAtOnce = 3

// Trial is one revision, and how far each node has come with trying it.
type Trial struct {
	setup
	// nodes has an entry for each node that the revision would update, or that has marks of a trial. It is sorted by name.
	nodes    []node
	evidence revision.Evidence
	// preflight is nil unless it takes the place of staging for now.
	preflight *task.Task
}

// setup is what is needed to classify any one node.
type setup struct {
	// Fleet has the classes of next.
	*fleet.Fleet
	choice revision.Choice
	// next is the revision to try. It is zero if there is none.
	next     revision.Revision
	stages   *stageTasks
	canaries *canary.Canaries
}

// Classify finds out where each node stands with the revision that comes next.
func Classify(f *fleet.Fleet, choice revision.Choice) *Trial {
	t := &Trial{setup: newSetup(f, choice)}
	for i := range f.Members {
		if n, isConcerned := t.classify(&f.Members[i]); isConcerned {
			t.nodes = append(t.nodes, n)
		}
	}
	t.nodes = t.withTurnsGiven(t.nodes)
	t.evidence = revision.Gather(t.Fleet, t.next, witnessesOf(t.nodes))
	if t.needsPreflight() {
		t.preflight = task.NewPreflight(f, *t.next.Spec, t.Installer(), nil)
		t.preflight.Pin = t.next.PinnedPayload
	}
	return t
}

func newSetup(f *fleet.Fleet, choice revision.Choice) setup {
	s := setup{Fleet: f, choice: choice, stages: newStageTasks(f)}
	if f.Deleting || choice.Next(f).Spec == nil {
		return s
	}
	s.next = choice.Next(f)
	s.next.PinnedPayload = pinOf(f, choice)
	s.Fleet = s.next.Serving(f)
	s.canaries = canary.NewForTrial(s.Fleet)
	return s
}

// pinOf is the digest that the next revision's tag is held to: its own, the running revision's, or the first that a node has staged.
func pinOf(f *fleet.Fleet, choice revision.Choice) string {
	next := choice.Next(f)
	if !task.CanBePinned(f, next.Payload) {
		return ""
	}
	isUsable := func(pinned string) bool { return pinned != "" && !slices.Contains(choice.History.DeadPins, pinned) }
	for _, pin := range []*v1beta1.ImagePin{choice.History.Find(next.ID).Pin(), choice.Target.Pin(), f.Runtime.Status.PayloadPin} {
		if pin != nil && pin.Image == next.Payload && isUsable(pin.Pinned) {
			return pin.Pinned
		}
	}
	for i := range f.Members {
		if staged := f.Members[i].Trial; staged.IsOf(next.Name) {
			if pinned := task.PinIn(f, &f.Members[i], next.Payload, &staged.Staged); isUsable(pinned) {
				return pinned
			}
		}
	}
	return ""
}

// withTurnsGiven starts staging on as many of the waiting nodes as may begin now.
func (s setup) withTurnsGiven(nodes []node) []node {
	var staging []string
	// The first node learns the tag's digest, so that all the others get the same files.
	limit := 1
	for i := range nodes {
		if nodes[i].isStaging {
			staging = append(staging, nodes[i].Name)
		}
		if nodes[i].Trial.IsOf(s.next.Name) {
			limit = max(fewestAtOnce, len(nodes)/10)
		}
	}
	var waiting *fleet.Condition
	admitted := slices.Clone(nodes)
	for i := range admitted {
		switch n := &admitted[i]; {
		case n.start == nil:
		case len(staging) < limit && s.mayStage():
			n.label, n.condition = n.start.Label, stagingCondition
			staging = append(staging, n.Name)
		default:
			if waiting == nil {
				waiting = new(s.waitingCondition(staging))
			}
			n.condition = *waiting
		}
	}
	return admitted
}

func (s setup) mayStage() bool { return !s.Suspended() && s.next.TrialFailure(s.Fleet) == nil }

func (s setup) waitingCondition(staging []string) fleet.Condition {
	switch failure := s.next.TrialFailure(s.Fleet); {
	case s.Suspended():
		return fleet.Waiting.Because(v1beta1.ReasonWaiting, "waiting until spec.suspend is unset")
	case failure != nil:
		return fleet.Waiting.Because(v1beta1.ReasonWaiting, "held back, because "+failure.Node+" failed")
	default:
		return fleet.Waiting.Because(v1beta1.ReasonWaiting, "waiting to stage the change, after "+phrase.Some(staging))
	}
}

func witnessesOf(nodes []node) (witnesses []revision.Witness) {
	for i := range nodes {
		n := &nodes[i]
		if !n.tries {
			continue
		}
		latest := n.Report
		if n.record != nil {
			latest = &n.record.Staged
		}
		witnesses = append(witnesses, revision.Witness{Member: n.Member, Standing: n.standing, Latest: latest, Condition: n.condition})
	}
	return witnesses
}

// needsPreflight is true while the revision waits, and no node can stage it. Staging makes the same checks.
func (t *Trial) needsPreflight() bool {
	anyTries := slices.ContainsFunc(t.nodes, func(n node) bool { return n.tries })
	isWaiting := t.choice.OnTrial != nil && t.next.ID != "" && len(t.nodes) > 0
	return isWaiting && !t.Runtime.Spec.Rollout.SkipPreflight && (t.Suspended() || !anyTries)
}

// History returns the choice's, with what the trial has shown in this pass.
func (t *Trial) History() revision.History {
	history := t.choice.History
	if t.choice.OnTrial != nil {
		history = history.WithEntry(*t.choice.OnTrial, t.Now)
		history = history.Amend(t.next.ID, func(r *revision.Revision) {
			// A MachineConfig that has been written keeps its bytes.
			if r.Config == nil {
				r.PinnedPayload = t.next.PinnedPayload
			}
		})
	}
	if !slices.ContainsFunc(t.nodes, func(n node) bool { return n.tries }) {
		return history
	}
	return history.WeighTrial(t.Fleet, t.next.ID, t.evidence)
}

// Part is one node's part in a trial, as an install method sees it.
type Part struct {
	// Obstacle is nil once the node may be switched.
	Obstacle *fleet.Condition
	// Staged is the node's report of the revision, once it has staged it.
	Staged *result.Report
}

// PartOf returns nil unless a node tries a revision before it gets it.
func (t *Trial) PartOf(name string, r revision.Revision) *Part {
	n := t.node(name)
	if n == nil || !n.tries || r.ID != t.next.ID {
		return nil
	}
	var part Part
	if !n.hasPassed() {
		part.Obstacle = &n.condition
	}
	if n.record != nil {
		part.Staged = &n.record.Staged
	}
	return &part
}

func (t *Trial) node(name string) *node {
	at, found := slices.BinarySearchFunc(t.nodes, name, func(n node, name string) int { return strings.Compare(n.Name, name) })
	if !found {
		return nil
	}
	return &t.nodes[at]
}

// Tasks are those whose DaemonSets the trial needs now.
func (t *Trial) Tasks() (tasks []*task.Task) {
	for _, stage := range t.stages.all {
		if slices.ContainsFunc(t.nodes, func(n node) bool { return n.label == stage.Label || n.start == stage }) {
			tasks = append(tasks, stage)
		}
	}
	if t.preflight != nil {
		tasks = append(tasks, t.preflight)
	}
	return tasks
}
