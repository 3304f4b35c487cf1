package rollout

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// bind gives payload pods their API rights. Every custom CcRuntime shares the binding.
func (p *planner) bind() {
	if !p.cluster.PayloadBinding {
		p.writes = append(p.writes, Step{After: p.binding()})
	}
}

func (p *planner) unbind() {
	othersNeedIt := slices.ContainsFunc(p.cluster.DaemonSets, func(set appsv1.DaemonSet) bool {
		return !p.owns(&set) && set.Spec.Template.Spec.ServiceAccountName == names.PayloadAccount
	})
	if p.cluster.PayloadBinding && !othersNeedIt {
		p.discard(p.binding())
	}
}

func (p *planner) binding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: names.PayloadAccount, Labels: map[string]string{names.ManagedByLabel: names.ManagedByCcRuntime}},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: names.PayloadAccount},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: p.cluster.Namespace, Name: names.PayloadAccount}},
	}
}
