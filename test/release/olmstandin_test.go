package release

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// csv is the part of a ClusterServiceVersion that OLM installs from.
type csv struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Install struct {
			Spec struct {
				ClusterPermissions, Permissions []permission
				Deployments                     []struct {
					Name  string
					Label map[string]string
					Spec  appsv1.DeploymentSpec
				}
			}
		}
	}
}

type permission struct {
	ServiceAccountName string
	Rules              []rbacv1.PolicyRule
}

type installMode int

const (
	ownNamespace installMode = iota
	// allNamespaces is the mode of OLM v1, and of an OperatorGroup with no targets.
	allNamespaces
)

func readCSV(t *testing.T) (found csv) {
	t.Helper()
	check(t, yaml.Unmarshal([]byte(read(t, root, "bundle/manifests/ccruntime.clusterserviceversion.yaml")), &found))
	return found
}

// renderBundle returns the objects that OLM makes of the bundle, each role before its binding.
func renderBundle(t *testing.T, namespace string, mode installMode) []client.Object {
	t.Helper()
	found := readCSV(t)
	strategy := found.Spec.Install.Spec
	if mode == allNamespaces {
		strategy.ClusterPermissions = append(strategy.ClusterPermissions, strategy.Permissions...)
		strategy.Permissions = nil
	}
	objects := plainObjects(t, namespace)
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, Namespace: namespace} }
	subjects := func(p permission) []rbacv1.Subject {
		return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: p.ServiceAccountName, Namespace: namespace}}
	}
	for _, p := range slices.Concat(strategy.Permissions, strategy.ClusterPermissions) {
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: named(p.ServiceAccountName)})
	}
	for i, p := range strategy.Permissions {
		meta := named(fmt.Sprintf("%s-%d", found.Metadata.Name, i))
		objects = append(objects, &rbacv1.Role{ObjectMeta: meta, Rules: p.Rules},
			&rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: subjects(p)})
	}
	for i, p := range strategy.ClusterPermissions {
		meta := metav1.ObjectMeta{Name: fmt.Sprintf("%s-%s-%d", found.Metadata.Name, namespace, i)}
		objects = append(objects, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: p.Rules},
			&rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}, Subjects: subjects(p)})
	}
	for _, d := range strategy.Deployments {
		objects = append(objects, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: d.Name, Namespace: namespace, Labels: d.Label}, Spec: d.Spec})
	}
	return objects
}

// plainObjects are the bundle's other files. OLM gives each its namespace, and changes nothing else.
func plainObjects(t *testing.T, namespace string) (objects []client.Object) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(root, "bundle/manifests/*"))
	check(t, err)
	for _, file := range files {
		if strings.HasSuffix(file, ".clusterserviceversion.yaml") {
			continue
		}
		object := &unstructured.Unstructured{}
		check(t, yaml.Unmarshal([]byte(read(t, file)), object))
		if kind := object.GetKind(); kind != "CustomResourceDefinition" && !strings.HasPrefix(kind, "Cluster") {
			object.SetNamespace(namespace)
		}
		objects = append(objects, object)
	}
	return objects
}

// subscribe makes the namespace as the console does, and installs the bundle there.
func (c openShift) subscribe(t *testing.T, namespace string, mode installMode) {
	t.Helper()
	var home corev1.Namespace
	check(t, json.Unmarshal([]byte(readCSV(t).Metadata.Annotations["operatorframework.io/suggested-namespace-template"]), &home))
	home.Name = namespace
	check(t, c.Client.Create(t.Context(), &home))
	for _, object := range renderBundle(t, namespace, mode) {
		check(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), object)))
	}
}
