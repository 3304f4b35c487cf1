package sequence

import (
	"slices"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

var external = installedBy(v1beta1.MethodExternal)

// nodeSpecOf is what `render -o nodespec` prints for CcRuntime kata with some changes.
func nodeSpecOf(changes ...change) []byte {
	resolved, _ := resolve.Resolve(newRuntime("kata", changes...))
	return resolved.Spec.Encode()
}

// baked is the template of a group whose image has Kata.
func baked(changes ...change) memory.Template {
	template := teamA()
	template.BakedSpec, template.BakedPayload = nodeSpecOf(changes...), string(newRuntime("kata", changes...).Spec.Config.PayloadImage)
	return template
}

// expectUntouched wants some hosts to have run nothing that changes them, and to have pulled no payload.
func (s *scene) expectUntouched(nodes ...string) {
	s.Helper()
	s.expectNoDisruption()
	for _, step := range []nodehost.Step{nodehost.Preflight, nodehost.Stage, nodehost.Apply, nodehost.Remove} {
		s.expectBegun(step)
	}
	s.expectNoPayloadPulled(nodes...)
}

func (s *scene) expectNoPayloadPulled(nodes ...string) {
	s.Helper()
	for _, node := range nodes {
		pulled := s.world.Host(node).KubeletPulled
		isPayload := func(image string) bool { return strings.HasPrefix(image, "registry.example/kata@") }
		s.must(unless(len(pulled) > 0 && !slices.ContainsFunc(pulled, isPayload), "%s pulled %v", node, pulled))
	}
}

func onBakedNodes(t *testing.T, cluster func(*testing.T, ...string) *scene, changes ...change) *scene {
	s := cluster(t)
	s.launch(baked(), bothWorkers...)
	s.create("kata", append([]change{external, forTeam("a")}, changes...)...)
	s.settle()
	return s
}

func TestExternalNodesAreVerifiedLabelledAndLeftWithTheirKata(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := onBakedNodes(t, m.cluster, withAlias(qemu), nightly)
		s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonInstalled)
		s.must(unless(s.runtime("kata").Status.InstallMethod == v1beta1.MethodExternal, "the status names another method"))
		s.expectServing(alias, bothWorkers...)
		s.expectJournal("worker-0", nodehost.Verify, nodehost.Sandbox)
		s.expectSet("our MachineConfigs", namesOf[*mcfgv1.MachineConfig](s, "ccruntime"))

		pod := s.runPod("app", qemu, "worker-0")
		s.settle()
		s.delete(s.runtime("kata"))
		s.expectStalled("kata", v1beta1.ReasonPodsInUse)
		s.delete(pod)
		s.settle()
		s.expectSet("our objects", s.ourObjects())
		s.expectOffered(qemu)
		s.expectPayload(payloadV1, bothWorkers...)
		s.expectUntouched(bothWorkers...)
	})
}

func TestADeletionNeverRemovesAnExternalInstall(t *testing.T) {
	t.Parallel()
	for name, mishap := range map[string]func(*scene){
		"the method was edited": func(s *scene) {
			s.edit("kata", "another method", installedBy(v1beta1.MethodDaemonSet))
			s.expectStalled("kata", v1beta1.ReasonMethodChangeRefused)
		},
		"the record and the status were lost": func(s *scene) {
			s.manual = true
			deleteEvery[*corev1.ConfigMap](s)
			s.edit("kata", "lose the status", func(cr *v1beta1.CcRuntime) { cr.Status = v1beta1.CcRuntimeStatus{} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onBakedNodes(t, onKubernetes)
			mishap(s)
			s.deleteOnly("kata")
			s.expectUntouched(bothWorkers...)
		})
	}
}

func TestAnInstallCannotBeDeclaredExternal(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "another method", external)
		s.expectStalled("kata", v1beta1.ReasonMethodChangeRefused)
	})
}

func TestAnExternalNodeWithoutKataIsNamedAndServedOnceItHasIt(t *testing.T) {
	t.Parallel()
	s := onBakedNodes(t, onKubernetes, liftingTaint)
	s.launch(promising(), "worker-2")
	s.settle()
	s.expectFailed("worker-2", "NotInstalled", "External")
	s.expectTaints("worker-2", startupTaint)
	s.admin("install from outside", func() { s.world.InstallFromOutside("worker-2", nodeSpecOf(), payloadV1) })
	s.linger(time.Minute)
	s.expectServing(qemu, threeWorkers...)
	s.expectUntouched(threeWorkers...)
}

func TestAnExternalNodeIsJudgedByWhatItHas(t *testing.T) {
	t.Parallel()
	s := onBakedNodes(t, onKubernetes)
	s.keepServing(qemu, bothWorkers...)
	s.edit("kata", "a payload and a class that no node has yet", payload(payloadV2), classes(qemu, clh))
	s.settle()
	s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonInstalled, "No node can run "+clh)
	s.expectWarning("worker-0, worker-1", "another revision")

	s.launch(baked(payload(payloadV2), classes(qemu, clh)), "worker-2")
	s.launch(baked(payload(payloadBroken)), "worker-3")
	s.launch(baked(classes("kata-fc")), "worker-4")
	s.linger(time.Minute)
	s.expectOffered(clh, "worker-2")
	s.expectOffered(qemu, threeWorkers...)
	s.expectFailed("worker-3", v1beta1.ReasonCanaryFailed)
	s.expectFailed("worker-4", v1beta1.ReasonNoClassInstalled, "kata-fc")
}

func TestAClassThatAnExternalNodeGainsWithNoRebootIsNoticed(t *testing.T) {
	t.Parallel()
	s := onBakedNodes(t, onKubernetes, classes(qemu, clh))
	s.admin("apply on worker-0", func() {
		s.world.Host("worker-0").Model.RunInstaller(t.Context(), nodehost.Call{Action: nodehost.Apply, Spec: nodeSpecOf(classes(qemu, clh)), Image: payloadV1})
	})
	s.await(func() error {
		return unless(s.canSchedule(clh, s.node("worker-0")), "worker-0 does not offer the class")
	})
}

func TestADeselectedExternalNodeLosesOnlyItsLabels(t *testing.T) {
	t.Parallel()
	s := onBakedNodes(t, onKubernetes)
	s.assign("worker-1", "b")
	s.expectStatus(v1beta1.ConditionReconciling, v1beta1.ReasonRemovalDelayed)
	s.wait(10 * time.Minute)
	s.settle()
	s.expectCompleted("worker-0")
	s.expectOffered(qemu, "worker-0")
	s.expectUntouched(bothWorkers...)
}

func TestABakedNodePullsNoPayloadUnderTheDaemonSetMethod(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t)
	s.launch(baked(), "worker-0")
	s.create("kata", forTeam("a"), nightly)
	s.settle()
	s.edit("kata", "no window", anyTime)
	s.launch(baked(), "worker-1")
	s.converge()
	s.expectNoDisruption()
	s.expectNoPayloadPulled(bothWorkers...)

	s.launch(baked(payload(payloadV2)), "worker-2")
	s.converge()
	s.expectNeverStalled()
}
