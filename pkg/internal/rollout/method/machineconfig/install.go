package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// installs classifies the nodes that are to have the wanted publication.
type installs struct {
	*transition
	tasks     tasks
	mco       mcoWatch
	clearance clearance
	canaries  *canary.Canaries
}

// classify finds a node's next step.
func (in *installs) classify(n node) node {
	run := in.verification(&n)
	role := in.place.RoleFor(n.Node, in.published.roles)
	offer := in.offer(&n, run, role)
	n.marks.Features, n.marks.Task = n.isDescribedBy(run), run.Task
	// A rollback waits for no pod, so it closes the failed revision's own classes at once.
	if n.isDescribedBy(run) && in.rollback == nil {
		n.dropped = run.DroppedClasses(n.Member, in.wanted.Revision)
	}
	n.status.Report, n.canaries = offer.Report, offer.Canaries
	n.status.Classes = slices.Concat(slices.DeleteFunc(offer.Classes, n.isDropped), n.dropped)
	if in.switchesUnderPods(&n, run) {
		n.status.Classes, n.marks.Features = n.Offered(), true
	}
	// A node is verified for what it has, even while a later change is held back.
	if n.isVerifiable() || in.mayHaveUndoneUpdate(&n) {
		n.marks.Claim, n.marks.Task = task.Own, in.tasks.verify.ID
	} else if n.hasBootedWithEarlierConfig() {
		n.marks.Claim, n.marks.Task = task.Own, in.tasks.verifyEarlier.ID
	}

	// Until it has reached the pool that serves it, the node depends on the MachineConfig that it has.
	isOutsideOurPool := in.place.BelongsInOwnPool(n.Node, in.published.roles) && !n.HasOwnLabel
	n.needsOldConfig = n.hasOurConfig() && (role == "" || isOutsideOurPool)
	n, detained := in.steer(n, role)
	if detained != nil {
		n.progress = *detained
	} else {
		n = in.classifyProgress(n, run, offer)
	}
	n.status.Condition = n.progress
	if in.changesRevision() || role != in.place.RoleFor(n.Node, in.wanted.roles) {
		n = in.awaitPreflight(n)
		if in.joinsAheadOfUpdate(&n) && !n.progress.IsInstalled() {
			n.status.Condition, n.awaitsPublication = n.progress, false
		}
	}
	n.status.Condition = n.status.Lasting(offer.Condition.Until).Lasting(n.progress.Until)
	return n
}

// switchesUnderPods reports whether the MCO is taking a node to another revision with no drain and no restart.
// Its handlers then serve throughout.
func (in *installs) switchesUnderPods(n *node, run task.Run) bool {
	isUnreported := run.Report != nil && run.Report.OK && !n.isDescribedBy(run)
	staysInService := in.policy.restarts() && !n.Cordoned && n.Online
	if !isUnreported || !staysInService {
		return false
	}
	return !task.SwitchRestarts(n.Member.Node, in.history.SpecOn(in.Fleet, n.Member), in.Rendered[n.MCO.Desired].Spec)
}

// verification returns the node's verify task. It is the zero run if that task's answer is
// about another config: the task label then comes off, so that a fresh pod verifies the update.
func (in *installs) verification(n *node) task.Run {
	isAheadOfNode := n.Task == in.tasks.verify.ID && !n.current.hasPublished && !in.mayHaveUndoneUpdate(n)
	isOutdated := n.current.exists && (!n.current.isOurs || isAheadOfNode)
	isRemoval := nodepod.ActionOf(n.Task) == result.Remove && in.DaemonSet(nodepod.DaemonSetName(in.Owner, n.Task)) != nil
	if isOutdated || isRemoval {
		return task.Run{}
	}
	return task.Latest(in.Fleet, n.Member)
}

// offer leaves out the classes that the node has now, and is on its way to losing.
func (in *installs) offer(n *node, run task.Run, role string) task.Offer {
	var ready []string
	if n.isDescribedBy(run) {
		ready = run.ReadyClasses(in.canaries.Fleet, n.Member)
		ready = slices.DeleteFunc(ready, func(class string) bool { return !in.canaries.Resolved.Spec.HasClass(class) })
	}
	offer := run.Offer(in.canaries, n.Member, ready)
	awaitsRollback := in.rollback != nil && in.changesRevision()
	if awaitsRollback && offer.Standing.Verdict == result.Proved && !offer.Report.ProvesItsRevision() {
		// The rollback has closed the class that failed, and the others prove nothing.
		offer.Standing = revision.Trying
	}
	mayLose := func(class string) bool { return in.mayLose(n, role, class) }
	return offer.Withholding(n.Member, mayLose, func() fleet.Condition { return in.mco.awaitRender(n, n.Pool) })
}

// mayLose reports whether the MCO could take a class off a node with no further write of ours.
func (in *installs) mayLose(n *node, role, class string) bool {
	if n.Pool == nil {
		return false
	}
	keepsIt := func(next machineconfig.Content) bool {
		return next.Revision == n.current.revision || (next.Spec != nil && next.Spec.HasClass(class))
	}
	isServed := in.MachineConfig(names.MachineConfig(role)) != nil
	return !isServed || !keepsIt(in.published.content) || !keepsIt(in.Rendered[n.Pool.Target()])
}

// steer asks to move a node into or out of our pool, once that costs it at most
// the one reboot. While it would cost more, steer says what the node waits for.
func (in *installs) steer(n node, role string) (node, *fleet.Condition) {
	belongsInOurs := role == in.pools.OwnName
	if role == "" || !n.Home.IsWorker() || n.HasOwnLabel == belongsInOurs {
		return n, nil
	}
	destination, move := n.Home, returnToHomePool
	if belongsInOurs {
		destination, move = in.pools.Own, followToOwnPool
	}
	if blocked := layeredImageInTheWay(in.transition, &n.facts); blocked != nil {
		return n, blocked
	}
	// Outside our pool, its pause would no longer keep the node from rebooting.
	if paused := in.pauses.holding(in.pools.Own); paused != nil && move == returnToHomePool && !n.Home.IsPaused() {
		return n, paused
	}
	if belongsInOurs && !n.hasOurConfig() {
		move = joinPool
		// Its preflight result must stay until it has joined.
		n.needsPreflightPod = true
		if in.joinsAheadOfUpdate(&n) {
			n.needsPull = true
			if obstacle := unfitFor(in.Fleet, in.published, in.tasks.pull, &n.facts); obstacle != nil {
				return n, obstacle
			}
		} else if in.changesRevision() || n.obstacle != nil || !n.Online {
			// Until it joins, what its preflight says halts no other node.
			n = in.awaitPreflight(n)
			return n, new(n.status.Condition)
		}
	}
	if !in.target(destination).hasPublished {
		return n, new(in.mco.awaitRender(&n, destination))
	}
	n.action = move
	return n, nil
}

// joinsAheadOfUpdate reports whether a new node takes what is published, because that has worked, while an update is held back.
func (in *installs) joinsAheadOfUpdate(n *node) bool {
	isHeldBack := in.changesRevision() && in.rollback == nil && !in.published.IsUntested()
	hasPromisedClasses := !slices.ContainsFunc(n.ClassLabels(), func(class string) bool { return in.published.Lacks(class) && !in.wanted.Lacks(class) })
	return isHeldBack && n.IsNew && n.Online && hasPromisedClasses
}

// awaitPreflight classifies a node that cannot be given the wanted publication yet.
func (in *installs) awaitPreflight(n node) node {
	n.needsPreflightPod = in.rollback == nil && n.part == nil
	switch {
	case n.obstacle != nil:
		n.status.Condition = *n.obstacle
	case !n.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	default:
		n = in.clearance.await(n)
	}
	return n
}

// classifyProgress says how far a node has come with what is published.
func (in *installs) classifyProgress(n node, run task.Run, offer task.Offer) node {
	isVerifying := run.Task == in.tasks.verify.ID
	// A failed canary from before a retry does not count.
	failedBeforeRetry := offer.Standing.HasFailed() && (!isVerifying || !run.Answered())
	keepsPublished := n.current.hasPublished && n.desired.hasPublished
	isInstalled := keepsPublished && run.HasInstalled(in.published.Name) && !failedBeforeRetry
	if n.desired.hasPublished {
		n.standing = revision.Trying
	}
	switch {
	case in.mayHaveUndoneUpdate(&n):
		return in.classifyFailedUpdate(n, run)
	case isVerifying && run.Failure != nil:
		n = in.classifyFailure(n, run)
	case isInstalled && (n.Online || offer.Standing != revision.Trying):
		n.progress, n.standing = offer.Condition, offer.Standing
	case n.isVerifiable():
		n.progress = fleet.Working.Because(v1beta1.ReasonVerifying, "asking the runtime for its handlers").Lasting(run.Until)
	default:
		return in.classifyReboot(n)
	}
	mustRunAgain := run.NeedsRepair || run.NeedsCheck
	if isVerifying && mustRunAgain && n.action == none {
		n.action, n.pod = verifyAgain, run.Pod
	}
	return n
}

// classifyFailure deals with a node whose verify task has found that the install went wrong.
func (in *installs) classifyFailure(n node, run task.Run) node {
	n.progress = fleet.Failed.With(*run.Failure).Lasting(run.Until)
	switch {
	case run.BlamesRevision():
		n.standing = revision.Concluded(result.Disproved)
	case run.BootCouldNotPull() && !n.Abandoned:
		n.needsPull = true
		n.progress = awaitPull(in.Fleet, in.tasks.pull, n.Member, n.progress)
	}
	return n
}

// classifyReboot deals with a node that the MCO has yet to take to what is published.
func (in *installs) classifyReboot(n node) node {
	pool := n.Pool
	switch n.action {
	case joinPool, followToOwnPool:
		pool = in.pools.Own
	case returnToHomePool:
		pool = n.Home
	}
	isRendered := in.target(pool).hasPublished
	n.progress = in.mco.await(&n, pool, isRendered)

	hasBegun := n.desired.hasPublished && (n.MCO.IsWorking() || n.MCO.IsDegraded() || n.current.hasPublished)
	if hasBegun && !n.Online {
		return in.classifyDown(n)
	}
	isNext := n.awaitsTurn() && n.isAvailable() && n.action == none
	switch {
	case isNext && in.isSuperseded && n.Report.ProvesItsRevision():
		n.progress = fleet.Waiting.Because(v1beta1.ReasonWaiting, "keeps its revision, because the spec no longer asks for "+in.published.Name)
	case isNext && isRendered && !in.mco.pool.isPausedByOthers(in.published):
		n.action = takeTurn
	}
	return n
}

// classifyDown deals with a node that is not Ready since the MCO began to give it what is published.
func (in *installs) classifyDown(n node) node {
	if n.progress.State == fleet.Offline && n.MCO.IsWorking() {
		n.progress = fleet.Recovering.Because(v1beta1.ReasonNodeOffline, "not Ready since the MCO rebooted it")
		n.standing = revision.Concluded(result.Disproved)
		return n
	}
	isSlow, deadline := in.OfflineFor(n.Node.Node, slowReboot)
	mayBeBooting := n.MCO.IsWorking() && n.reboots(in.transition)
	if isSlow && !mayBeBooting && in.published.IsUntested() {
		// The MCO says Done as soon as our unit has run, and never looks at the node again.
		n.progress = fleet.Recovering.Because(v1beta1.ReasonNodeOffline, "not Ready since the MCO gave it the revision")
		n.standing = revision.Concluded(result.Disproved)
		return n
	}
	// Every reboot takes a node down. That is worth a write only if the revision is in doubt, or the node is slow to return.
	n.progress = n.progress.Lasting(deadline)
	if isSlow || in.published.IsUntested() {
		n.standing = revision.Down
	}
	return n
}
