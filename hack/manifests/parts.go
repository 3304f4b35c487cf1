package manifests

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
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
//
// It has no "permissions", the field for rights in our own namespace. In the AllNamespaces
// mode, which OLM v1 needs, OLM would grant them in every namespace. Plain Roles stay in ours.
type strategy struct {
	ClusterPermissions []permission `json:"clusterPermissions"`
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
	var accounts []string
	for _, object := range objects {
		switch object.GetKind() {
		case "Namespace":
			err = decode(object, &p.namespace)
		case "Deployment":
			var d appsv1.Deployment
			err = decode(object, &d)
			p.strategy.Deployments = append(p.strategy.Deployments, deployment{Name: d.Name, Label: d.Labels, Spec: d.Spec})
		case "ClusterRoleBinding":
			var role *resource.Resource
			role, err = p.grant(object, objects)
			bound = append(bound, role)
		case "RoleBinding":
			err = p.addRoleBinding(object)
		case "CustomResourceDefinition":
			err = markToKeep(object)
			p.others = append(p.others, object)
		case "ServiceAccount":
			accounts = append(accounts, object.GetName())
		case "ResourceQuota": // A bundle cannot hold one, so it comes with the subscription.
		default:
			p.others = append(p.others, object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	p.others = slices.DeleteFunc(p.others, func(object *resource.Resource) bool { return slices.Contains(bound, object) })
	for _, account := range accounts {
		p.nameAccount(account)
	}
	return p, nil
}

// markToKeep stops an uninstall from deleting a CRD, which would delete every CcRuntime. Helm and
// Argo CD go by this annotation, and so does OLM v1, which installs with Helm's library.
func markToKeep(crd *resource.Resource) error {
	return crd.PipeE(kyaml.SetAnnotation("helm.sh/resource-policy", "keep"))
}

// addRoleBinding takes our namespace out of a binding's subjects, because OLM does not rewrite them.
// To Kubernetes, an account with no namespace is one of the binding's own.
func (p *parts) addRoleBinding(object *resource.Resource) error {
	p.others = append(p.others, object)
	subjects, err := object.Pipe(kyaml.Lookup("subjects"))
	if err != nil {
		return err
	}
	return subjects.VisitElements(func(subject *kyaml.RNode) error {
		if namespace, _ := subject.GetString("namespace"); namespace != object.GetNamespace() {
			return nil
		}
		return subject.PipeE(kyaml.Clear("namespace"))
	})
}

// nameAccount lists an account in the permissions, with no rules if it has none. OLM makes the accounts that are listed there.
// As a plain object of the bundle, it would stay owned by the previous release alone, and be deleted after an upgrade.
func (p *parts) nameAccount(account string) {
	isListed := slices.ContainsFunc(p.strategy.ClusterPermissions, func(granted permission) bool { return granted.ServiceAccountName == account })
	if !isListed {
		p.strategy.ClusterPermissions = append(p.strategy.ClusterPermissions, permission{ServiceAccountName: account, Rules: []rbacv1.PolicyRule{}})
	}
}

// grant turns a ClusterRoleBinding into permissions, and returns the role that it binds.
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
	for _, subject := range binding.Subjects {
		if subject.Kind != rbacv1.ServiceAccountKind {
			return nil, fmt.Errorf("OLM grants rights only to service accounts, not to the %s %s", subject.Kind, subject.Name)
		}
		p.strategy.ClusterPermissions = append(p.strategy.ClusterPermissions, permission{ServiceAccountName: subject.Name, Rules: role.Rules})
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
