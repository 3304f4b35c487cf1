package integration

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
)

func TestKubectlAloneInstallsWaitsAndExplains(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(2)...)
	s.startManager()
	s.kubectl(s.toJSON(kata(classes(qemu, clh))), "apply", "-f", "-")
	s.kubectl("", "wait", "--for=condition=Ready", "ccruntime/"+runtimeName, "--timeout="+patience.String())
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0", "worker-1")
	s.expectSet("nodes for "+clh, s.schedulable(clh), "worker-0", "worker-1")
	// The canaries' own classes go just after the last verdict is on its node.
	s.await(func() error {
		return sameSet("RuntimeClasses", s.namesOf(&nodev1.RuntimeClassList{}, ""), []string{clh, qemu})
	})

	row := strings.Fields(s.kubectl("", "get", "ccr", "--no-headers"))
	s.expect(slices.Equal(row[:6], []string{runtimeName, "True", "Installed", "2", "2", "MachineConfig"}), "the row is %v", row)
	status := s.runtime().Status
	s.expect(status.RuntimeClass == clh+","+qemu && status.RuntimeName == v1beta1.RuntimeKata, "the archived fields are %q and %q", status.RuntimeClass, status.RuntimeName)
	s.awaitEvent(corev1.EventTypeNormal, v1beta1.ReasonInstalled)

	s.kubectl("", "delete", "ccruntime", runtimeName, "--timeout="+patience.String())
	s.awaitNoTrace()
}

func TestClassesScheduleOnlyWhereTheirHardwareIs(t *testing.T) {
	nodes := func() []kubelet.Node {
		return []kubelet.Node{withTEE(node("intel", "worker"), "tdx"), node("plain", "worker"), onArch("arm64", node("arm", "worker"))}
	}
	onBothCarriers(t, nodes, func(s *scene) {
		const snp = "kata-qemu-snp"
		s.install(kata(classes(qemu, tdx, snp), atOnce("3")), "arm", "intel", "plain")
		s.expectSet("nodes for "+qemu, s.schedulable(qemu), "arm", "intel", "plain")
		s.expectSet("nodes for "+tdx, s.schedulable(tdx), "intel")
		s.expectSet("nodes for "+snp, s.schedulable(snp))

		status := s.runtime().Status
		ready := map[string]int{qemu: 3, tdx: 1, snp: 0}
		s.expect(len(status.Classes) == len(ready), "the classes are %v", status.Classes)
		for _, class := range status.Classes {
			s.expect(class.Ready == ready[class.Name] && class.Unavailable == 3-class.Ready && (class.Message == "") == (class.Name == qemu), "class %+v", class)
		}
		s.expect(slices.Contains(status.Features, v1beta1.FeatureStatus{Name: "tdx", Supported: 1, Unsupported: 2}) &&
			slices.Contains(status.Features, v1beta1.FeatureStatus{Name: "user-namespaces", Unknown: 3}), "the features are %+v", status.Features)
		labels := s.node("plain").Labels
		_, guessed := labels[v1beta1.LabelPrefixFeature+"user-namespaces"]
		s.expect(labels[v1beta1.LabelPrefixFeature+"kvm"] == "true" && labels[v1beta1.LabelPrefixFeature+"tdx"] == "false" && !guessed, "the labels are %v", labels)
	})
}

func TestRuntimeClassesCarryOverheadSchedulingAndTheAlias(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.install(kata(classes(qemu, clh), atOnce("2")), "worker-0", "worker-1")
	overhead := func(class string) string {
		fixed := get(s, &nodev1.RuntimeClass{}, class).Overhead.PodFixed
		return fixed.Cpu().String() + " " + fixed.Memory().String()
	}
	s.expect(overhead(qemu) == "250m 320Mi" && overhead(clh) == "250m 130Mi", "the overheads are %s and %s", overhead(qemu), overhead(clh))

	tolerations := []corev1.Toleration{{Key: "sandboxed", Operator: corev1.TolerationOpExists}}
	aliasing := func(class string) change {
		return func(cr *v1beta1.CcRuntime) { cr.Spec.Config.DefaultRuntimeClassName = class }
	}
	s.edit(aliasing(qemu), func(cr *v1beta1.CcRuntime) {
		class := &cr.Spec.Config.RuntimeClasses[0]
		class.Overhead = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("3Gi")}
		class.NodeSelector, class.Tolerations = map[string]string{"kata": "yes"}, tolerations
	})
	s.awaitInstalled("worker-0", "worker-1")
	for _, name := range []string{qemu, "kata"} {
		s.awaitSchedulable(name, "worker-0")
		class := get(s, &nodev1.RuntimeClass{}, name)
		s.expect(class.Handler == qemu && overhead(name) == "250m 3Gi" && cmp.Equal(class.Scheduling.Tolerations, tolerations), "class %s is %v", name, class)
	}

	// A RuntimeClass's handler cannot be edited.
	s.edit(aliasing(clh))
	s.awaitSchedulable("kata", "worker-0", "worker-1")
	s.expect(get(s, &nodev1.RuntimeClass{}, "kata").Handler == clh, "the alias kept its handler")
	s.expectNoDisruption()
}

func TestWarningsReachTheStatus(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.install(kata(func(cr *v1beta1.CcRuntime) { cr.Spec.Config.OSNativeRepo = "https://repo.example" }), "worker-0")
	s.must(mentions("the warnings", strings.Join(s.runtime().Status.Warnings, "\n"), "osNativeRepo"))
}

func TestNothingIsWrittenAtRest(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(2, 3) }, func(s *scene) {
		s.install(kata(selecting(chosen), atOnce("2")), "worker-0", "worker-1")
		s.expectNoWritesAfter(func() {
			for _, machine := range s.Fleet.Machines() {
				s.must(machine.Heartbeat(s.Context()))
				s.label(machine.Name, "unrelated="+rand.Text())
			}
			s.restartManager()
			s.edit(annotated("example.com/note", rand.Text()))
		})
		s.expectNoDisruption()
	})
}

func TestNothingIsWrittenWhileANodeKeepsFailingTheSameWay(t *testing.T) {
	onBothCarriers(t, workers(1), func(s *scene) {
		machine := s.machine("worker-0")
		machine.Model().Fail(kubelet.Preflight, "NoSpace", "the disk is full")
		machine.Model().Fail(kubelet.Apply, "NoSpace", "the disk is full")
		s.apply(kata())
		s.awaitFailed("worker-0", "the disk is full")
		s.expectNoWritesAfter(func() {
			runs := len(machine.Journal())
			s.await(func() error { return unless(len(machine.Journal()) > runs, "the installer has not been rerun") })
		})
	})
}

func TestALongDottedNameFitsEveryObject(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	name := strings.Repeat("confidential.", 15) + "example"
	s.apply(kata(named(name), selecting(chosen)))
	s.awaitReasonOf(name, v1beta1.ConditionReady, v1beta1.ReasonInstalled)
	s.delete(&v1beta1.CcRuntime{}, name)
	s.awaitGone(name)
	s.awaitNoTrace()
}
