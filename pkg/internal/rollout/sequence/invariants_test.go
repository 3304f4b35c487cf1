package sequence

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// The cluster adds its own rules, such as that no handler goes away under a pod.
const (
	overBudget          sim.Rule = "more nodes are being changed than maxUnavailable allows"
	startedUnderSuspend sim.Rule = "work started under suspend"
	labelWithoutHandler sim.Rule = "a node is labelled for a class whose handler it lacks"
	bystanderRebooted   sim.Rule = "a node that was not selected was rebooted"
	labelWithoutPod     sim.Rule = "a node is labelled for a class of which no pod can start there"
	unprovedSpread      sim.Rule = "a revision that no node has proved has reached more than one node"
	serviceInterrupted  sim.Rule = "a node that the update should leave alone has stopped serving a class"
	serviceNotRestored  sim.Rule = "a failed update has settled, and a node does not serve what it served before"
)

// invariants checks what must hold after every move.
type invariants struct {
	world    *memory.Cluster
	budget   budget
	exposure exposure
	service  service
	// recentSpecs holds each version of each CcRuntime since the rollout last ended. The cluster may still be acting on any.
	recentSpecs []*v1beta1.CcRuntime
	// mayReboot holds the nodes that one of those has selected, or that have had our MachineConfig since.
	mayReboot map[string]bool
	arrivals  map[types.UID]arrival
	// seenDisruptions and seenViolations say how much of the cluster's lists has been checked.
	seenDisruptions, seenViolations int

	// tolerated holds the rules that the test itself breaks, in the role of an admin. excused holds those that were broken.
	tolerated, excused []sim.Rule
	// stalls holds each message with which a CcRuntime has been Stalled, by reason.
	stalls map[string]string

	failures []error
}

func newInvariants(world *memory.Cluster) *invariants {
	v := &invariants{world: world, mayReboot: map[string]bool{}, budget: budget{}, exposure: newExposure(world)}
	v.stalls, v.arrivals = map[string]string{}, map[types.UID]arrival{}
	v.noteSelection()
	v.noteService()
	assumeEvidence(world)
	return v
}

func (v *invariants) violate(rule sim.Rule, format string, args ...any) {
	if slices.Contains(v.tolerated, rule) {
		v.excused = append(v.excused, rule)
		return
	}
	v.failures = append(v.failures, fmt.Errorf("%s: %s", rule, fmt.Sprintf(format, args...)))
}

func (v *invariants) afterMove() error { return v.check(nil) }

// afterPass takes the CcRuntime, and each node's pool, as they were before the pass.
func (v *invariants) afterPass(cr *v1beta1.CcRuntime, writes []memory.Write, pools map[string]string) error {
	if isSuspended(cr) {
		v.checkSuspendedPass(writes, pools)
	}
	v.checkNewLabels(writes)
	v.checkEvidence(writes)
	v.checkStatus(cr.Name)
	return v.check(cr)
}

// check takes the CcRuntime whose pass was the last move, or nil if the move was not the manager's.
func (v *invariants) check(reconciled *v1beta1.CcRuntime) error {
	v.checkReboots()
	v.noteSelection()
	for _, node := range memory.All[*corev1.Node](v.world) {
		v.noteArrival(node)
		v.checkClassLabels(node)
		v.checkPool(node)
	}
	for _, cr := range memory.All[*v1beta1.CcRuntime](v.world) {
		v.checkBudget(cr, reconciled != nil && reconciled.Name == cr.Name)
	}
	v.checkExposure()
	v.checkService()
	v.excuseIgnoredCanaries()
	for _, violation := range v.world.Violations[v.seenViolations:] {
		v.violate(violation.Rule, "%s", violation.Detail)
	}
	v.seenViolations = len(v.world.Violations)
	return errors.Join(v.failures...)
}

func (v *invariants) checkStatus(name string) {
	cr := memory.Find[*v1beta1.CcRuntime](v.world, name)
	if cr == nil {
		return
	}
	if err := sim.CheckStatus(cr); err != nil {
		v.violate(sim.BadStatus, "%s: %v", name, err)
	}
	if stall := meta.FindStatusCondition(cr.Status.Conditions, stalled); stall != nil {
		v.stalls[stall.Reason] = stall.Message
	}
}

func (v *invariants) pools() map[string]string {
	pools := map[string]string{}
	for _, node := range memory.All[*corev1.Node](v.world) {
		pools[node.Name] = v.world.PoolOf(node)
	}
	return pools
}

// checkSuspendedPass looks for anything that would set the MCO to work. checkBudget does the same for pods.
func (v *invariants) checkSuspendedPass(writes []memory.Write, before map[string]string) {
	for _, write := range writes {
		switch object := write.Object().(type) {
		case *mcfgv1.MachineConfig:
			v.violate(startedUnderSuspend, "%s MachineConfig %s", write.Verb(), object.Name)
		case *mcfgv1.MachineConfigPool:
			if old, _ := write.Before.(*mcfgv1.MachineConfigPool); old != nil && old.Spec.Paused && !object.Spec.Paused {
				v.violate(startedUnderSuspend, "pool %s was resumed", object.Name)
			}
		}
	}
	for _, node := range memory.All[*corev1.Node](v.world) {
		if pool := v.world.PoolOf(node); pool != before[node.Name] {
			v.violate(startedUnderSuspend, "%s was moved from pool %s to pool %s", node.Name, before[node.Name], pool)
		}
	}
}

func (v *invariants) checkClassLabels(node *corev1.Node) {
	host := v.world.Host(node.Name)
	var lacking []string
	for key := range node.Labels {
		if class, ok := strings.CutPrefix(key, v1beta1.LabelPrefixClass); ok && host.IsUp() && !slices.Contains(host.Handlers(), class) {
			lacking = append(lacking, class)
		}
	}
	if len(lacking) > 0 && !isShielded(node) {
		v.violate(labelWithoutHandler, "%s lacks %s", node.Name, slices.Min(lacking))
	}
}

// checkPool sees that the pools whose rendered MachineConfigs a node uses still exist.
func (v *invariants) checkPool(node *corev1.Node) {
	if !v.world.HasMCO() {
		return
	}
	// This records a node that is in two custom pools.
	v.world.PoolOf(node)
	for _, name := range []string{node.Annotations[mco.CurrentConfig], node.Annotations[mco.DesiredConfig]} {
		config := memory.Find[*mcfgv1.MachineConfig](v.world, name)
		if config == nil || memory.Find[*mcfgv1.MachineConfigPool](v.world, metav1.GetControllerOf(config).Name) == nil {
			v.violate(mco.PoolDeletedEarly, "%s still needs %s", node.Name, name)
		}
	}
}

func (v *invariants) checkReboots() {
	for _, disruption := range v.world.Disruptions[v.seenDisruptions:] {
		if disruption.Kind == memory.Reboot && !v.mayReboot[disruption.Node] {
			v.violate(bystanderRebooted, "%s", disruption.Node)
		}
	}
	v.seenDisruptions = len(v.world.Disruptions)
}

func (v *invariants) noteSelection() {
	for _, cr := range memory.All[*v1beta1.CcRuntime](v.world) {
		isKnown := func(known *v1beta1.CcRuntime) bool { return known.UID == cr.UID && known.Generation == cr.Generation }
		if !isCustom(cr) && !slices.ContainsFunc(v.recentSpecs, isKnown) {
			v.recentSpecs = append(v.recentSpecs, cr)
		}
	}
	for _, node := range memory.All[*corev1.Node](v.world) {
		if v.world.Host(node.Name).NodeSpec != nil || slices.ContainsFunc(v.recentSpecs, func(cr *v1beta1.CcRuntime) bool { return selects(cr, node.Labels) }) {
			v.mayReboot[node.Name] = true
		}
	}
}

// atRest notes what the nodes serve, and forgets earlier selections if every rollout has ended.
func (v *invariants) atRest() {
	v.noteService()
	if !slices.ContainsFunc(memory.All[*v1beta1.CcRuntime](v.world), func(cr *v1beta1.CcRuntime) bool { return !isReady(cr) }) {
		v.recentSpecs, v.mayReboot, v.exposure.excused = nil, map[string]bool{}, map[string]bool{}
		v.noteSelection()
	}
}
