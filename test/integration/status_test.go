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
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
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
		machine.Model().Fail(nodehost.Preflight, "NoSpace", "the disk is full")
		machine.Model().Fail(nodehost.Apply, "NoSpace", "the disk is full")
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
