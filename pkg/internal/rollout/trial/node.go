package trial

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// spared is what a refusal to stage keeps from happening.
const spared = "The node goes on serving what it has"

// node is one node's classification.
type node struct {
	*fleet.Member
	// tries is true if the node tries the revision before it gets it. Otherwise whyNot says why, if the revision would update it.
	tries  bool
	whyNot string

	condition fleet.Condition
	standing  revision.Standing
	canaries  []nodepod.Canary
	// isStaging is true while the node counts against the limit. start is the task that it waits to be given.
	isStaging bool
	start     *task.Task

	// label and record are what the Node should have. The label names a task, and after that the staged revision.
	label  string
	record *result.TrialReport
}

// hasPassed is also true of a node whose canary gave no answer. That holds an update only if no other node of its kind has passed.
func (n *node) hasPassed() bool { return n.standing.Verdict != "" && !n.standing.HasFailed() }

var stagingCondition = fleet.Working.Because(v1beta1.ReasonStaging, "putting the new files beside those that it runs")

// classify returns false for a node that has nothing to do with a trial.
func (s setup) classify(m *fleet.Member) (node, bool) {
	n := node{Member: m}
	isUpdated := s.next.ID != "" && revision.Replaces(m, s.next)
	if isUpdated {
		n.whyNot = s.choice.History.WhyNotTriedOn(s.Fleet, m, s.next)
		n.tries = n.whyNot == ""
	}
	isMarked := m.Owned && (m.HasLabel(v1beta1.LabelNext) || m.StoredTrial.Present)
	switch {
	case n.tries:
		n = s.classifyTrying(n)
	case isUpdated && m.Trial.IsOf(s.next.Name):
		// It is being switched, and its verdicts go with it.
		n.label, n.record = s.next.Name, m.Trial
	case isMarked:
		n.label = s.unstagingLabel(m)
	}
	return n, isUpdated || isMarked
}

// classifyTrying follows the order of a trial: stage the revision, and then start its canaries.
func (s setup) classifyTrying(n node) node {
	stage := s.stages.of(n.Member, s.next, false)
	if id, fromTree := nodepod.SplitLabel(n.Labels[v1beta1.LabelNext]); id == stage.ID {
		stage = s.stages.of(n.Member, s.next, fromTree)
		n.label = stage.Label
	}
	if n.Trial.IsOf(s.next.Name) && n.Trial.Staged.Task == stage.ID {
		return s.classifyStaged(n, n.Trial)
	}
	pod := n.LivePod(stage.DaemonSetName)
	outcome := pod.OutcomeOn(n.Node)
	switch {
	case n.label == "" && !n.Online:
		n.condition = fleet.Offline.With(fleet.NotReady)
	case n.label == "":
		n.start = s.stages.of(n.Member, s.next, task.MayHaveFiles(s.Fleet, s.choice.History, n.Member, s.next))
	case outcome.Result != nil && outcome.Result.Reason == result.NoPayload && stage.FromTree:
		n.start = s.stages.of(n.Member, s.next, false)
	default:
		obstacle := stage.Obstacle(s.Fleet, n.Member, spared)
		if obstacle == nil {
			return s.classifyStaged(n, s.newRecord(n.Member, stage, outcome))
		}
		n.condition, n.isStaging = *obstacle, obstacle.State == fleet.Waiting
		if n.isStaging {
			n.condition = stagingCondition
		}
	}
	return n
}

func (s setup) newRecord(m *fleet.Member, stage *task.Task, outcome nodepod.Outcome) *result.TrialReport {
	staged := result.Report{Result: outcome.Result.Lasting(), Owner: s.Owner, Task: stage.ID, MachineID: m.MachineID}
	staged.Proofs = &result.Proofs{Version: result.ProofsVersion, Revision: s.next.Name, Before: m.Report.Proofs.BaselineOf(s.next.Name)}
	if !stage.FromTree {
		staged.Payload = task.PulledPayload(outcome)
	}
	return &result.TrialReport{
		Version: result.TrialVersion, Beside: m.Report.Proofs.Revision, BootID: m.BootID, Staged: staged,
		SwitchRestarts: task.SwitchRestarts(m.Node, s.choice.History.SpecOn(s.Fleet, m), s.next.Spec),
	}
}

// classifyStaged has a canary try each class that the node can serve under both revisions.
func (s setup) classifyStaged(n node, record *result.TrialReport) node {
	run := task.Run{Report: &record.Staged}
	lacksHandler := func(class string) bool {
		return !n.Report.Class(class).Ready || n.LacksHandler(class+nodespec.NextSuffix)
	}
	ready := slices.DeleteFunc(run.ReadyClasses(s.Fleet, n.Member), lacksHandler)
	offer := run.Offer(s.canaries, n.Member, ready)
	n.label, n.record = s.next.Name, record
	n.standing = offer.Standing
	if s.mayStage() && !s.isBeingSwitched(n.Member) {
		n.canaries = offer.Canaries
	}
	if offer.Report != run.Report {
		n.record = new(*record)
		n.record.Staged = *offer.Report
	}
	switch {
	case offer.Standing.HasFailed():
		n.condition = fleet.Failed.Because(v1beta1.ReasonTrialFailed, offer.Condition.Message)
	case n.hasPassed():
		n.condition = fleet.Waiting.Because(v1beta1.ReasonWaiting, "has tried the change, and waits for the other nodes")
	case !n.Online:
		n.condition, n.standing = fleet.Offline.With(fleet.NotReady), revision.Standing{}
	default:
		n.condition = fleet.Working.Because(v1beta1.ReasonTrial, offer.Condition.Message+", beside what it serves")
	}
	n.condition = n.condition.Lasting(offer.Condition.Until)
	return n
}

// isBeingSwitched is true while the node's installer is at work, and may move the next handlers under a canary.
func (s setup) isBeingSwitched(m *fleet.Member) bool {
	run := task.Stored(s.Fleet, m)
	return run.IsUnderWay() && !run.Answered()
}

// unstagingLabel has a node stage its own revision, which frees the space of one that is no longer wanted. It is empty once that is over.
func (s setup) unstagingLabel(m *fleet.Member) string {
	installed := s.choice.History.SpecOn(s.Fleet, m)
	isServed := !s.Deleting && m.Selected && !m.Abandoned && installed != nil && installed.HasTree()
	if !isServed || revision.IsGivenAnother(s.Fleet, m) || s.choice.TargetOf(m).Name != m.Report.Proofs.Revision {
		return ""
	}
	unstage := s.stages.of(m, revision.OfSpec(*installed, s.Installer()), true)
	pod := m.LivePod(unstage.DaemonSetName)
	hasEnded := pod.OutcomeOn(m.Node).Result != nil || s.PodTrouble(unstage.DaemonSetName, pod) != nil
	hasSwitched := m.Labels[v1beta1.LabelNext] == m.Report.Proofs.Revision
	if hasSwitched || (hasEnded && m.HasLabelValue(v1beta1.LabelNext, unstage.Label)) {
		return ""
	}
	return unstage.Label
}
