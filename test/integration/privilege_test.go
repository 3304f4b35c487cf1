package integration

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const nodeAccount = "ccruntime-node"

func (s *scene) may(account, verb, group, resource, name string) bool {
	s.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:" + controlplane.Namespace + ":" + account,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: controlplane.Namespace, Verb: verb, Group: group, Resource: resource, Name: name,
		},
	}}
	s.create(review)
	return review.Status.Allowed
}

func TestEachAccountHasOnlyItsOwnRights(t *testing.T) {
	s := onOpenShift(t)
	privileged := func(account string) bool {
		return s.may(account, "use", "security.openshift.io", "securitycontextconstraints", "privileged")
	}
	s.expect(privileged(nodeAccount) && privileged(cluster.PayloadBinding), "node pods may not use the privileged SCC")
	s.expect(!privileged(controlplane.ManagerAccount), "the manager may use the privileged SCC")
	s.expect(!s.may(controlplane.ManagerAccount, "get", "", "secrets", ""), "the manager may read secrets")
	// The manager reads through watches and writes with patches.
	for group, resources := range map[string][]string{
		"": {"nodes", "configmaps", "serviceaccounts"}, "apps": {"daemonsets"}, "node.k8s.io": {"runtimeclasses"},
		v1beta1.GroupVersion.Group: {"ccruntimes"}, "machineconfiguration.openshift.io": {"machineconfigpools"},
	} {
		for _, resource := range resources {
			for _, verb := range []string{"get", "update"} {
				s.expect(!s.may(controlplane.ManagerAccount, verb, group, resource, ""), "the manager may %s %s, and never does", verb, resource)
			}
		}
	}
	s.expect(!s.may(nodeAccount, "get", "", "nodes", ""), "node pods may read nodes")
	s.expect(!s.may(cluster.PayloadBinding, "patch", "", "nodes", ""), "the payload's account is bound with no custom payload")
}

// namespaceEnforcing returns a namespace that enforces a Pod Security profile, and has a service account.
func (s *scene) namespaceEnforcing(profile, account string) string {
	s.Helper()
	namespace := "enforces-" + profile
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": profile}}},
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}},
	} {
		s.must(client.IgnoreAlreadyExists(s.Client.Create(s.Context(), object)))
	}
	return namespace
}

func TestTheManagerFitsTheRestrictedProfile(t *testing.T) {
	s := onKubernetes(t)
	namespace := s.namespaceEnforcing("restricted", controlplane.ManagerAccount)
	deployment := list(s, &appsv1.DeploymentList{}).Items[0]
	s.create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "manager"}, Spec: deployment.Spec.Template.Spec})
}

// firstStep is what the carrier first does on a node.
func (s *scene) firstStep() nodehost.Step {
	if s.MCO != nil {
		return nodehost.Preflight
	}
	return nodehost.Apply
}

func TestNodePodsHaveNoTokenAndOnlyTheInstallerIsPrivileged(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		s.holdAll(s.firstStep())
		const kernel = "registry.example/kernel:1"
		s.apply(kata(func(cr *v1beta1.CcRuntime) {
			cr.Spec.Config.LegacyImagePullSecret, cr.Spec.Config.GuestKernelImage = &corev1.LocalObjectReference{Name: "pull"}, kernel
		}))
		s.awaitBegun(s.firstStep(), 1)
		pod := list(s, &corev1.PodList{}).Items[0].Spec
		s.expect(pod.ServiceAccountName == nodeAccount, "the account is %s", pod.ServiceAccountName)
		s.expect(!slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Projected != nil }), "a token is mounted")
		s.expect(slices.Equal(pod.ImagePullSecrets, []corev1.LocalObjectReference{{Name: "pull"}}), "the pull secrets are %v", pod.ImagePullSecrets)
		s.expect(slices.ContainsFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Image == kernel }), "no container pulls the guest kernel")
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			installs := strings.Contains(strings.Join(slices.Concat(container.Command, container.Args), " "), " "+string(s.firstStep())+" ")
			privileged := container.SecurityContext != nil && ptr.Deref(container.SecurityContext.Privileged, false)
			seesHost := slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "/host" })
			s.expect(privileged == installs && seesHost == installs, "container %s: privileged=%t, sees the host=%t", container.Name, privileged, seesHost)
			s.expect(container.ImagePullPolicy == corev1.PullIfNotPresent, "container %s pulls %s", container.Name, container.ImagePullPolicy)
		}
	})
}
