package kubelet

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ClassLabel and a class name make the label that its RuntimeClass schedules on.
const ClassLabel = "class.ccruntime.confidentialcontainers.org/"

// A custom payload that has installed stands for every class.
const everyClass = "*"

// AllowUntriedLabels lets a class's label go on with no pod tried. It is for a
// manager that has no canaries, or whose canaries the API server refuses.
func (f *Fleet) AllowUntriedLabels() { f.untriedAllowed.Store(true) }

// checkLabels sees every version of every Node.
func (f *Fleet) checkLabels(before, after *corev1.Node) {
	if after == nil {
		return
	}
	for key, value := range after.Labels {
		class, ours := strings.CutPrefix(key, ClassLabel)
		if !ours || value != "true" || before != nil && before.Labels[key] == value {
			continue
		}
		machine := f.Machine(after.Name)
		if machine == nil {
			continue
		}
		switch shown, tried := machine.evidenceFor(class); {
		case !shown:
			f.world.Violate(LabelUnverified, "%s for %s, which no result has called ready", after.Name, class)
		case !tried && !f.untriedAllowed.Load() && !needsMoreThanANode(class):
			f.world.Violate(LabelUnverified, "%s for %s, before a pod of it had started", after.Name, class)
		}
	}
}

// needsMoreThanANode is true of classes whose pods need a device, or rent a VM.
func needsMoreThanANode(class string) bool {
	return strings.Contains(class, "gpu") || class == "kata-remote"
}

// show notes that an installer's result has called a class ready.
func (m *Machine) show(class string) { m.with(func() { m.shown = including(m.shown, class) }) }

// noteTried notes that a pod of a class has got a sandbox, or was stopped by a full node or by the pod network.
func (m *Machine) noteTried(class string) { m.with(func() { m.tried = including(m.tried, class) }) }

func including(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func (m *Machine) evidenceFor(class string) (shown, tried bool) {
	m.with(func() {
		custom := slices.Contains(m.shown, everyClass)
		shown, tried = custom || slices.Contains(m.shown, class), custom || slices.Contains(m.tried, class)
	})
	return shown, tried
}
