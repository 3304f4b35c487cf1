package sequence

import (
	"cmp"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// budget holds the admitted nodes of each CcRuntime, with what maxUnavailable was at their admission.
//
// A node is admitted from the moment that a DaemonSet is due to run an installer
// or a payload there, until that pod first succeeds or fails. Reboots are paced by the MCO.
// A custom payload's DaemonSet replaces a lost pod by itself, which no gate can prevent.
type budget map[types.UID]map[string]admission

type admission struct {
	limit int
	// byItself is true if a custom payload's DaemonSet started the pod, with no word from the manager.
	byItself bool
	// isNew is true of a node that had nothing to lose.
	isNew bool
}

// arrival follows one node for as long as it has nothing to lose.
type arrival struct {
	// hasServed is true if it has taken pods since its runtime last had no handler of ours.
	hasServed bool
	// isNew is true if it has not, and has just joined or has a startup taint. lastTask is the last that it was given as such.
	isNew    bool
	lastTask string
}

func isShielded(node *corev1.Node) bool { return slices.Contains(node.Spec.Taints, startupTaint) }

// noteArrival is called after every move.
func (v *invariants) noteArrival(node *corev1.Node) {
	a, host := v.arrivals[node.UID], v.world.Host(node.Name)
	if a.isNew {
		a.lastTask = node.Labels[v1beta1.LabelTask]
	}
	if len(host.Handlers()) > 0 {
		a.hasServed = a.hasServed || cmp.Or(node.Labels[kataDoneLabel], node.Labels[enclaveDoneLabel]) == "true"
	} else if host.IsUp() {
		a.hasServed = false
	}
	joined := node.CreationTimestamp.Time
	isOlder := func(cr *v1beta1.CcRuntime) bool {
		return cr.CreationTimestamp.Time.Before(joined) && selects(cr, node.Labels)
	}
	hasJustJoined := v.world.Now().Sub(joined) <= 30*time.Minute && slices.ContainsFunc(memory.All[*v1beta1.CcRuntime](v.world), isOlder)
	a.isNew = !a.hasServed && (hasJustJoined || isShielded(node))
	v.arrivals[node.UID] = a
}

func (v *invariants) wasAdmittedAsNew(node *corev1.Node) bool {
	a := v.arrivals[node.UID]
	return a.isNew || (a.lastTask != "" && a.lastTask == node.Labels[v1beta1.LabelTask])
}

// checkBudget takes whether the last move was this CcRuntime's pass.
func (v *invariants) checkBudget(cr *v1beta1.CcRuntime, reconciled bool) {
	before, now, limit := v.budget[cr.UID], map[string]admission{}, v.maxUnavailable(cr)
	var counted, newcomers []string
	allowed := 0
	for _, node := range memory.All[*corev1.Node](v.world) {
		due, started := v.workOn(cr, node)
		if !due {
			continue
		}
		admitted, known := before[node.Name]
		if !known {
			admitted = admission{limit, isCustom(cr) && (!reconciled || node.Labels[enclaveDoneLabel] == "true"), v.wasAdmittedAsNew(node)}
			newcomers = append(newcomers, node.Name)
		}
		// One that went offline before it started is not being changed until it is back.
		if (started || v.world.Host(node.Name).IsUp()) && !admitted.byItself && !admitted.isNew {
			counted = append(counted, node.Name)
		}
		now[node.Name], allowed = admitted, max(allowed, admitted.limit)
	}
	v.budget[cr.UID] = now
	if reconciled && len(newcomers) > 0 {
		allowed = limit
		if isSuspended(cr) {
			v.violate(startedUnderSuspend, "%s admitted %v", cr.Name, newcomers)
		}
	}
	if len(counted) > allowed {
		v.violate(overBudget, "%s has %v, and allowed %d", cr.Name, counted, allowed)
	}
}

func (v *invariants) maxUnavailable(cr *v1beta1.CcRuntime) int {
	limit := cr.Spec.Rollout.MaxUnavailable
	// With a MachineConfig, the only pods that change a host delete unused files, and restart nothing.
	if limit == nil && isCustom(cr) || v.world.HasMCO() && !isCustom(cr) {
		return math.MaxInt
	}
	selected := slices.DeleteFunc(memory.All[*corev1.Node](v.world), func(node *corev1.Node) bool { return !selects(cr, node.Labels) })
	// An unset limit gives an error and 0, and so the default of 1.
	size, _ := intstr.GetScaledValueFromIntOrPercent(limit, len(selected), false)
	return max(size, 1)
}

// workOn reports whether a pod of the CcRuntime is due to change a node, and whether it has started.
func (v *invariants) workOn(cr *v1beta1.CcRuntime, node *corev1.Node) (due, started bool) {
	pods := slices.DeleteFunc(v.world.PodsOn(node.Name), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	for _, pod := range pods {
		if run := v.world.Host(node.Name).Runs[pod.UID]; !run.Tried && pod.Labels[v1beta1.LabelOwner] == cr.Name && changesHost(&pod.Spec) {
			due, started = true, started || run.State != ""
		}
	}
	for _, ds := range memory.All[*appsv1.DaemonSet](v.world) {
		if ds.Labels[v1beta1.LabelOwner] == cr.Name && changesHost(&ds.Spec.Template.Spec) && v.world.ShouldRun(ds, node) {
			due = due || !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, ds) })
		}
	}
	return due, started
}

func changesHost(pod *corev1.PodSpec) bool {
	changes := func(container corev1.Container) bool {
		step := kubelet.StepOf(&container)
		return step != "" && step != nodehost.Preflight && step != nodehost.Stage && step != nodehost.Verify
	}
	return slices.ContainsFunc(pod.InitContainers, changes) || slices.ContainsFunc(pod.Containers, changes)
}
