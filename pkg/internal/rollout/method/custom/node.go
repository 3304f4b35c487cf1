package custom

import (
	"fmt"
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
)

// stageLimit is how long a stage's pod may take to label its node.
const stageLimit = 30 * time.Minute

// action is the change of labels that a node needs next.
type action int

const (
	none action = iota
	// install lets the install pods onto the node.
	install
	// upgrade takes the done label off, so that the outdated pods may be replaced.
	upgrade
	// uninstall lets the uninstall pod onto the node.
	uninstall
	// postUninstall lets the last hook onto the node.
	postUninstall
	// redoHook takes the hook's labels off, so that its outdated pod may be replaced.
	redoHook
	// beginRemoval closes the node to new pods.
	beginRemoval
	// advance moves the node to its next stage.
	advance
	// release takes our labels and the payload's off.
	release
)

// disrupts is true of the actions that start the payload's commands on a node or lead to that, and so pass the gate.
func (a action) disrupts() bool {
	return slices.Contains([]action{install, upgrade, uninstall, postUninstall, beginRemoval}, a)
}

// node is one node's classification.
type node struct {
	member *fleet.Member
	status fleet.Status
	action action
	// stage is the stage label's value after the action.
	stage string
	// unselected is true if the node has stopped matching, and its removal has yet to begin.
	unselected bool
	// outdatedPods are to be replaced now. The node has its place in the wave already.
	outdatedPods []*fleet.Pod
}

var installing = fleet.Working.Because(v1beta1.ReasonInstalling, "the payload is installing")

func (r *Rollout) classify(m *fleet.Member, known bool) node {
	n := node{member: m, status: fleet.Status{Name: m.Name}}
	stage := m.Labels[r.label]
	switch wanted := m.Selected && !r.Deleting; {
	case wanted && stage == stageStopping:
		// It was selected again before anything was removed.
		n.status.Condition, n.action, n.stage = fleet.Waiting.With(installing.Notice), install, stageUpgrade
	case slices.Contains(removalStages, stage):
		n = r.classifyRemoval(n, stage)
	case wanted:
		n = r.classifyInstall(n, stage)
	case stage != "", (known || m.Selected) && r.hasTraceOfPayload(m):
		n = r.classifyDeselected(n, stage)
	}
	if n.status.State == fleet.Blocked && !n.status.Leaving {
		n.status.Disruption = fleet.NoDisruption
	}
	if n.action == release || (m.Abandoned && !n.status.IsInstalled()) {
		n.status = fleet.Status{}
	}
	return n
}

func (r *Rollout) isDone(m *fleet.Member) bool {
	return m.HasLabelValue(r.Resolved.InstallDone.Key, r.Resolved.InstallDone.Value)
}

func (r *Rollout) hasTraceOfPayload(m *fleet.Member) bool {
	return r.isDone(m) || hasPreInstalled(m) || len(m.Pods) > 0
}

func hasPreInstalled(m *fleet.Member) bool {
	return m.HasLabelValue(fleet.PreInstallLabel, "done") || m.HasLabelValue(fleet.OldPreInstallLabel, "true")
}

// stagePod returns a stage's pod on a node, or nil, and whether an edit has outdated it.
func (r *Rollout) stagePod(m *fleet.Member, stage nodepod.Stage) (pod *fleet.Pod, outdated bool) {
	pod = m.LivePod(nodepod.DaemonSetName(r.Owner, string(stage)))
	want := r.daemonSets[stage]
	return pod, pod != nil && want != nil && pod.Task != want.Labels[v1beta1.LabelTask]
}

func (r *Rollout) classifyInstall(n node, stage string) node {
	m := n.member
	hook, hookOutdated := r.stagePod(m, nodepod.PreInstall)
	pod, podOutdated := r.stagePod(m, nodepod.Install)
	done, outdated := r.isDone(m), hookOutdated || podOutdated
	if done && !outdated {
		n.status.State, n.status.Classes = fleet.Installed, r.classes
		// The label tells only of an earlier run. The classes stay, because their files may well be whole.
		if pod != nil && pod.Outcome.Reason != "" && m.Online {
			n.status.Condition = fleet.Failed.Because(pod.Outcome.Reason, string(nodepod.Install)+": "+pod.Outcome.Message)
		}
		return n
	}
	n.status.Disruption = fleet.Restart
	needsNewPod := outdated || (pod == nil && hook == nil)
	switch taint := r.TaintInTheWay(m.Node); {
	case !m.IsLinux():
		n.status.Condition = fleet.Blocked.With(*r.Ineligible(m))
	case taint != nil && needsNewPod:
		n.status.Condition = *taint
	case !m.Online && !done && pod != nil && pod.Outcome.Started:
		// The payload may be the cause, so no other node takes its place.
		n.status.Condition = fleet.Stranded.With(fleet.NotReady)
	case !m.Online:
		n.status.Condition = fleet.Offline.With(fleet.NotReady)
	case outdated && !r.upToDate && done:
		n.status.Condition = fleet.Waiting.Because(v1beta1.ReasonWaiting, "waiting for the payload's DaemonSets to be updated")
	case outdated && !r.upToDate:
		n.status.Condition = installing
	case outdated && done:
		n.status.Condition, n.action, n.stage = fleet.Waiting.With(installing.Notice), upgrade, stageUpgrade
	case hookOutdated && hasPreInstalled(m):
		n.status.Condition, n.action = installing, redoHook
	case outdated:
		n.status.Condition = installing
		if hookOutdated {
			n.outdatedPods = append(n.outdatedPods, hook)
		}
		if pod != nil {
			n.outdatedPods = append(n.outdatedPods, pod)
		}
	case r.inWaves() && stage == "":
		n.status.Condition, n.action, n.stage = fleet.Waiting.With(installing.Notice), install, stageInstall
	case r.payload.Has(nodepod.PreInstall) && !hasPreInstalled(m):
		return r.await(n, nodepod.PreInstall, "set "+fleet.PreInstallLabel+"=done")
	default:
		return r.await(n, nodepod.Install, "set "+r.Resolved.InstallDone.Key+"="+r.Resolved.InstallDone.Value)
	}
	return n
}

// await follows a stage's pod until it reaches its goal, which is to label the node.
func (r *Rollout) await(n node, stage nodepod.Stage, goal string) node {
	pod, outdated := r.stagePod(n.member, stage)
	reason := v1beta1.ReasonInstalling
	if n.status.Leaving {
		reason = v1beta1.ReasonRemoving
	}
	switch trouble := r.PodTrouble(nodepod.DaemonSetName(r.Owner, string(stage)), pod); {
	case outdated && r.upToDate:
		n.status.Condition = fleet.Working.Because(reason, "restarting the "+string(stage)+" pod")
		n.outdatedPods = []*fleet.Pod{pod}
	case trouble != nil:
		n.status.Condition = fleet.Recovering.Because(trouble.Reason, string(stage)+": "+trouble.Message)
	case pod != nil && r.HasPassed(pod.Created.Add(stageLimit)):
		n.status.Condition = fleet.Recovering.Because(v1beta1.ReasonPodFailed,
			fmt.Sprintf("the %s pod did not %s within %s; see its logs in namespace %s", stage, goal, stageLimit, r.Namespace))
	default:
		n.status.Condition = fleet.Working.Because(reason, "waiting for the "+string(stage)+" pod to "+goal)
		if pod != nil {
			n.status.Until = pod.Created.Add(stageLimit)
		}
	}
	return n
}

// decided returns the node as it is once its action has started, or been put off.
func (n node) decided(decision wave.Decision) node {
	if !n.action.disrupts() {
		return n
	}
	why := decision.Holds(n.member.Name)
	if why != nil {
		n.action = none
	}
	switch {
	case n.status.State == fleet.Untouched:
	case why != nil:
		n.status.Notice = *why
	case n.action != beginRemoval:
		n.status.State = fleet.Working
	}
	return n
}

// patch carries out a node's action.
func (r *Rollout) patch(n node) fleet.NodePatch {
	patch := fleet.NodePatch{Node: n.member.Node}
	installed, uninstalled := r.Resolved.InstallDone.Key, r.Resolved.UninstallDone.Key
	if n.action != none && n.stage != "" {
		patch.SetLabel(r.label, n.stage)
	}
	switch n.action {
	case upgrade:
		patch.DropLabels(installed)
	case redoHook:
		patch.DropLabels(fleet.PreInstallLabel, fleet.OldPreInstallLabel)
	case uninstall:
		patch.SetLabel(fleet.StartUninstallLabel, "true")
	case beginRemoval:
		patch.DropLabels(installed, uninstalled, fleet.StartUninstallLabel, fleet.PostUninstallLabel, fleet.OldPostUninstallLabel)
	case release:
		patch.DropLabels(r.label, installed, uninstalled, fleet.StartUninstallLabel)
		patch.ForgetRemovals()
		if fleet.HasHook(r.Runtime) {
			patch.DropLabels(fleet.HookLabels...)
		}
	}
	r.NoteUnselected(&patch, n.member, n.unselected && n.action != beginRemoval)
	if n.status.IsInstalled() {
		patch.LiftTaints(r.Runtime.Spec.StartupTaints)
	}
	return patch
}
