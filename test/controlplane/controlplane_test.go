package controlplane

import (
	"context"
	"net/http"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

// The suites trust these things, so a silent failure here would blind them.
func TestControlPlaneEnforcesRightsInjectsFaultsAndAudits(t *testing.T) {
	ctx := t.Context()
	c, err := Start(ctx, Options{OpenShift: true})
	must(t, err)
	defer c.Stop()
	must(t, c.Client.List(ctx, &v1beta1.CcRuntimeList{}))
	must(t, c.Client.List(ctx, &mcfgv1.MachineConfigPoolList{}))

	must(t, c.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("writer")}))
	must(t, c.Client.Create(ctx, &rbacv1.Role{ObjectMeta: named("writer"), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"create", "list"}},
	}}))
	must(t, c.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named("writer"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "writer"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "writer"}},
	}))
	proxy, err := c.NewProxy()
	must(t, err)
	defer proxy.Close()
	config, err := c.AccountConfig(ctx, "default", "writer")
	must(t, err)
	proxy.redirect(config)
	writer, err := client.New(config, client.Options{Scheme: Scheme})
	must(t, err)
	eventually(t, func() bool { return writer.List(ctx, &corev1.ConfigMapList{}, client.InNamespace("default")) == nil })

	if err := writer.Create(ctx, &corev1.Secret{ObjectMeta: named("secret")}); !apierrors.IsForbidden(err) {
		t.Errorf("a write outside the role gave %v", err)
	}
	for name, fault := range map[string]Fault{"passed": Pass, "refused": Refuse, "reply-lost": LoseReply} {
		proxy.Inject(func(*http.Request) Fault { return fault })
		object := &corev1.ConfigMap{ObjectMeta: named(name)}
		answered := writer.Create(ctx, object) == nil
		stored := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object) == nil
		if answered != (fault == Pass) || stored != (fault != Refuse) {
			t.Errorf("%s: answered %t, stored %t", name, answered, stored)
		}
	}
	eventually(t, func() bool {
		requests, _, err := c.Requests(0)
		must(t, err)
		return len(Writes(requests)) == 3
	})
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	must(t, wait.PollUntilContextTimeout(t.Context(), pollInterval, startTimeout, true, func(context.Context) (bool, error) { return holds(), nil }))
}
