package release

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
)

// runDeployment takes the kubelet's place: it starts the manager with the
// account, arguments and variables of the Deployment that the cluster holds.
func (c openShift) runDeployment(t *testing.T, namespace string, args ...string) *controlplane.Process {
	t.Helper()
	pod := c.managerPod(t, namespace)
	container := pod.Spec.Containers[0]
	if container.Args[0] != "manager" {
		t.Fatalf("the Deployment runs %q", container.Args)
	}
	// Only the Deployment's variables may say where the manager is and what it installs with.
	env := []string{"CCRUNTIME_NAMESPACE=", "RELATED_IMAGE_INSTALLER="}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			variable.Value = namespace
		case from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory":
			variable.Value = fmt.Sprint(container.Resources.Limits.Memory().Value())
		default:
			t.Fatalf("the test cannot supply %s", variable.Name)
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return c.startManager(t, controlplane.ManagerOptions{
		Namespace: namespace, Account: pod.Spec.ServiceAccountName, Args: append(container.Args[1:], args...), Env: env,
	})
}

func (c openShift) managerPod(t *testing.T, namespace string) *corev1.Pod {
	t.Helper()
	var deployment appsv1.Deployment
	check(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "ccruntime-manager"}, &deployment))
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = namespace, deployment.Name
	return pod
}

func TestTheBundleInAnotherNamespaceInstallsAndRemovesItsExample(t *testing.T) {
	t.Parallel()
	const namespace = "sandboxes"
	c := newOpenShift(t, append(cluster.Workers(2), cluster.Master("master-0"))...)
	found := readCSV(t)
	c.subscribe(t, namespace, allNamespaces)
	c.runDeployment(t, namespace)
	var examples []json.RawMessage
	check(t, json.Unmarshal([]byte(found.Metadata.Annotations["alm-examples"]), &examples))

	c.kubectl(t, string(examples[0]), "create", "-f", "-")
	c.awaitReady(t)
	var sets appsv1.DaemonSetList
	check(t, c.Client.List(t.Context(), &sets))
	for _, set := range sets.Items {
		if account := set.Spec.Template.Spec.ServiceAccountName; set.Namespace != namespace || !c.mayUsePrivileged(t, namespace, account) {
			t.Errorf("DaemonSet %s/%s is in the wrong namespace, or %s may not use the privileged SCC", set.Namespace, set.Name, account)
		}
	}
	if len(sets.Items) == 0 {
		t.Error("no DaemonSet verified the nodes")
	}
	// The CLI is not told the namespace.
	mustContain(t, c.ccruntime(t, string(examples[0]), "plan", "-f", "-"), "Plan: 0 reboots, 0 objects")
	mustContain(t, c.ccruntime(t, "", "status"), "2 Installed")

	c.kubectl(t, "", "delete", "ccruntime", "--all", "--timeout="+patience.String())
	c.checkNothingWasForbidden(t)
}

func TestEachInstallModeGrantsWhatPlainApplyDoes(t *testing.T) {
	t.Parallel()
	c := newOpenShift(t)
	c.kubectl(t, "", "apply", "--server-side", "--force-conflicts", "-f", filepath.Join(root, "deploy/install.yaml"))
	for namespace, mode := range map[string]installMode{"own": ownNamespace, "all": allNamespaces} {
		c.subscribe(t, namespace, mode)
		c.checkRightsAreThoseOfPlainApply(t, namespace)
	}
}

// checkRightsAreThoseOfPlainApply compares two installs: each account in its own namespace, and in another.
func (c openShift) checkRightsAreThoseOfPlainApply(t *testing.T, namespace string) {
	t.Helper()
	const plain = controlplane.Namespace
	// The API server learns of roles and of bindings in the order in which they were made.
	eventually(t, "the accounts have their rights", func() bool {
		return c.mayUsePrivileged(t, namespace, "ccruntime-node") &&
			c.allows(t, namespace, controlplane.ManagerAccount, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "nodes"})
	})
	var accounts corev1.ServiceAccountList
	check(t, c.Client.List(t.Context(), &accounts, client.InNamespace(plain)))
	for _, account := range accounts.Items {
		if account.Name == "default" {
			continue
		}
		for where, wherePlain := range map[string]string{namespace: plain, "default": "default"} {
			want, got := c.rights(t, plain, account.Name, wherePlain), c.rights(t, namespace, account.Name, where)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("the rights of %s/%s in %s (-plain +OLM):\n%s", namespace, account.Name, where, diff)
			}
		}
	}
}

// rights asks the API server what an account may do in a namespace.
func (c openShift) rights(t *testing.T, namespace, account, where string) []string {
	t.Helper()
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: where}}
	check(t, c.clientOf(t, namespace, account).Create(t.Context(), review))
	var rules []string
	for _, rule := range review.Status.ResourceRules {
		rules = append(rules, fmt.Sprint(rule))
	}
	slices.Sort(rules)
	return rules
}

func (c openShift) clientOf(t *testing.T, namespace, account string) client.Client {
	t.Helper()
	config, err := c.AccountConfig(t.Context(), namespace, account)
	check(t, err)
	asAccount, err := client.New(config, client.Options{Scheme: c.Client.Scheme()})
	check(t, err)
	return asAccount
}

func TestTheInstallerOfOLMv1CanInstallTheBundleAndReachesNoOtherNamespace(t *testing.T) {
	t.Parallel()
	const namespace, installer = controlplane.Namespace, "ccruntime-installer"
	c := newOpenShift(t)
	for document := range strings.SplitSeq(read(t, root, "bundle/extension.yaml"), "\n---\n") {
		if !strings.Contains(document, "apiVersion: olm.operatorframework.io/") {
			c.kubectl(t, document, "apply", "-f", "-")
		}
	}
	type action = authorizationv1.ResourceAttributes
	eventually(t, "the installer has its rights", func() bool {
		return c.allows(t, namespace, installer, action{Namespace: namespace, Verb: "create", Resource: "pods"}) &&
			c.allows(t, namespace, installer, action{Verb: "update", Group: "olm.operatorframework.io", Resource: "clusterextensions", Subresource: "finalizers", Name: "ccruntime"})
	})

	asInstaller := c.clientOf(t, namespace, installer)
	for _, object := range renderBundle(t, namespace, allNamespaces) {
		kind, err := c.Client.GroupVersionKindFor(object)
		check(t, err)
		mapping, err := c.Client.RESTMapper().RESTMapping(kind.GroupKind())
		check(t, err)
		// These are the verbs that OLM v1 asks for, where it checks its installer's rights in advance.
		group, resource := kind.Group, mapping.Resource.Resource
		needed := []action{{Verb: "list", Group: group, Resource: resource}, {Verb: "watch", Group: group, Resource: resource}}
		for _, verb := range []string{"get", "update", "patch", "delete"} {
			needed = append(needed, action{Verb: verb, Group: group, Resource: resource, Namespace: object.GetNamespace(), Name: object.GetName()})
		}
		for _, a := range needed {
			if !c.allows(t, namespace, installer, a) {
				t.Errorf("the installer may not %s %s %s: add that in deploy/olm/v1", a.Verb, resource, a.Name)
			}
		}
		check(t, client.IgnoreAlreadyExists(asInstaller.Create(t.Context(), object)))
	}

	for _, account := range []string{installer, controlplane.ManagerAccount} {
		for _, a := range []action{
			{Namespace: "default", Verb: "create", Resource: "pods"},
			{Namespace: "default", Verb: "create", Group: "apps", Resource: "daemonsets"},
			{Namespace: "default", Verb: "patch", Group: "apps", Resource: "deployments"},
			{Namespace: namespace, Verb: "get", Resource: "secrets"},
			{Verb: "escalate", Group: rbacv1.GroupName, Resource: "clusterroles"},
			{Verb: "bind", Group: rbacv1.GroupName, Resource: "clusterroles", Name: "cluster-admin"},
		} {
			if c.allows(t, namespace, account, a) {
				t.Errorf("%s may %s %s in %q", account, a.Verb, a.Resource, a.Namespace)
			}
		}
	}
}
