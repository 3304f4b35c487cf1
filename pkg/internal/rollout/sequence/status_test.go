package sequence

import (
	"slices"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

func TestClassesScheduleOnlyWhereTheirHardwareIs(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.cluster(t)
		s.addNode("intel", asWorker)
		s.world.Host("intel").Model.TEEs = []string{"tdx"}
		s.addNode("plain", asWorker)
		s.addNode("arm", asWorker, onArch("arm64"))
		s.install(classes(qemu, tdx, snp), atOnce("3"))
		s.awaitInstalled("arm", "intel", "plain")
		s.expectSchedulable(qemu, "arm", "intel", "plain")
		s.expectSchedulable(tdx, "intel")
		s.expectSchedulable(snp)

		status := s.runtime("kata").Status
		readyNodes := map[string]int{qemu: 3, tdx: 1, snp: 0}
		s.must(unless(len(status.Classes) == len(readyNodes), "the classes are %v", status.Classes))
		for _, class := range status.Classes {
			s.must(unless(class.Ready == readyNodes[class.Name] && class.Unavailable == 3-class.Ready, "wrong counts in %+v", class))
			s.must(unless((class.Message != "") == (class.Unavailable > 0), "wrong message in %+v", class))
		}
		for _, feature := range []v1beta1.FeatureStatus{{Name: "tdx", Supported: 1, Unsupported: 2}, {Name: "user-namespaces", Unknown: 3}} {
			s.must(unless(slices.Contains(status.Features, feature), "%+v is not among %+v", feature, status.Features))
		}
		for feature, want := range map[string]string{"kvm": "true", "tdx": "false", "user-namespaces": ""} {
			got, isSet := s.node("plain").Labels[v1beta1.LabelPrefixFeature+feature]
			s.must(unless(got == want && isSet == (want != ""), "the label of %s is %q, want %q", feature, got, want))
		}
	})
}

func TestWarningsReachTheStatus(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "")
	s.install(func(cr *v1beta1.CcRuntime) { cr.Spec.Config.OSNativeRepo = "https://repo.example" })
	s.expectWarning("osNativeRepo")
}
