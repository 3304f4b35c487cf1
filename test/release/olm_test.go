package release

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
)

// csv is the part of a ClusterServiceVersion that OLM installs from.
type csv struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Install struct {
			Spec struct {
				ClusterPermissions, Permissions []struct {
					ServiceAccountName string
					Rules              []rbacv1.PolicyRule
				}
				Deployments []struct {
					Name  string
					Label map[string]string
					Spec  appsv1.DeploymentSpec
				}
			}
		}
	}
}

// subscribe does what OLM does for an OperatorGroup that targets its own namespace.
func (c openShift) subscribe(t *testing.T, namespace string) csv {
	t.Helper()
	var found csv
	files, err := filepath.Glob(filepath.Join(root, "bundle/manifests/*"))
	check(t, err)
	apply := []string{"apply", "--server-side", "--force-conflicts", "--namespace", namespace}
	for _, file := range files {
		if strings.HasSuffix(file, ".clusterserviceversion.yaml") {
			check(t, yaml.Unmarshal([]byte(read(t, file)), &found))
		} else {
			apply = append(apply, "-f", file)
		}
	}
	var home corev1.Namespace
	check(t, json.Unmarshal([]byte(found.Metadata.Annotations["operatorframework.io/suggested-namespace-template"]), &home))
	home.Name = namespace
	check(t, c.Client.Create(t.Context(), &home))
	c.kubectl(t, "", apply...)

	var objects []client.Object
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, Namespace: namespace} }
	account := func(name string) []rbacv1.Subject {
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: named(name)})
		return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: name, Namespace: namespace}}
	}
	strategy := found.Spec.Install.Spec
	for i, p := range strategy.Permissions {
		meta, subjects := named(fmt.Sprintf("%s-%d", found.Metadata.Name, i)), account(p.ServiceAccountName)
		objects = append(objects, &rbacv1.Role{ObjectMeta: meta, Rules: p.Rules},
			&rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: subjects})
	}
	for i, p := range strategy.ClusterPermissions {
		meta, subjects := metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", found.Metadata.Name, i)}, account(p.ServiceAccountName)
		objects = append(objects, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: p.Rules},
			&rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}, Subjects: subjects})
	}
	for _, d := range strategy.Deployments {
		objects = append(objects, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: d.Name, Namespace: namespace, Labels: d.Label}, Spec: d.Spec})
	}
	for _, object := range objects {
		check(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), object)))
	}
	return found
}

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
	found := c.subscribe(t, namespace)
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
