package sequence

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// The planner is known to exceed maxUnavailable in these ways. Any other excess is overBudget.
const (
	returnOverBudget        sim.Rule = "a node that went offline after its admission is back, over maxUnavailable"
	revertOverBudget        sim.Rule = "a node runs its earlier task again, over maxUnavailable"
	unreadResultOverBudget  sim.Rule = "a node whose last result was never read starts another task, over maxUnavailable"
	payloadRerunOverBudget  sim.Rule = "a custom payload's DaemonSet replaces a pod by itself, over maxUnavailable"
	postUninstallOverBudget sim.Rule = "a node starts the post-uninstall hook, over maxUnavailable"
)

// toleratedAtRandom are the rules that the random test lets the planner break. The scripted tests tolerate none.
var toleratedAtRandom = []sim.Rule{returnOverBudget, revertOverBudget, unreadResultOverBudget, payloadRerunOverBudget, postUninstallOverBudget}

// knownFaultAtAdmission names the known fault, if any, by which a node may just have been admitted without a free place.
func knownFaultAtAdmission(cr *v1beta1.CcRuntime, before, now *corev1.Node, reconciled bool) sim.Rule {
	hasReportOnTask := func(node *corev1.Node) bool {
		return strings.Contains(node.Annotations[v1beta1.AnnotationReport], `"task":"`+node.Labels[v1beta1.LabelTask]+`"`)
	}
	stage := v1beta1.LabelPrefixStage + cr.Name
	switch {
	case isCustom(cr) && (!reconciled || now.Labels[enclaveDoneLabel] == "true"):
		return payloadRerunOverBudget
	case isCustom(cr) && now.Labels[stage] == "post-uninstall":
		return postUninstallOverBudget
	case isCustom(cr):
		return ""
	case hasReportOnTask(now):
		return revertOverBudget
	case before != nil && strings.HasPrefix(now.Labels[v1beta1.LabelTask], "remove-") && before.Labels[v1beta1.LabelTask] != "" && !hasReportOnTask(before):
		return unreadResultOverBudget
	}
	return ""
}

// knownFaults has the shortest script for each fault. It calls tolerate once its scene exists.
var knownFaults = map[sim.Rule]func(t *testing.T, tolerate func(*scene) *scene){
	returnOverBudget: func(t *testing.T, tolerate func(*scene) *scene) {
		s := tolerate(daemonSet.start(t))
		s.powerOff("worker-0")
		s.powerOn("worker-0")
		s.converge()
	},
	revertOverBudget: func(t *testing.T, tolerate func(*scene) *scene) {
		s := tolerate(daemonSet.installed(t))
		s.edit("kata", "a payload that does not exist", payload(payloadTypo))
		s.settle()
		s.assign("worker-2", "a")
		s.edit("kata", "undo", payload(payloadV1))
		s.converge()
	},
	unreadResultOverBudget: func(t *testing.T, tolerate func(*scene) *scene) {
		s := tolerate(daemonSet.installed(t))
		pod := s.runPod("app", qemu, "worker-0")
		s.edit("kata", "upgrade", payload(payloadV2))
		s.manual = true
		s.playAll()
		s.manual = false
		s.delete(s.runtime("kata"))
		s.delete(pod)
		s.deleteAll()
	},
	payloadRerunOverBudget: func(t *testing.T, tolerate func(*scene) *scene) {
		s := tolerate(custom.installed(t))
		s.manual = true
		for _, team := range []string{"", "a"} {
			s.assign("worker-0", team)
			s.assign("worker-1", team)
			s.playAll()
		}
		s.converge()
	},
	postUninstallOverBudget: func(t *testing.T, tolerate func(*scene) *scene) {
		s := tolerate(custom.start(t))
		s.playUntil("worker-0 finishes", "pre-install")
		s.assign("worker-0", "")
		s.converge()
	},
	// A takeover does not look for pods of the archived operator's classes.
	kubelet.HandlerPulledOut: func(t *testing.T, tolerate func(*scene) *scene) {
		s := tolerate(onKubernetes(t, ""))
		s.layOutArchivedOperator()
		s.runPod("app", qemu, "worker-0")
		s.edit("kata", "another class", classes(clh))
		s.retireArchivedOperator()
		s.settle()
	},
}

// This test fails when a fault is fixed, so that no exception outlives its cause.
func TestTheKnownFaultsAreStillThere(t *testing.T) {
	t.Parallel()
	for rule, script := range knownFaults {
		t.Run(string(rule), func(t *testing.T) {
			var checked *invariants
			script(t, func(s *scene) *scene {
				checked, s.invariants.tolerated = s.invariants, []sim.Rule{rule}
				return s
			})
			if !slices.Contains(checked.broken, rule) {
				t.Error("this fault is fixed: stop tolerating it, and make its script an ordinary test")
			}
		})
	}
}
