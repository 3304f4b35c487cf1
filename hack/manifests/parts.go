package manifests

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/yaml"
)

// parts are the objects of deploy/, sorted as OLM wants them.
type parts struct {
	namespace corev1.Namespace
	strategy  strategy
	// others go into the bundle as they are.
	others []*resource.Resource
}

// strategy is a ClusterServiceVersion's spec.install.spec. OLM's own types
// would bring a second Kubernetes release into the module; test/olm checks
// the result against them.
type strategy struct {
	ClusterPermissions []permission `json:"clusterPermissions"`
	Permissions        []permission `json:"permissions"`
	Deployments        []deployment `json:"deployments"`
}

type permission struct {
	ServiceAccountName string              `json:"serviceAccountName"`
	Rules              []rbacv1.PolicyRule `json:"rules"`
}

type deployment struct {
	Name  string                `json:"name"`
	Label map[string]string     `json:"label"`
	Spec  appsv1.DeploymentSpec `json:"spec"`
}

func split(root, image string) (*parts, error) {
	built, err := build(root, image)
	if err != nil {
		return nil, err
	}
	objects := built.Resources()
	p := &parts{}
	var bound []*resource.Resource
	for _, object := range objects {
		switch object.GetKind() {
		case "Namespace":
			err = decode(object, &p.namespace)
		case "Deployment":
			var d appsv1.Deployment
			err = decode(object, &d)
			p.strategy.Deployments = append(p.strategy.Deployments, deployment{Name: d.Name, Label: d.Labels, Spec: d.Spec})
		case "RoleBinding", "ClusterRoleBinding":
			var role *resource.Resource
			role, err = p.grant(object, objects)
			bound = append(bound, role)
		case "ServiceAccount": // OLM makes those that the permissions name.
		case "ResourceQuota": // A bundle cannot hold one, so it comes with the subscription.
		default:
			p.others = append(p.others, object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	p.others = slices.DeleteFunc(p.others, func(object *resource.Resource) bool { return slices.Contains(bound, object) })
	return p, nil
}

// grant turns a binding into permissions, and returns the role that it binds.
func (p *parts) grant(object *resource.Resource, all []*resource.Resource) (*resource.Resource, error) {
	var binding rbacv1.RoleBinding
	if err := decode(object, &binding); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all, func(r *resource.Resource) bool {
		return r.GetKind() == binding.RoleRef.Kind && r.GetName() == binding.RoleRef.Name
	})
	if at < 0 {
		return nil, fmt.Errorf("deploy/ has no %s %s", binding.RoleRef.Kind, binding.RoleRef.Name)
	}
	var role rbacv1.Role
	if err := decode(all[at], &role); err != nil {
		return nil, err
	}
	list := &p.strategy.Permissions
	if object.GetKind() == "ClusterRoleBinding" {
		list = &p.strategy.ClusterPermissions
	}
	for _, subject := range binding.Subjects {
		if subject.Kind != rbacv1.ServiceAccountKind {
			return nil, fmt.Errorf("OLM grants rights only to service accounts, not to the %s %s", subject.Kind, subject.Name)
		}
		*list = append(*list, permission{ServiceAccountName: subject.Name, Rules: role.Rules})
	}
	return all[at], nil
}

func decode(object *resource.Resource, into any) error {
	data, err := object.AsYAML()
	if err != nil {
		return err
	}
	return yaml.UnmarshalStrict(data, into)
}
