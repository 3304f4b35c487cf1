package sequence

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func loseStatus(cr *v1beta1.CcRuntime) { cr.Status = v1beta1.CcRuntimeStatus{} }

// loseMemory takes away the record and the status at once, as restoring the CcRuntime alone does.
func (s *scene) loseMemory() {
	s.Helper()
	s.admin("lose the record and the status", func() {
		s.must(s.world.Delete(s.record()))
		memory.Edit(s.world, "kata", loseStatus)
	})
}

func TestARecordLostInMidUpgradeDropsNoGuardForPods(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.onThree().installed(t)
		pod := s.runPod("app", qemu, "worker-2")
		s.edit("kata", "upgrade", m.upgrade...)
		s.playUntil("worker-0", m.begins)
		s.loseMemory()
		s.delete(s.runtime("kata"))
		s.settle()
		if m.name != workerRole.name {
			// A shared pool goes on with the upgrade, and its drain moves the pod.
			s.expectStatus(stalled, v1beta1.ReasonPodsInUse, "default/app")
			s.delete(pod)
		}
		s.deleteAll()
	})
}

func TestARecordLostInMidUpgradeStillRollsBack(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), classes(qemu, clh))
		s.playUntil("worker-0", m.begins)
		s.loseMemory()
		s.linger(time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonRolledBack, "is back")
		s.expectCounts(m.disruption, 2)
	})
}

func TestARecordLostAfterARollbackDoesNotTryTheRevisionAgain(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), classes(qemu, clh))
		s.linger(time.Minute)
		s.delete(s.record())
		s.linger(time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonRolledBack)
		s.expectCounts(m.disruption, 2)
	})
}

func TestRestoringAnOlderRecordDisruptsNothing(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		backup := s.record().Data
		s.edit("kata", "upgrade", m.upgrade...)
		restore := func() {
			s.admin("restore the older record", func() { memory.Edit(s.world, s.record().Name, func(record *corev1.ConfigMap) { record.Data = backup }) })
		}
		s.playUntil("worker-0", m.begins)
		restore()
		s.converge()
		restore()
		s.converge()
		s.expectCounts(m.disruption, 1, 1)
	})
}

func TestARecordRestoredOntoNewNodesSkipsNoPreflight(t *testing.T) {
	each(t, []method{ownPool, workerRole}, func(t *testing.T, m method) {
		old := m.installed(t)
		s := m.cluster(t, m.teams...)
		for _, node := range []string{"worker-0", "worker-1"} {
			s.world.Host(node).Model.Fail(nodehost.Preflight, "NoSpace", "/opt has 1 MiB free")
		}
		s.admin("restore the record", func() {
			s.must(s.world.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: old.record().Name, Labels: old.record().Labels}, Data: old.record().Data}))
		})
		s.create("kata", m.spec...)
		s.expectStalled("kata", v1beta1.ReasonPreflightFailed)
		s.expectCounts(memory.Reboot)
	})
}

func TestRestoringTheCcRuntimeAloneKeepsThePlacement(t *testing.T) {
	t.Parallel()
	world := memory.NewOpenShift("infra")
	s := populate(t, world, []string{"", ""})
	s.create("kata")
	s.converge()
	s.invariants.mayReboot["infra-0"] = true
	s.admin("add a node that inherits the worker role's MachineConfig", func() { world.Join("infra-0", map[string]string{mco.NodeRole + "infra": ""}) })
	s.linger(0)
	before := len(world.Disruptions)
	s.loseMemory()
	s.wait(time.Hour)
	s.settle()
	s.expectStatus(ready, v1beta1.ReasonInstalled)
	pools := s.runtime("kata").Status.Placement.Pools
	s.must(unless(len(world.Disruptions) == before && len(pools) == 1 && pools[0].Role == mco.Worker, "%v, with the pools %v", world.Disruptions[before:], pools))
}

func TestAReimagedNodeThatCannotPullThePayloadIsNotInstalled(t *testing.T) {
	t.Parallel()
	for name, keepsMachineID := range map[string]bool{"a new machine ID": false, "the same machine ID": true} {
		t.Run(name, func(t *testing.T) {
			s := daemonSet.installed(t)
			s.world.Registry.Withhold(installerV1)
			// The label is wrong until the manager has seen the node, so the two are one move.
			s.world.Reimage("worker-0")
			if keepsMachineID {
				memory.Edit(s.world, "worker-0", func(node *corev1.Node) { node.Status.NodeInfo.MachineID = "machine-worker-0" })
			} else {
				// Like containerd 1.x, its runtime lists no handlers.
				memory.Edit(s.world, "worker-0", func(node *corev1.Node) { node.Status.RuntimeHandlers = nil })
			}
			s.catchUp()
			s.expectOffered(qemu, "worker-1")
			s.settle()
			s.expectStatus(stalled, v1beta1.ReasonImagePullFailed, "1 of 2", "worker-0")
			s.world.Registry.Push(installerV1)
			s.converge()
		})
	}
}

func TestAPinThatTheRegistryNoLongerServesIsDropped(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	pinned := s.runtime("kata").Status.PayloadPin.Pinned
	s.world.Registry.Push(payloadV1)
	s.world.Registry.Withhold(pinned)
	s.assign("worker-2", "a")
	s.settle()
	s.expectStatus(ready, v1beta1.ReasonInstalled, "3 of 3")
	status := s.runtime("kata").Status
	s.must(unless(status.PayloadPin.Pinned != pinned && slices.ContainsFunc(status.Warnings, func(w string) bool { return strings.Contains(w, pinned) }),
		"the pin is %v, and the warnings are %v", status.PayloadPin, status.Warnings))
	s.expectCounts(memory.Restart, 0, 0, 1)
}
