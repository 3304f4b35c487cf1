package integration

import (
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

// ourState is all that a repair must bring back.
func (s *scene) ourState() string {
	config, pool, class := &mcfgv1.MachineConfig{}, &mcfgv1.MachineConfigPool{}, &nodev1.RuntimeClass{}
	if !s.exists(config, ownConfig) || !s.exists(pool, ownPool) || !s.exists(class, qemu) {
		return "incomplete"
	}
	labels := s.node("worker-0").Labels
	delete(labels, v1beta1.LabelTask)
	return s.toJSON([]any{config.Labels, config.Spec, pool.Spec.NodeSelector, pool.Spec.MachineConfigSelector, class.Overhead, class.Scheduling, labels})
}

func TestWhatSomeoneEditsOrDeletesIsRepairedBeforeItCostsAReboot(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.install(kata(selecting(chosen)), "worker-0")
	want := s.ourState()
	// The real MCO waits 5 s before it renders.
	release := s.MCO.HoldRendering()
	for name, damage := range map[string]func(){
		"MachineConfig deleted": func() { s.delete(&mcfgv1.MachineConfig{}, ownConfig) },
		"kernel arguments":      func() { s.patch(&mcfgv1.MachineConfig{}, ownConfig, `{"spec":{"kernelArguments":["nosmt"]}}`) },
		"files":                 func() { s.patch(&mcfgv1.MachineConfig{}, ownConfig, `{"spec":{"config":{"storage":null}}}`) },
		"role": func() {
			s.patch(&mcfgv1.MachineConfig{}, ownConfig, `{"metadata":{"labels":{%q:"worker"}}}`, mco.RoleLabel)
		},
		"pool's configs": func() {
			s.patch(&mcfgv1.MachineConfigPool{}, ownPool, `{"spec":{"machineConfigSelector":{"matchLabels":{"a":"b"}}}}`)
		},
		"class deleted": func() { s.delete(&nodev1.RuntimeClass{}, qemu) },
		"class edited":  func() { s.patch(&nodev1.RuntimeClass{}, qemu, `{"scheduling":null,"overhead":null}`) },
		"class label":   func() { s.label("worker-0", v1beta1.LabelPrefixClass+qemu+"-") },
		"done label":    func() { s.label("worker-0", doneLabel+"-") },
		"feature label": func() { s.label("worker-0", v1beta1.LabelPrefixFeature+"tdx=true") },
		"owner label":   func() { s.label("worker-0", v1beta1.LabelOwner+"-") },
		"report deleted": func() {
			s.patch(&corev1.Node{}, "worker-0", `{"metadata":{"annotations":{%q:null}}}`, v1beta1.AnnotationReport)
		},
		"report garbled": func() {
			s.patch(&corev1.Node{}, "worker-0", `{"metadata":{"annotations":{%q:"{"}}}`, v1beta1.AnnotationReport)
		},
	} {
		damage()
		s.await(func() error { return unless(s.ourState() == want, "not repaired: %s", name) })
	}
	release()
	s.awaitInstalled("worker-0")
	s.expectNoDisruption()
}

func TestOurPoolAndItsMembershipAreRestored(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*scene){
		"pool deleted": func(s *scene) { s.delete(&mcfgv1.MachineConfigPool{}, ownPool) },
		"role removed": func(s *scene) { s.label("worker-0", mco.NodeRole+ownPool+"-") },
		"selector edit": func(s *scene) {
			s.patch(&mcfgv1.MachineConfigPool{}, ownPool, `{"spec":{"nodeSelector":{"matchLabels":{"a":"b"}}}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := onOpenShift(t, subset(1, 2)...)
			s.tolerate(mco.PoolDeletedEarly)
			s.install(kata(selecting(chosen)), "worker-0")
			want := s.ourState()
			// The real MCO waits 5 s before it moves a node.
			release := s.MCO.HoldNodes()
			damage(s)
			s.await(func() error { return unless(s.ourState() == want, "not repaired") })
			s.await(func() error { return unless(s.pool(ownPool).Spec.Configuration.Name != "", "the pool has no render") })
			release()
			s.awaitInstalled("worker-0")
			s.expectNoDisruption()
		})
	}
}

func TestAMachineConfigDeletedWhileTheManagerWasDownComesBack(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.tolerate(kubelet.LabelOutlived)
	s.install(kata(), "worker-0")
	s.crashManager()
	s.delete(&mcfgv1.MachineConfig{}, workerConfig)
	s.expectReboots("worker-0")

	release := s.MCO.HoldRendering()
	s.startManager()
	s.awaitSchedulable(qemu)
	release()
	s.awaitInstalled("worker-0")
	s.expectReboots("worker-0")
}

func TestDeletedDaemonSetsAndConfigMapsDoNotStopARollout(t *testing.T) {
	onBothCarriers(t, workers(2), func(s *scene) {
		release := s.holdAll(s.firstStep())
		s.apply(kata())
		s.awaitBegun(s.firstStep(), 1)
		for _, kind := range []client.Object{&corev1.ConfigMap{}, &appsv1.DaemonSet{}} {
			s.must(s.Client.DeleteAllOf(s.Context(), kind, client.InNamespace(controlplane.Namespace)))
		}
		release()
		s.awaitInstalled("worker-0", "worker-1")
		s.expectDisrupted("worker-0", "worker-1")
	})
}

// firstStep is what the carrier first does on a node.
func (s *scene) firstStep() kubelet.Step {
	if s.MCO != nil {
		return kubelet.Preflight
	}
	return kubelet.Apply
}

func TestALabelThatSomeoneForgesIsTakenAway(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.tolerate(kubelet.LabelUnverified)
	s.install(kata(classes(qemu, tdx)), "worker-0")
	s.label("worker-0", v1beta1.LabelPrefixClass+tdx+"=true")
	s.awaitSchedulable(tdx)
}

func TestASuspendedRuntimeChangesNothingAndCanStillBeDeleted(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(1, 2) }, func(s *scene) {
		s.install(kata(selecting(chosen)), "worker-0")
		revision := s.machine("worker-0").Host.Revision()
		s.edit(suspended(true), payload(payloadV2))
		s.label("worker-1", chosen)
		s.awaitReason(v1beta1.ReasonSuspended, "suspend")
		s.await(func() error { return unless(s.runtime().Status.TotalNodesCount == 2, "the status is stale") })
		s.await(func() error {
			return unless(s.machine("worker-1").Count(kubelet.Preflight) > 0, "worker-1 has had no preflight")
		})
		s.expectNoDisruption()
		s.expect(s.machine("worker-0").Host.Revision() == revision, "worker-0 was changed")
		s.expectJournal("worker-1", kubelet.Preflight)
		s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0")

		s.edit(suspended(false))
		s.awaitInstalled("worker-0", "worker-1")
		if s.MCO != nil {
			s.expectDisrupted("worker-0", "worker-1")
		} else {
			// A new payload with the same classes leaves the runtime of worker-0 running.
			s.expectDisrupted("worker-1")
		}

		s.edit(suspended(true))
		s.awaitInstalled("worker-0", "worker-1")
		s.uninstall()
		s.expectDisrupted("worker-0", "worker-1")
	})
}

func TestSuspendingInMidRolloutPausesOurPool(t *testing.T) {
	s := onOpenShift(t, subset(2, 2)...)
	release := s.holdAll(kubelet.Boot)
	s.apply(kata(selecting(chosen)))
	first := s.awaitBegun(kubelet.Boot, 1)
	s.edit(suspended(true))
	s.awaitReason(v1beta1.ReasonSuspended)
	s.awaitOurPoolPaused()
	release()
	s.rest()
	s.expectReboots(first...)
	s.edit(suspended(false))
	s.awaitInstalled("worker-0", "worker-1")
}

func TestAPauseThatTheAdminPutOnOurPoolStays(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.install(kata(selecting(chosen)), "worker-0")
	s.pause(ownPool, true)
	s.edit(payload(payloadV2))
	s.awaitStalled(v1beta1.ReasonPoolPaused, ownPool)
	s.expectNoDisruption()
	s.pause(ownPool, false)
	s.awaitInstalled("worker-0")
	s.expectReboots("worker-0")
}
