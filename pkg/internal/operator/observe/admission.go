package observe

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// AdmissionKinds are those that a cluster serves from Kubernetes 1.30.
func AdmissionKinds() []OptionalKind {
	return []OptionalKind{
		{&admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyList{}},
		{&admissionv1.ValidatingAdmissionPolicyBinding{}, &admissionv1.ValidatingAdmissionPolicyBindingList{}},
	}
}

func (o *Observer) readAdmissionPolicies(ctx context.Context, cluster *fleet.Cluster) error {
	var (
		policies admissionv1.ValidatingAdmissionPolicyList
		bindings admissionv1.ValidatingAdmissionPolicyBindingList
	)
	if o.isUnserved(&policies) {
		return nil
	}
	err := errors.Join(o.list(ctx, &policies), o.list(ctx, &bindings))
	if meta.IsNoMatchError(err) {
		return nil
	}
	cluster.AdmissionPolicyAPI = true
	cluster.AdmissionPolicies, cluster.AdmissionBindings = byName(policies.Items), byName(bindings.Items)
	// Someone who may use the CLI need not have a right to these.
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
