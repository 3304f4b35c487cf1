package gitops

import (
	"bytes"
	"os"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/yaml"
)

// pair reads a file's two objects with Flux's own types, and refuses a field or a version that they lack.
func pair(t *testing.T, file string, first, second runtime.Object) {
	t.Helper()
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(helmv2.AddToScheme, kustomizev1.AddToScheme, sourcev1.AddToScheme)
	check(t, kinds.AddToScheme(scheme))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	above, below, _ := bytes.Cut(read(t, file), []byte("\n---\n"))
	check(t, runtime.DecodeInto(decoder, above, first))
	check(t, runtime.DecodeInto(decoder, below, second))
}

func TestTheFluxExampleInstallsThisChartAndThenTheCcRuntime(t *testing.T) {
	var operator, ccRuntime kustomizev1.Kustomization
	pair(t, "deploy/gitops/flux/sync.yaml", &operator, &ccRuntime)
	if len(ccRuntime.Spec.DependsOn) != 1 || ccRuntime.Spec.DependsOn[0].Name != operator.Name || !operator.Spec.Wait || !ccRuntime.Spec.Wait {
		t.Error("the CcRuntime does not wait for the operator, or Flux does not wait for the CcRuntime")
	}
	_, err := os.Stat(root + ccRuntime.Spec.Path + "/ccruntime.yaml")
	check(t, err)

	var source sourcev1.OCIRepository
	var release helmv2.HelmRelease
	pair(t, operator.Spec.Path+"/release.yaml", &source, &release)
	var chart struct{ Version string }
	check(t, yaml.Unmarshal(read(t, "deploy/helm/ccruntime/Chart.yaml"), &chart))
	if release.Spec.ChartRef.Name != source.Name || source.Spec.Reference.Tag != chart.Version {
		t.Errorf("the release does not install version %s of the chart", chart.Version)
	}
}
