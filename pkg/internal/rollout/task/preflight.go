package task

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// NewPreflight makes the task that checks a spec on every selected node that does not have a later task yet.
// It changes nothing, so it selects its own nodes, and passes no gate. later may be nil.
func NewPreflight(f *fleet.Fleet, spec nodespec.Spec, installerImage string, later *Task) *Task {
	return New(f, result.Preflight, func(t *nodepod.Task) {
		t.Spec, t.Adopt, t.InstallerImage = spec, f.Adopting, cmp.Or(installerImage, t.InstallerImage)
		t.Nodes = f.Selector.Terms
		if later != nil {
			t.Nodes = nodepod.Require(t.Nodes, nodepod.NotIn(v1beta1.LabelTask, later.Labels()...))
		}
	})
}

var checking = fleet.Waiting.Because(v1beta1.ReasonPreflight, "checking the host and pulling the images")

// Obstacle returns nil if a node has passed this preflight, or the same checks of stage,
// and otherwise why not. spared says what is not done to the nodes meanwhile.
func (t *Task) Obstacle(f *fleet.Fleet, m *fleet.Member, spared string) *fleet.Condition {
	pod := m.LivePod(t.DaemonSetName)
	switch outcome, trouble := pod.OutcomeOn(m.Node), f.PodTrouble(t.DaemonSetName, pod); {
	case outcome.Result != nil && outcome.Result.OK:
		return t.lostClass(f, m, outcome.Result, spared)
	case !m.Online:
		return new(fleet.Offline.With(fleet.NotReady))
	case outcome.Result != nil:
		return new(fleet.Failed.Because(v1beta1.ReasonPreflightFailed,
			fmt.Sprintf("%s: %s. %s; fix the spec or the node, or leave the node out of spec.ccNodeSelector", outcome.Result.Reason, outcome.Result.Message, spared)))
	case trouble != nil:
		return new(fleet.Failed.Because(trouble.Reason, string(t.Action)+": "+trouble.Message+". "+spared))
	default:
		return &checking
	}
}

// lostClass holds back a spec under which a class that works on the node would not. That includes
// a class whose name was mistyped: the spec then drops it, and adds one that the payload lacks.
func (t *Task) lostClass(f *fleet.Fleet, m *fleet.Member, passed *result.Result, spared string) *fleet.Condition {
	working := workingClasses(m)
	dropped := slices.DeleteFunc(slices.Clone(working), t.Spec.HasClass)
	for _, wanted := range t.Spec.Classes {
		class := passed.Class(wanted.Name)
		cause := cmp.Or(class.Message, string(class.Reason), "the "+string(t.Action)+" pod's log says why")
		isNew := m.Report != nil && m.Report.Class(wanted.Name).Name == ""
		isMissing := class.Reason == result.NotInPayload && wanted.Shim().RunsOn(m.Labels[corev1.LabelArchStable])
		var harm string
		switch {
		case !class.Ready && slices.Contains(working, wanted.Name):
			harm = "break class " + wanted.Name + ", which now works on the node"
		case isNew && isMissing && len(dropped) > 0:
			harm = "replace " + phrase.Some(dropped) + " with class " + wanted.Name + ", which cannot work"
		default:
			continue
		}
		return new(fleet.Failed.Because(v1beta1.ReasonPreflightFailed, fmt.Sprintf(
			"this change would %s: %s. %s; correct the spec, remove the class from it, or check again with %s", harm, cause, spared, f.RetryCommand())))
	}
	return nil
}

// workingClasses include those whose labels are off only while the node reboots, or while their canaries run.
func workingClasses(m *fleet.Member) []string {
	classes := m.Offered()
	if m.Report == nil {
		return classes
	}
	for _, class := range m.Report.Classes {
		isWorking := class.Ready && m.Report.Proofs.Of(class.Name).Verdict != result.Disproved
		if isWorking && !slices.Contains(classes, class.Name) {
			classes = append(classes, class.Name)
		}
	}
	return classes
}
