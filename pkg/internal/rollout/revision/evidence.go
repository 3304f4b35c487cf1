package revision

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Standing is how far one node has come with the revision that is being rolled out.
// The zero value is of a node that the revision has not reached, or that refused it untouched.
type Standing struct {
	// Reached is true if the node has the revision, or is getting it.
	Reached bool
	// Down is true of such a node that is not Ready. If its Node is deleted now, that counts as a failure.
	Down bool
	// Verdict is empty until the node has one.
	Verdict result.Verdict
}

// The standings that have no verdict yet.
var (
	Trying = Standing{Reached: true}
	Down   = Standing{Reached: true, Down: true}
)

// Concluded is the standing of a node that has its verdict.
func Concluded(verdict result.Verdict) Standing { return Standing{Reached: true, Verdict: verdict} }

// HasFailed reports whether the revision itself has failed on the node.
func (s Standing) HasFailed() bool { return s.Verdict == result.Disproved }

func (s Standing) hasFinished() bool { return s.Verdict != "" && !s.HasFailed() }

// Witness is a selected node, with what it shows about a revision.
type Witness struct {
	*fleet.Member
	Standing Standing
	// Latest is the node's report, with any new verdicts. It may be nil.
	Latest *result.Report
	// Condition gives the cause of a failure.
	Condition fleet.Condition
	// IsUnpaced is true if the node gets the revision whether or not we admit it.
	IsUnpaced bool
}

// Evidence is what the nodes together show about a revision.
type Evidence struct {
	// Trying names the nodes that have the revision, and for whose answer the others wait.
	Trying []string
	// Hold is nil unless a check that used to pass gives no answer, and the admin has not approved the revision.
	Hold *v1beta1.RevisionFailure

	down    []*fleet.Member
	failure *v1beta1.RevisionFailure
	// isProved is true once a canary has started, and each kind of node has shown all that it showed before.
	isProved bool
	// coversEachKind is true once a node of each kind has its verdict.
	coversEachKind bool
	// isOver is true once every node has its verdict.
	isOver bool
	// priorities says, by node, how much its answer is needed.
	priorities map[string]Priority
}

// Priority orders the nodes that an untested revision has yet to reach.
type Priority int

// The priorities.
const (
	// NothingNew is of a node whose kind has proved the revision.
	NothingNew Priority = iota - 1
	Ordinary
	// MostTelling is of a healthy node of the kind that has the most left to prove.
	MostTelling
)

// PriorityOf says how much a node's answer is needed.
func (e Evidence) PriorityOf(node string) Priority { return e.priorities[node] }

// Gather weighs what the nodes show about a revision.
func Gather(f *fleet.Fleet, r Revision, witnesses []Witness) Evidence {
	var e Evidence
	var anyProved, anyFinished, anyUnfinished bool
	for _, w := range witnesses {
		anyProved = anyProved || w.Standing.Verdict == result.Proved
		anyFinished = anyFinished || w.Standing.hasFinished()
		if !w.Abandoned && !w.Standing.hasFinished() {
			anyUnfinished = anyUnfinished || w.isUnderWay()
			e.addUnfinished(r, w)
		}
	}
	e.isProved, e.isOver = anyProved, anyFinished && !anyUnfinished
	if r.Outcome == v1beta1.OutcomeGood {
		return e
	}
	kinds := kindsOf(f, r, witnesses)
	e.priorities = prioritiesIn(kinds)
	e.coversEachKind = !slices.ContainsFunc(kinds, func(k *kind) bool { return !k.answered })
	for _, k := range kinds {
		e.isProved = e.isProved && k.isProved()
		if len(k.silent) > 0 && r.IsUntested() {
			e.addHold(f, k, witnesses)
		}
	}
	return e
}

func (w Witness) isUnderWay() bool {
	return w.Standing.Reached || w.Condition.State.IsInProgress()
}

func (e *Evidence) addUnfinished(r Revision, w Witness) {
	if w.Standing.Reached {
		e.Trying = append(e.Trying, w.Name)
	}
	isDown := w.Standing.Down || (w.Standing.HasFailed() && !w.Online)
	// Autoscalers and spot markets take new nodes away all the time, which says nothing of a revision that works.
	if isDown && (!w.IsNew || r.IsUntested()) {
		e.down = append(e.down, w.Member)
	}
	if w.Standing.HasFailed() && e.failure == nil {
		e.failure = &v1beta1.RevisionFailure{Node: w.Name, Reason: w.Condition.Reason, Message: w.Condition.Message}
	}
}

// addHold stops the update for a kind of node. In a shared pool only a rollback can do that, so the revision fails.
// One silent node does not cost that rollback while another of its kind may still pass.
func (e *Evidence) addHold(f *fleet.Fleet, k *kind, witnesses []Witness) {
	for _, silence := range k.silent {
		e.Trying = append(e.Trying, silence.Node)
	}
	e.Hold = cmp.Or(e.Hold, &k.silent[0])
	spreads := slices.ContainsFunc(witnesses, func(w Witness) bool { return w.IsUnpaced && !w.Standing.hasFinished() && w.isUnderWay() })
	mayYetPass := len(k.silent) == 1 && slices.ContainsFunc(k.nodes, func(w Witness) bool { return w.Standing.Reached && w.Standing.Verdict == "" })
	rollsBack := f.Runtime.Spec.Rollout.OnFailure != v1beta1.FailureHalt
	if spreads && rollsBack && !mayYetPass {
		e.failure = cmp.Or(e.failure, &k.silent[0])
	}
}

// kind is the nodes that have the same architecture and can run the same classes. A pod says nothing of another kind.
type kind struct {
	nodes []Witness
	// classes counts those that its nodes offered before.
	classes int
	// answered is true once one of its nodes has a verdict on each class.
	answered bool
	// silent has an entry for each node with no answer to a check that used to pass, and that no node of the kind has passed again.
	silent []v1beta1.RevisionFailure
}

func (k *kind) isProved() bool { return k.answered && len(k.silent) == 0 }

// kindsOf sorts the nodes that have served another revision. One that is away is not waited for.
func kindsOf(f *fleet.Fleet, r Revision, witnesses []Witness) []*kind {
	var kinds []*kind
	byKey := map[string]*kind{}
	for _, w := range witnesses {
		isAway := w.Abandoned || (!w.Online && !w.Standing.Reached)
		if isAway || w.Latest == nil {
			continue
		}
		offered := w.Latest.Proofs.BaselineOf(r.Name).Offered
		if len(offered) == 0 {
			continue
		}
		key := kindKey(f, w, offered)
		if byKey[key] == nil {
			byKey[key] = &kind{classes: len(offered)}
			kinds = append(kinds, byKey[key])
		}
		byKey[key].nodes = append(byKey[key].nodes, w)
	}
	for _, k := range kinds {
		k.answered = slices.ContainsFunc(k.nodes, func(w Witness) bool { return w.Standing.hasFinished() })
		if !f.Approves(r.Name) {
			k.silent = silences(f, r, k.nodes)
		}
	}
	return kinds
}

// kindKey goes by the classes that a node offered before, and by those that its labels and its TEE suit now.
func kindKey(f *fleet.Fleet, w Witness, offered []string) string {
	words := append([]string{w.Labels[corev1.LabelArchStable]}, offered...)
	words = append(words, "suits")
	for _, class := range f.Resolved.Classes {
		hasTEE := class.Shim.TEE == "" || w.Latest.Features.Of(class.Shim.TEE) == result.Supported
		if hasTEE && class.Selects(w.Labels) {
			words = append(words, class.Name)
		}
	}
	return strings.Join(words, " ")
}

func prioritiesIn(kinds []*kind) map[string]Priority {
	var widest *kind
	for _, k := range kinds {
		if !k.answered && (widest == nil || k.classes > widest.classes) {
			widest = k
		}
	}
	priorities := map[string]Priority{}
	for _, k := range kinds {
		for _, w := range k.nodes {
			if k.answered {
				priorities[w.Name] = NothingNew
			} else if k == widest && w.Latest.ProvesItsRevision() {
				priorities[w.Name] = MostTelling
			}
		}
	}
	return priorities
}
