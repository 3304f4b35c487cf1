package kubelet

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ClassLabel and a class name make the label that its RuntimeClass schedules on.
const ClassLabel = "class.ccruntime.confidentialcontainers.org/"

// AllowUntriedLabels lets a class's label go on with no pod tried. It is for a
// manager that has no canaries, or whose canaries the API server refuses.
func (f *Fleet) AllowUntriedLabels() { f.untriedAllowed.Store(true) }

// checkLabels sees every version of every Node.
func (f *Fleet) checkLabels(before, after *corev1.Node) {
	if after == nil || hasStartupTaint(after) {
		return
	}
	for key, value := range after.Labels {
		class, ours := strings.CutPrefix(key, ClassLabel)
		if !ours || value != "true" || before != nil && before.Labels[key] == value && !hasStartupTaint(before) {
			continue
		}
		machine := f.Machine(after.Name)
		if machine == nil {
			continue
		}
		var err error
		machine.with(func() { err = machine.evidence.Check(class, !f.untriedAllowed.Load()) })
		if err != nil {
			f.world.Violate(LabelUnverified, "%s: %v", after.Name, err)
		}
	}
}

// StartupTaint keeps pods off a node whose template promises a class.
var StartupTaint = corev1.Taint{Key: "startup-taint.cluster-autoscaler.kubernetes.io/kata", Effect: corev1.TaintEffectNoSchedule}

func hasStartupTaint(node *corev1.Node) bool { return slices.Contains(node.Spec.Taints, StartupTaint) }

// noteTried notes that a pod of a class has got a sandbox.
func (m *Machine) noteTried(class string) { m.with(func() { m.evidence.NoteTried(class) }) }
