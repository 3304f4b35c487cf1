package rollout

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

const (
	tdxLabel = "intel.feature.node.kubernetes.io/tdx"
	hasTDX   = "feature.node.kubernetes.io/cpu-security.tdx.enabled=true"
)

func (w *world) selectTDX() *world {
	w.FeatureRuleAPI = "nfd.k8s-sigs.io/v1alpha1"
	w.cr.Spec.CcNodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{tdxLabel: "true"}}
	w.cr.Spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: "kata-confidential", Shim: "qemu-tdx"}}
	return w
}

func (w *world) expectRules(want ...string) {
	w.Helper()
	w.settle()
	var got []string
	for _, object := range w.FeatureRules {
		for _, rule := range object.Spec.Rules {
			got = append(got, rule.Name)
		}
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the rules are %q, want %q", got, want)
	}
}

func TestTheFeatureRuleFollowsTheSpec(t *testing.T) {
	w := newWorld(t, readyNode("a", hasTDX), readyNode("b", hasTDX)).selectTDX()
	w.expectRules("tdx", "tdx-keys")
	// NFD labels one node after another.
	w.node("a").Labels[tdxLabel] = "true"
	w.expectRules("tdx", "tdx-keys")
	w.cr.Spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: "kata-qemu-nvidia-gpu-snp"}}
	w.expectRules("sev-snp", "sev-snp-keys", "tdx")
	w.cr.Spec.CcNodeSelector, w.cr.Spec.Config.RuntimeClasses = nil, nil
	w.expectRules()
}

func TestAFeatureRuleSelectsNoNodeThatTheAdminLeftOut(t *testing.T) {
	w := newWorld(t, readyNode("a", hasTDX, tdxLabel+"=true"), readyNode("b", hasTDX)).selectTDX()
	w.expectRules("tdx-keys")
	if !strings.Contains(strings.Join(w.plan.Warnings, "\n"), "would also put the label on b") {
		t.Errorf("the warnings are %q", w.plan.Warnings)
	}
	w.node("b").Labels[tdxLabel] = "true"
	w.expectRules("tdx", "tdx-keys")
}
