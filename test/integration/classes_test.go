package integration

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
)

// serveFeatureRules adds the API of Node Feature Discovery's rules, with no schema, until the test ends.
func (s *scene) serveFeatureRules(group string, scope apiextensionsv1.ResourceScope) (resource string) {
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "nodefeaturerules." + group, Annotations: map[string]string{"api-approved.kubernetes.io": "unapproved"}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: scope, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "nodefeaturerules", Kind: "NodeFeatureRule"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1alpha1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
	s.create(crd)
	s.kubectl("", "wait", "--for=condition=Established", "crd/"+crd.Name)
	return crd.Name
}

func TestTheFeatureRuleIsKeptWhereNodeFeatureDiscoveryIs(t *testing.T) {
	t.Parallel()
	const tdxLabel = "intel.feature.node.kubernetes.io/tdx"
	for group, nfd := range map[string]struct {
		scope apiextensionsv1.ResourceScope
		// comesLate has it installed after the CcRuntime. The manager takes up to half a minute to notice.
		comesLate bool
	}{
		"nfd.k8s-sigs.io":  {apiextensionsv1.ClusterScoped, true},
		"nfd.openshift.io": {apiextensionsv1.NamespaceScoped, false},
	} {
		t.Run(group, func(t *testing.T) {
			s := onKubernetes(t, withTEE(cluster.Node("worker-0"), "tdx"))
			s.create(kata(selecting(tdxLabel+"=true"), classes("kata-qemu-tdx")))
			if nfd.comesLate {
				s.startManager()
				s.awaitStalled(v1beta1.ReasonNoMatchingNodes)
			}
			resource := s.serveFeatureRules(group, nfd.scope)
			defer s.kubectl("", "delete", "crd", resource)
			if !nfd.comesLate {
				s.startManager()
			}
			rules := func() string {
				return s.kubectl("", "get", "--raw", "/apis/"+group+"/v1alpha1/nodefeaturerules")
			}
			s.await(func() error { return mentions("the rules", rules(), "ccruntime-kata", tdxLabel, "tdx.intel.com/keys") })
			s.label("worker-0", tdxLabel+"=true")
			s.awaitSchedulable("kata-qemu-tdx", "worker-0")

			s.edit(classes(qemu))
			s.await(func() error {
				return unless(!strings.Contains(rules(), "tdx.intel.com/keys"), "the keys are still counted")
			})
			s.awaitInstalled("worker-0")
			s.uninstall()
			s.expect(!strings.Contains(rules(), "ccruntime-kata"), "the rule is left: %s", rules())
		})
	}
}
