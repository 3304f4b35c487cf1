package sequence

import (
	"fmt"
	"slices"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/render"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const reasonWriteRefused = "WriteRefused"

// handedOver returns a cluster in which exported files have installed team a, and are now labelled as kata's.
func handedOver(t *testing.T) *scene {
	s, cr := onOpenShift(t, ownPool.teams...), newRuntime("kata", ownPool.spec...)
	exported, err := render.Render(cr, render.Options{InstallerImage: installerV1})
	s.must(err)
	s.invariants.recentSpecs = append(s.invariants.recentSpecs, cr)
	s.admin("apply the exported files, with the owner label", func() {
		for i, object := range []client.Object{&mcfgv1.MachineConfig{}, &mcfgv1.MachineConfigPool{}, &nodev1.RuntimeClass{}} {
			s.must(yaml.Unmarshal(exported.Files[i].Data, object))
			object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{v1beta1.LabelOwner: "kata"}))
			s.must(s.world.Create(object))
		}
	})
	s.settle()
	s.expectCounts(memory.Reboot, 1, 1)
	return s
}

func TestAHandoverUnderSuspendRebootsNothing(t *testing.T) {
	t.Parallel()
	s := handedOver(t)
	s.create("kata", forTeam("a"), suspended(true))
	s.settle()
	s.edit("kata", "resume", suspended(false))
	s.converge()
	s.expectCounts(memory.Reboot, 1, 1)
}

func TestAHandoverRebootsNothingWhenTheMCOMovesBetweenAnyTwoWrites(t *testing.T) {
	t.Parallel()
	s := handedOver(t)
	s.manual = true
	s.create("kata", forTeam("a"))
	for busy, passes := true, 0; busy && passes < mostPasses; passes++ {
		s.log.begin("a pass for kata stops after one step")
		busy = s.pass("kata", afterFirstStep)
		s.playAll()
	}
	s.converge()
	s.expectCounts(memory.Reboot, 1, 1)
}

func TestSuspendPausesOurPoolWhateverElseIsWrong(t *testing.T) {
	t.Parallel()
	for reason, mistake := range map[string]change{
		v1beta1.ReasonInvalidSpec:  func(cr *v1beta1.CcRuntime) { cr.Spec.Config.DefaultRuntimeClassName = "kata-absent" },
		v1beta1.ReasonConflict:     classes(qemu, clh, "kata-fc"),
		v1beta1.ReasonPoolNotFound: func(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.Pool = "absent" },
	} {
		t.Run(reason, func(t *testing.T) {
			s := ownPool.installed(t)
			s.must(s.world.Create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "kata-fc"}, Handler: "kata-fc"}))
			s.edit("kata", "upgrade", ownPool.upgrade...)
			s.playUntil("worker-0", ownPool.begins)
			s.edit("kata", "a mistake", mistake)
			s.must(s.checkStalled("kata", reason))
			s.edit("kata", "suspend", suspended(true))
			s.settle()
			s.expectCounts(memory.Reboot, 1, 0)
		})
	}
}

func TestEveryNodeOfAFailedCustomPayloadIsCleanedUp(t *testing.T) {
	t.Parallel()
	// The status lists at most 40 failed nodes.
	const workers = 42
	s := onKubernetes(t, slices.Repeat([]string{"a"}, workers)...)
	s.manual = true
	for i := range workers {
		s.world.Host(fmt.Sprint("worker-", i)).Crashes = map[nodehost.Step]string{nodehost.Install: "no space left on device"}
	}
	s.create("kata", customPayload, forTeam("a"))
	// The pods are tried again and again, so the cluster never comes to rest.
	for round := 0; s.runtime("kata").Status.InstallationStatus.Failed.FailedNodesCount < workers; round++ {
		s.must(unless(round < 20, "the payload has not failed on every node"))
		s.rest()
		played := 0
		s.playMoves(func(string) bool { played++; return played == 2*workers })
	}
	s.join("spare", "b")
	s.edit("kata", "select team b", forTeam("b"))
	s.rest()
	s.converge()
}

func (s *scene) refuse(what string, matches func(client.Object) bool) {
	s.admin("a policy refuses writes to "+what, func() {
		s.world.Policy = func(write memory.Write) error {
			return unless(!matches(write.Object()), "denied by a policy")
		}
	})
}

// expectLastingRefusal checks the status, and that the work ends once the policy is gone.
func (s *scene) expectLastingRefusal() {
	s.Helper()
	s.wait(10 * time.Second)
	s.expectStalled("kata", reasonWriteRefused)
	s.admin("remove the policy", func() { s.world.Policy = nil })
	s.converge()
}

func TestAPolicyThatProtectsOneNodeStopsNoOther(t *testing.T) {
	t.Parallel()
	for _, m := range []method{daemonSet, ownPool, custom} {
		t.Run(m.name, func(t *testing.T) {
			s := m.cluster(t, m.teams...)
			s.refuse("worker-0", func(object client.Object) bool { return object.GetName() == "worker-0" })
			s.create("kata", m.spec...)
			s.await(func() error {
				return unless(s.canSchedule(m.class, memory.Find[*corev1.Node](s.world, "worker-1")), "worker-1 takes no pods of %s", m.class)
			})
			s.wait(10 * time.Second)
			s.expectStatus(stalled, reasonWriteRefused, "worker-0", "denied by a policy")
			s.expectCounts(m.disruption, 0, 1)
			s.expectLastingRefusal()
			s.expectDisrupted(m.disruption, bothWorkers...)
		})
	}
}

func TestADeletedMachineConfigIsRestoredWhileConfigMapsAreRefused(t *testing.T) {
	t.Parallel()
	s := workerRole.installed(t)
	s.refuse("ConfigMaps", func(object client.Object) bool { return memory.KindOf(object) == "ConfigMap" })
	// This gives the manager a reason to write its ConfigMaps.
	s.admin("remove a label from our ConfigMaps", func() {
		for _, configMap := range memory.All[*corev1.ConfigMap](s.world) {
			memory.Edit(s.world, configMap.Name, func(edited *corev1.ConfigMap) { delete(edited.Labels, names.ManagedByLabel) })
		}
	})
	s.delete(memory.Find[*mcfgv1.MachineConfig](s.world, names.MachineConfig(names.Worker)))
	s.settle()
	s.expectCounts(memory.Reboot)
	s.expectLastingRefusal()
	s.expectCounts(memory.Reboot)
}
