package gitops

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// withAttested returns a CcRuntime that is in one state, which is Ready, Reconciling or Stalled.
func withAttested(t *testing.T, state, attested metav1.Condition) *unstructured.Unstructured {
	t.Helper()
	cr := &v1beta1.CcRuntime{ObjectMeta: metav1.ObjectMeta{Name: "coco", Generation: 1}}
	cr.SetGroupVersionKind(v1beta1.GroupVersion.WithKind(v1beta1.Kind))
	cr.Status = v1beta1.CcRuntimeStatus{ObservedGeneration: 1, Conditions: []metav1.Condition{state, attested}}
	if state.Type != v1beta1.ConditionReady {
		state.Type, state.Status = v1beta1.ConditionReady, metav1.ConditionFalse
		cr.Status.Conditions = append(cr.Status.Conditions, state)
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(cr)
	check(t, err)
	return &unstructured.Unstructured{Object: object}
}

func TestArgoCDSeesALostAttestationAndFluxDoesNot(t *testing.T) {
	state := func(kind, reason string) metav1.Condition {
		return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: "of the rollout"}
	}
	attested := func(status metav1.ConditionStatus, reason string) metav1.Condition {
		return metav1.Condition{Type: v1beta1.ConditionAttested, Status: status, Reason: reason, Message: "of the fetch"}
	}
	var (
		ready      = state(v1beta1.ConditionReady, v1beta1.ReasonInstalled)
		rolling    = state(v1beta1.ConditionReconciling, v1beta1.ReasonInstalling)
		suspended  = state(v1beta1.ConditionStalled, v1beta1.ReasonSuspended)
		rolledBack = state(v1beta1.ConditionStalled, v1beta1.ReasonRolledBack)
		fetched    = attested(metav1.ConditionTrue, v1beta1.ReasonResourceFetched)
		refused    = attested(metav1.ConditionFalse, v1beta1.ReasonResourceNotFetched)
		fetching   = attested(metav1.ConditionUnknown, v1beta1.ReasonCanary)
		untried    = attested(metav1.ConditionUnknown, v1beta1.ReasonNotTried)
	)
	for _, c := range []struct {
		state, attested metav1.Condition
		argo, words     string
		flux            kstatus.Status
	}{
		{ready, fetched, "Healthy", "of the rollout", kstatus.CurrentStatus},
		{ready, untried, "Healthy", "of the fetch", kstatus.CurrentStatus},
		{ready, fetching, "Progressing", "of the fetch", kstatus.CurrentStatus},
		{ready, refused, "Degraded", "ResourceNotFetched: of the fetch", kstatus.CurrentStatus},
		{rolling, fetching, "Progressing", "of the rollout", kstatus.InProgressStatus},
		{rolling, refused, "Degraded", "of the fetch", kstatus.InProgressStatus},
		{suspended, refused, "Degraded", "of the fetch", kstatus.FailedStatus},
		{rolledBack, refused, "Degraded", "of the rollout", kstatus.FailedStatus},
	} {
		t.Run(c.state.Reason+" and "+c.attested.Reason, func(t *testing.T) {
			cr := withAttested(t, c.state, c.attested)
			if status, message := argoHealth(t, cr); status != c.argo || !strings.Contains(message, c.words) {
				t.Errorf("Argo CD says %s (%s), want %s (%s)", status, message, c.argo, c.words)
			}
			computed, err := kstatus.Compute(cr)
			check(t, err)
			if computed.Status != c.flux {
				t.Errorf("Flux says %s, want %s", computed.Status, c.flux)
			}
		})
	}
}
