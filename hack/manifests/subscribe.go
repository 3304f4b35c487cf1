package manifests

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

// subscription joins all that classic OLM needs to install from the catalog.
func subscription(root, catalogImage string) ([]byte, error) {
	documents, err := readDeploy(root, "namespace.yaml", "quota.yaml", "olm/catalogsource.yaml", "olm/operatorgroup.yaml", "olm/subscription.yaml")
	return forCatalog(documents, catalogImage), err
}

// extension joins all that OLM v1 needs to install from the catalog.
func extension(root string, p *parts, catalogImage string) ([]byte, error) {
	before, err := readDeploy(root, "namespace.yaml", "quota.yaml", "olm/v1/installer.yaml")
	if err != nil {
		return nil, err
	}
	roles, err := installerRoles(root, p)
	if err != nil {
		return nil, err
	}
	after, err := readDeploy(root, "olm/v1/clustercatalog.yaml", "olm/v1/clusterextension.yaml")
	return forCatalog(slices.Concat(before, roles, after), catalogImage), err
}

// installerRoles adds the bundle's rights to the roles of OLM v1's installer, because
// Kubernetes lets an account grant only the rights that it holds.
func installerRoles(root string, p *parts) ([][]byte, error) {
	granted, err := p.rulesByKind()
	if err != nil {
		return nil, err
	}
	documents, err := readDeploy(root, "olm/v1/installer-clusterrole.yaml", "olm/v1/installer-role.yaml")
	if err != nil {
		return nil, err
	}
	for i, document := range documents {
		var role rbacv1.Role
		if err := yaml.UnmarshalStrict(document, &role); err != nil {
			return nil, fmt.Errorf("a role in deploy/olm/v1: %w", err)
		}
		role.Rules = append(role.Rules, granted[role.Kind]...)
		if documents[i], err = yaml.Marshal(role); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// rulesByKind returns the rules of all the bundle's roles, under "Role" and "ClusterRole".
func (p *parts) rulesByKind() (map[string][]rbacv1.PolicyRule, error) {
	rules := map[string][]rbacv1.PolicyRule{}
	for _, granted := range p.strategy.ClusterPermissions {
		rules["ClusterRole"] = append(rules["ClusterRole"], granted.Rules...)
	}
	for _, object := range p.others {
		if kind := object.GetKind(); kind == "Role" || kind == "ClusterRole" {
			var role rbacv1.Role
			if err := decode(object, &role); err != nil {
				return nil, fmt.Errorf("%s %s: %w", kind, object.GetName(), err)
			}
			rules[kind] = append(rules[kind], role.Rules...)
		}
	}
	return rules, nil
}

func readDeploy(root string, names ...string) ([][]byte, error) {
	var documents [][]byte
	for _, name := range names {
		document, err := os.ReadFile(filepath.Join(root, "deploy", name))
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

// forCatalog returns the documents as one stream that names the given catalog.
func forCatalog(documents [][]byte, catalogImage string) []byte {
	stream := bytes.Join(documents, []byte("---\n"))
	return append([]byte(header), bytes.ReplaceAll(stream, []byte(sampleCatalogImage), []byte(catalogImage))...)
}
