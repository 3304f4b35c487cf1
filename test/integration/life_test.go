package integration

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// Each method and kind of pool needs rights and watches of its own, so each has one whole life here.
// The sequence tests have the other stories.

func (s *scene) breakShims(image string) {
	for _, machine := range s.Fleet.Machines() {
		machine.Model().BreakShim(image, "")
	}
}

// reachedBy lists the machines that have ever had a revision.
func (s *scene) reachedBy(revision string) []string {
	return slices.DeleteFunc(s.everyNode(), func(name string) bool { return !slices.Contains(s.machine(name).Revisions(), revision) })
}

// awaitRolledBack waits until every node offers the class from the good revision, and returns the one that failed on worker-0.
func (s *scene) awaitRolledBack(good string) (failed string) {
	s.Helper()
	s.await(func() error {
		behind := slices.DeleteFunc(s.everyNode(), func(name string) bool { return s.machine(name).Host.Revision() == good })
		return sameSet("nodes without the good revision", behind, nil)
	})
	s.awaitMCO()
	s.awaitSchedulable(qemu, s.everyNode()...)
	s.awaitStalled(v1beta1.ReasonRolledBack, "worker-0", nodehost.ShimFailure, v1beta1.AnnotationRetry)
	s.rest()
	history := s.runtime().Status.History
	i := slices.IndexFunc(history, func(revision v1beta1.RevisionStatus) bool { return revision.Outcome == v1beta1.OutcomeFailed })
	if i < 0 || history[i].Failure == nil {
		s.Fatalf("the history is %s", s.toJSON(history))
	}
	s.expect(history[i].Payload == payloadV2 && history[i].Failure.Node == "worker-0" && history[i].Failure.Reason == v1beta1.ReasonCanaryFailed,
		"the failed revision is %s", s.toJSON(history[i]))
	return history[i].Revision
}

// awaitOurPoolPaused also waits for the MCO to have seen the pause.
func (s *scene) awaitOurPoolPaused() {
	s.Helper()
	s.await(func() error {
		pool := s.pool(ownPool)
		return unless(pool.Spec.Paused && pool.Status.ObservedGeneration == pool.Generation, "our pool is not paused")
	})
}

func (s *scene) expectRunning(name string) {
	s.Helper()
	pod := &corev1.Pod{}
	s.must(s.Client.Get(s.Context(), client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: name}, pod))
	s.expect(pod.Status.Phase == corev1.PodRunning && pod.Status.ContainerStatuses[0].RestartCount == 0, "pod %s has the status %+v", name, pod.Status)
}

// updateWithASlowReboot leaves the manager time to pause its pool, as a real reboot does.
func (s *scene) updateWithASlowReboot(update ...change) {
	s.Helper()
	defer s.holdAll(nodehost.Boot)()
	s.edit(update...)
	s.await(func() error { return unless(len(s.begun(nodehost.Boot, 2)) > 0, "no node reboots") })
	s.awaitOurPoolPaused()
}

// updateWorker0First has worker-0 pass preflight first, and the two others while its canary waits.
func (s *scene) updateWorker0First(update ...change) {
	s.Helper()
	defer s.machine("worker-0").Hold(nodehost.Sandbox)()
	releaseSecond, releaseThird := s.machine("worker-1").Hold(nodehost.Preflight), s.machine("worker-2").Hold(nodehost.Preflight)
	s.edit(update...)
	s.await(func() error {
		return unless(s.machine("worker-0").Count(nodehost.Sandbox) > 1, "worker-0 has no new canary")
	})
	s.awaitBegun(nodehost.Preflight, 3)
	releaseSecond()
	releaseThird()
	s.rest()
}

func (s *scene) healShims() {
	for _, machine := range s.Fleet.Machines() {
		machine.Model().Heal()
	}
}

// rebooting lists the nodes that a change to all of them reboots.
func (s *scene) rebooting() []string {
	if s.MCO == nil {
		return nil
	}
	return s.everyNode()
}

// installAsPlanned installs on every node.
func (s *scene) installAsPlanned(cr *v1beta1.CcRuntime) {
	s.Helper()
	s.expectPlanned(cr, s.rebooting()...)
	s.apply(cr.DeepCopy())
	s.awaitInstalled(s.everyNode()...)
	s.expectDisrupted(s.everyNode()...)
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), s.everyNode()...)
	s.expectPlanned(cr)
	s.expectNeverStalled()
}

// uninstallAsPlanned deletes the CcRuntime under a pod, which only the watch of all pods can see go.
func (s *scene) uninstallAsPlanned() {
	s.Helper()
	s.takeDisruptions()
	s.expectPlannedWith([]string{"--delete"}, kata(), s.rebooting()...)
	stop := s.runPod("in-the-way", qemu, "worker-0")
	s.deleteRuntime()
	s.awaitReason(v1beta1.ReasonPodsInUse, "default/in-the-way")
	s.rest()
	stop()
	s.awaitNoTrace()
	s.expectDisrupted(s.everyNode()...)
}

func TestAWholeLifeAtOurPaceWithARollbackThatTouchesOneNode(t *testing.T) {
	onBothCarriers(t, func() []kubelet.Node { return subset(3, 3) }, func(s *scene) {
		s.installAsPlanned(kata(selecting(chosen), atOnce("3")))
		good := s.runtime().Status.Revision
		stop := s.runPod("bystander", qemu, "worker-2")
		s.breakShims(payloadV2)

		if s.MCO != nil {
			s.updateWithASlowReboot(payload(payloadV2), untriable)
		} else {
			s.updateWorker0First(payload(payloadV2), untriable)
		}
		s.awaitStalled(v1beta1.ReasonRolledBack)
		s.awaitEvent(corev1.EventTypeWarning, v1beta1.ReasonRolledBack)
		failed := s.awaitRolledBack(good)
		s.restartManager()
		s.rest()
		s.expectSet("nodes that the failed revision reached", s.reachedBy(failed), "worker-0")
		s.expectRunning("bystander")
		if s.MCO != nil {
			s.expectReboots("worker-0", "worker-0")
		} else {
			// A new payload with the same classes leaves the runtime running.
			s.expectNoDisruption()
		}
		out, _ := s.Ccruntime(s.Context(), "", "status", runtimeName) // It may exit with 1, since the CcRuntime is Stalled.
		s.must(mentions("ccruntime status", out, failed, nodehost.ShimFailure))

		stop()
		s.healShims()
		s.edit(annotated(v1beta1.AnnotationRetry, "1"))
		s.awaitInstalled(s.everyNode()...)
		s.expectSet("nodes that the retry reached", s.reachedBy(failed), s.everyNode()...)

		s.uninstallAsPlanned()
	})
}

func TestAWholeLifeInASharedPoolWhichTheEarlierMachineConfigStops(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(3)...)
	s.installAsPlanned(kata())
	good, before := s.runtime().Status.Revision, s.pool(mco.Worker)
	s.runPod("bystander", qemu, "worker-2")
	s.breakShims(payloadV2)

	// The second node's reboot takes longer than the first node's canary, as a real one does.
	endCanary, endBoot := s.machine("worker-0").Hold(nodehost.Sandbox), s.machine("worker-1").Hold(nodehost.Boot)
	s.edit(payload(payloadV2), untriable)
	s.await(func() error {
		return unless(s.machine("worker-1").Count(nodehost.Boot) == 2, "worker-1 does not reboot")
	})
	endCanary()
	s.await(func() error {
		pool := s.pool(mco.Worker)
		isBack := pool.Spec.Configuration.Name == before.Spec.Configuration.Name && pool.Status.ObservedGeneration == pool.Generation
		return unless(isBack, "the pool's target is %s", pool.Spec.Configuration.Name)
	})
	endBoot()

	failed := s.awaitRolledBack(good)
	s.expectSet("nodes that the failed revision reached", s.reachedBy(failed), "worker-0", "worker-1")
	s.expectReboots("worker-0", "worker-0", "worker-1", "worker-1")
	s.expectRunning("bystander")
	requests, _ := s.requestsSince(s.opening)
	s.expectSet("writes to the shared pool", writesTo(requests, "machineconfigpools", ""))

	s.edit(payload(payloadV1), func(cr *v1beta1.CcRuntime) { cr.Spec.SELinux.FileContexts = nil })
	s.awaitInstalled(s.everyNode()...)
	s.expectNoDisruption()

	s.expectPlanned(kata(classes(qemu, clh)), s.everyNode()...)
	s.edit(classes(qemu, clh))
	s.awaitInstalled(s.everyNode()...)
	s.expectReboots(s.everyNode()...)

	s.uninstallAsPlanned()
}

func customPayload(cr *v1beta1.CcRuntime) {
	classes("enclave-cc")(cr)
	cr.Spec.RuntimeName = v1beta1.RuntimeEnclaveCC
	config := &cr.Spec.Config
	config.PayloadImage = "registry.example/enclave-cc:1"
	config.InstallCmd, config.UninstallCmd, config.CleanupCmd = []string{"/deploy", "install"}, []string{"/deploy", "cleanup"}, []string{"/deploy", "reset"}
	config.PreInstall.Image, config.PostUninstall.Image = "registry.example/prepare:1", "registry.example/prepare:1"
}

func TestAWholeLifeOfACustomPayload(t *testing.T) {
	s := onKubernetes(t, subset(1, 2)...)
	s.install(kata(customPayload, selecting(chosen)), "worker-0")
	s.expectRepair("the payload's binding", func() { s.delete(&rbacv1.ClusterRoleBinding{}, cluster.PayloadBinding) }, func() string {
		return fmt.Sprint(s.exists(&rbacv1.ClusterRoleBinding{}, cluster.PayloadBinding))
	})

	const next = "registry.example/enclave-cc:2"
	s.edit(payload(next))
	s.await(func() error {
		return unless(slices.ContainsFunc(list(s, &corev1.PodList{}).Items, func(pod corev1.Pod) bool {
			return pod.Spec.Containers[0].Image == next && pod.Status.Phase == corev1.PodRunning
		}), "no pod runs %s", next)
	})
	s.awaitInstalled("worker-0")

	s.uninstall()
	s.expectJournal("worker-0", nodehost.PreInstall, nodehost.Install, nodehost.Cleanup, nodehost.Reset, nodehost.PostUninstall)
	s.expectJournal("worker-1")
}
