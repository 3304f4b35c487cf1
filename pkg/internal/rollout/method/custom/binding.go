package custom

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// bind gives payload pods their API rights. Every custom CcRuntime shares the binding.
func bind(f *fleet.Fleet) []fleet.Step {
	switch have, want := f.PayloadBinding, binding(f); {
	case have == nil:
		return []fleet.Step{{After: want}}
	case have.RoleRef != want.RoleRef || !slices.Equal(have.Subjects, want.Subjects):
		// An operator in another namespace has left it. The next pass makes ours.
		return fleet.Delete(have)
	default:
		return nil
	}
}

// Unbind takes those rights away, unless another CcRuntime's pods need them.
func Unbind(f *fleet.Fleet) []fleet.Step {
	othersNeedIt := slices.ContainsFunc(f.DaemonSets, func(set appsv1.DaemonSet) bool {
		return !f.Owns(&set) && set.Spec.Template.Spec.ServiceAccountName == names.PayloadAccount
	})
	if f.PayloadBinding == nil || othersNeedIt {
		return nil
	}
	return fleet.Delete(f.PayloadBinding)
}

func binding(f *fleet.Fleet) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: names.PayloadAccount, Labels: map[string]string{names.ManagedByLabel: names.ManagedByCcRuntime}},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: names.PayloadAccount},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: f.Namespace, Name: names.PayloadAccount}},
	}
}
