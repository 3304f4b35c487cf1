// Package olm checks the generated bundle with OLM's own types and validators.
// It is a module of its own to keep them out of the product's dependencies.
package olm

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/operator-framework/api/pkg/manifests"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/api/pkg/validation"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const bundleDir = "../../bundle"

func load(t *testing.T) *manifests.Bundle {
	t.Helper()
	bundle, err := manifests.GetBundleFromDir(bundleDir)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

// findings are the errors and the warnings of the default, OperatorHub and good-practice validators.
func findings(bundle *manifests.Bundle) []string {
	validators := slices.Concat(validation.DefaultBundleValidators).WithValidators(
		validation.OperatorHubV2Validator, validation.StandardCapabilitiesValidator, validation.StandardCategoriesValidator,
		validation.GoodPracticesValidator, validation.AlphaDeprecatedAPIsValidator, validation.ObjectValidator)
	var found []string
	for _, result := range validators.Validate(bundle.ObjectsToValidate()...) {
		for _, finding := range slices.Concat(result.Errors, result.Warnings) {
			found = append(found, finding.Error())
		}
	}
	return found
}

// documents decodes a YAML stream strictly, one document into each target.
func documents(t *testing.T, file string, targets ...any) {
	t.Helper()
	data, err := os.ReadFile(bundleDir + "/" + file)
	if err != nil {
		t.Fatal(err)
	}
	parts := strings.Split(string(data), "\n---\n")
	if len(parts) != len(targets) {
		t.Fatalf("%s has %d documents, want %d", file, len(parts), len(targets))
	}
	for i, part := range parts {
		if err := yaml.UnmarshalStrict([]byte(part+"\n"), targets[i]); err != nil {
			t.Fatalf("%s, document %d: %v", file, i+1, err)
		}
	}
}

func TestBundlePassesTheValidatorsWithNoWarning(t *testing.T) {
	for _, finding := range findings(load(t)) {
		t.Error(finding)
	}
}

func TestEachFamilyOfValidatorsIsApplied(t *testing.T) {
	for name, damage := range map[string]func(*v1alpha1.ClusterServiceVersion){
		"default":     func(csv *v1alpha1.ClusterServiceVersion) { csv.Spec.InstallModes = nil },
		"OperatorHub": func(csv *v1alpha1.ClusterServiceVersion) { csv.Spec.Icon[0].MediaType = "text/plain" },
		"good practices": func(csv *v1alpha1.ClusterServiceVersion) {
			csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template.Spec.Containers[0].Resources.Requests = nil
		},
	} {
		bundle := load(t)
		damage(bundle.CSV)
		if len(findings(bundle)) == 0 {
			t.Errorf("the %s validators missed a damaged CSV", name)
		}
	}
}

func TestCSVHasOnlyFieldsThatOLMKnows(t *testing.T) {
	documents(t, "manifests/ccruntime.clusterserviceversion.yaml", &v1alpha1.ClusterServiceVersion{})
}

func TestDescriptorsNameRealFields(t *testing.T) {
	bundle := load(t)
	owned := bundle.CSV.Spec.CustomResourceDefinitions.Owned[0]
	if len(owned.SpecDescriptors) == 0 || len(owned.StatusDescriptors) == 0 {
		t.Fatal("the CSV lacks spec or status descriptors")
	}
	var paths []string
	for _, descriptor := range owned.SpecDescriptors {
		paths = append(paths, "spec."+descriptor.Path)
	}
	for _, descriptor := range owned.StatusDescriptors {
		paths = append(paths, "status."+descriptor.Path)
	}
	for _, path := range paths {
		if !hasField(*bundle.V1CRDs[0].Spec.Versions[0].Schema.OpenAPIV3Schema, path) {
			t.Errorf("the CRD has no field %s", path)
		}
	}
}

func hasField(schema apiextensionsv1.JSONSchemaProps, path string) bool {
	name, rest, nested := strings.Cut(path, ".")
	field, found := schema.Properties[name]
	return found && (!nested || hasField(field, rest))
}

func TestEveryImageIsARelatedImage(t *testing.T) {
	csv := load(t).CSV
	container := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template.Spec.Containers[0]
	images := []string{container.Image}
	for _, variable := range container.Env {
		if strings.HasPrefix(variable.Name, "RELATED_IMAGE_") {
			images = append(images, variable.Value)
		}
	}
	if len(images) < 2 {
		t.Error("the manager is not told the installer's image")
	}
	for _, image := range images {
		if !slices.ContainsFunc(csv.Spec.RelatedImages, func(related v1alpha1.RelatedImage) bool { return related.Image == image }) {
			t.Errorf("%s is not in relatedImages, so a mirror would lack it", image)
		}
	}
}

func TestSubscriptionResolvesThroughTheCatalogToTheBundle(t *testing.T) {
	var (
		namespace    corev1.Namespace
		quota        corev1.ResourceQuota
		source       v1alpha1.CatalogSource
		group        operatorsv1.OperatorGroup
		subscription v1alpha1.Subscription
	)
	documents(t, "subscribe.yaml", &namespace, &quota, &source, &group, &subscription)
	type blob struct {
		Schema, Name, Package, DefaultChannel, Image string
		Icon                                         v1alpha1.Icon
		Entries                                      []struct{ Name, SkipRange string }
		RelatedImages                                []v1alpha1.RelatedImage
		Properties                                   []struct {
			Type  string
			Value json.RawMessage
		}
	}
	var pkg, channel, entry blob
	documents(t, "catalog/ccruntime/catalog.yaml", &pkg, &channel, &entry)
	bundle := load(t)

	checkSameNames(t, map[string][]string{
		"namespace": {namespace.Name, quota.Namespace, source.Namespace, group.Namespace, subscription.Namespace, subscription.Spec.CatalogSourceNamespace,
			strings.Join(group.Spec.TargetNamespaces, ","), bundle.CSV.Annotations["operatorframework.io/suggested-namespace"]},
		"source":  {source.Name, subscription.Spec.CatalogSource},
		"package": {pkg.Name, channel.Package, entry.Package, subscription.Spec.Package, bundle.Package},
		"channel": {pkg.DefaultChannel, channel.Name, subscription.Spec.Channel, bundle.DefaultChannel},
		"bundle":  {channel.Entries[0].Name, entry.Name, bundle.CSV.Name},
	})
	modes, err := v1alpha1.NewInstallModeSet(bundle.CSV.Spec.InstallModes)
	if err != nil {
		t.Fatal(err)
	}
	if err := modes.Supports(group.Namespace, group.Spec.TargetNamespaces); err != nil {
		t.Errorf("the CSV does not support the OperatorGroup: %v", err)
	}
}

// On an upgrade, classic OLM makes the new release an owner of only the accounts that its permissions name.
// Kubernetes deletes any other account together with the old release.
func TestAnUpgradeKeepsTheAccountsOfTheReleasedBundle(t *testing.T) {
	var named []string
	for _, permission := range load(t).CSV.Spec.InstallStrategy.StrategySpec.ClusterPermissions {
		named = append(named, permission.ServiceAccountName)
		if permission.Rules == nil {
			t.Errorf("%s has no list of rules, which OLM's schema requires", permission.ServiceAccountName)
		}
	}
	for _, account := range []string{"ccruntime-manager", "ccruntime-node", "ccruntime-payload"} {
		if !slices.Contains(named, account) {
			t.Errorf("the permissions do not name %s", account)
		}
	}
}

// The objects of OLM v1 have no Go types outside its controller's module.
func TestTheExtensionResolvesThroughItsCatalogToTheBundle(t *testing.T) {
	var (
		namespace corev1.Namespace
		installer corev1.ServiceAccount
		catalog   struct {
			metav1.TypeMeta
			Metadata metav1.ObjectMeta
			Spec     json.RawMessage
		}
		extension struct {
			metav1.TypeMeta
			Metadata metav1.ObjectMeta
			Spec     struct {
				Namespace      string
				ServiceAccount struct{ Name string }
				Source         struct {
					SourceType string
					Catalog    struct {
						PackageName string
						Channels    []string
						Selector    metav1.LabelSelector
					}
				}
			}
		}
	)
	documents(t, "extension.yaml", &namespace, &corev1.ResourceQuota{}, &installer,
		&rbacv1.ClusterRoleBinding{}, &rbacv1.RoleBinding{}, &rbacv1.ClusterRole{}, &rbacv1.Role{}, &catalog, &extension)
	bundle, source := load(t), extension.Spec.Source.Catalog
	checkSameNames(t, map[string][]string{
		"namespace": {namespace.Name, installer.Namespace, extension.Spec.Namespace},
		"installer": {installer.Name, extension.Spec.ServiceAccount.Name},
		"catalog":   {catalog.Metadata.Name, source.Selector.MatchLabels["olm.operatorframework.io/metadata.name"]},
		"package":   {source.PackageName, bundle.Package},
		"channel":   {strings.Join(source.Channels, ","), bundle.DefaultChannel},
	})
	if !slices.Contains(bundle.CSV.Spec.InstallModes, v1alpha1.InstallMode{Type: v1alpha1.InstallModeTypeAllNamespaces, Supported: true}) {
		t.Error("OLM v1 refuses a bundle that lacks the AllNamespaces mode")
	}
	if bundle.V1CRDs[0].Annotations["helm.sh/resource-policy"] != "keep" {
		t.Error("deleting the extension would delete the CRD, and so every CcRuntime")
	}
}

func checkSameNames(t *testing.T, namesOf map[string][]string) {
	t.Helper()
	for what, names := range namesOf {
		if len(slices.Compact(slices.Clone(names))) != 1 || names[0] == "" {
			t.Errorf("the %s goes by several names: %q", what, names)
		}
	}
}
