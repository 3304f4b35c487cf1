package external

import (
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// reverifyInterval spaces out the runs of verify for a handler that it has not reported.
const reverifyInterval = 5 * time.Minute

// classifier holds what is needed to classify any one node.
type classifier struct {
	*fleet.Fleet
	verify   *task.Task
	canaries *canary.Canaries
}

// node is one node's classification.
type node struct {
	member   *fleet.Member
	status   fleet.Status
	marks    task.Marks
	canaries []nodepod.Canary
	// stalePod is to be replaced, so that the node is verified again.
	stalePod *fleet.Pod
}

func (c classifier) classify(m *fleet.Member) node {
	n := node{member: m, status: fleet.Status{Name: m.Name}}
	var blocked *fleet.Notice
	isWanted := m.Selected && !c.Deleting
	if isWanted {
		blocked = c.Ineligible(m)
	}
	switch {
	case isWanted && blocked == nil:
		n = c.classifySelected(n)
	case m.Owned:
		n = c.classifyLeaving(n)
	case blocked != nil:
		n.status.Condition = fleet.Blocked.With(*blocked)
	}
	if m.Abandoned && !n.status.IsInstalled() {
		n.status.State = fleet.Untouched
	}
	return n
}

func (c classifier) classifySelected(n node) node {
	m := n.member
	run := task.Latest(c.Fleet, m)
	ready := run.ReadyClasses(c.Fleet, m)
	offer := run.Offer(c.canaries, m, ready)
	n.marks = task.Marks{Claim: task.Own, Task: c.verify.ID, Features: true}
	n.status.Report, n.status.Classes, n.canaries = offer.Report, offer.Classes, offer.Canaries

	isCurrent := run.Task == c.verify.ID
	failedBeforeRetry := offer.Standing.HasFailed() && (!isCurrent || !run.Answered())
	isVerified := run.Report != nil && run.Report.OK && !failedBeforeRetry
	switch {
	case isCurrent && run.Failure != nil && run.Report != nil && run.Report.Reason == result.NotInstalled:
		n.status.Condition = fleet.Failed.Because(run.Failure.Reason,
			run.Failure.Message+". With spec.installMethod External the operator installs nothing, and looks again by itself")
	case isCurrent && run.Failure != nil:
		n.status.Condition = fleet.Failed.With(*run.Failure)
	case isVerified && len(ready)+len(c.AwaitingAdaptor(m, run.Report)) == 0:
		n.status.Condition = fleet.Blocked.Because(v1beta1.ReasonNoClassInstalled,
			"can run none of the spec's classes; its Kata has "+phrase.Some(run.Handlers(c.Fleet))+". Render the export, or bake the image, from this CcRuntime")
	case isVerified && (m.Online || offer.Standing != revision.Trying):
		n.status.Condition = offer.Condition
	case !m.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	default:
		n.status.Condition = fleet.Working.Because(v1beta1.ReasonVerifying, "asking the runtime for its handlers")
	}

	due := c.reverifyAt(m, run)
	hasNews := !due.IsZero() && c.HasPassed(due)
	if isCurrent && m.Online && (run.NeedsRepair || run.NeedsCheck || hasNews) {
		n.stalePod = run.Pod
	}
	n.status.Condition = n.status.Lasting(run.Until).Lasting(due)
	return n
}

// reverifyAt is zero unless the kubelet lists a handler of ours that came after the last result.
func (c classifier) reverifyAt(m *fleet.Member, run task.Run) time.Time {
	verified := run.Outcome.Result
	isNews := func(handler string) bool { return c.WantsClass(handler) && verified.Class(handler).Name == "" }
	if verified == nil || !verified.OK || !slices.ContainsFunc(m.Handlers, isNews) {
		return time.Time{}
	}
	return run.Outcome.FinishedAt.Add(reverifyInterval)
}

// classifyLeaving waits out the delay, takes the labels off, and waits for the pods, which need their RuntimeClass. Kata stays.
func (c classifier) classifyLeaving(n node) node {
	m := n.member
	users, delay := c.PodsInTheWay(m.Node, task.Stored(c.Fleet, m).Handlers(c.Fleet)), c.RemovalDelay(m)
	isOver := delay == nil && !m.OffersAny() && (users == nil || !c.Deleting)
	if m.Abandoned || isOver {
		n.marks.Claim = task.Release
		return n
	}
	n.marks = task.Marks{Claim: task.Own, Task: m.Task, Unselected: true}
	n.status.Leaving, n.status.Report = true, m.Report
	switch {
	case delay != nil:
		n.status.Condition, n.status.Classes, n.marks.Features = *delay, m.Offered(), true
	case m.OffersAny():
		n.status.Condition = fleet.Closing
	default:
		n.status.Condition = *users
	}
	return n
}
