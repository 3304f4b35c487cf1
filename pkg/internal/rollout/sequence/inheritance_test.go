package sequence

import (
	"maps"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

const (
	ourPool  = "ccruntime-kata"
	manyPods = `{"maxPods":500}`
)

// tune makes a KubeletConfig for the pools that have a label.
func (s *scene) tune(name, key, value string) {
	s.Helper()
	s.must(s.world.Create(&mcfgv1.KubeletConfig{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: mcfgv1.KubeletConfigSpec{
		MachineConfigPoolSelector: &metav1.LabelSelector{MatchLabels: map[string]string{key: value}},
		KubeletConfig:             &runtime.RawExtension{Raw: []byte(manyPods)},
	}}))
}

// tuneWorkers gives the workers more pods, and forgets the reboots that this costs.
func (s *scene) tuneWorkers(key, value string) {
	s.Helper()
	s.labelPool(mco.Worker, func(labels map[string]string) { labels[key] = value })
	s.tune("many-pods", key, value)
	s.asBackground(s.world.RestartMCO)
}

// asBackground lets the cluster finish something that is not our doing, with no manager and no checks.
func (s *scene) asBackground(begin func()) {
	begin()
	for move, ok := s.world.NextMove(); ok; move, ok = s.world.NextMove() {
		s.world.Play(move)
	}
	s.forgetDisruptions()
}

func (s *scene) labelPool(name string, edit func(labels map[string]string)) {
	memory.Edit(s.world, name, func(pool *mcfgv1.MachineConfigPool) { edit(pool.Labels) })
}

func (s *scene) expectPoolLabel(key string, want bool) {
	s.Helper()
	labels := memory.Find[*mcfgv1.MachineConfigPool](s.world, ourPool).Labels
	_, has := labels[key]
	s.must(unless(has == want, "our pool should have %s: %t, and has %v", key, want, labels))
}

func (s *scene) expectKubeletSettings(node, want string) {
	s.Helper()
	got := s.world.File(node, mco.KubeletFile)
	s.must(unless(got == want, "the kubelet of %s has %s, want %s", node, got, want))
}

func (s *scene) expectWarning(words ...string) {
	s.Helper()
	s.expectWords(strings.Join(s.runtime("kata").Status.Warnings, "\n"), words)
}

func (s *scene) expectNoWarning(word string) {
	s.Helper()
	warnings := s.runtime("kata").Status.Warnings
	s.must(unless(!slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, word) }), "there is a warning about %s: %q", word, warnings))
}

func TestANodeInOurPoolKeepsTheWorkersKubeletConfig(t *testing.T) {
	for key, value := range map[string]string{mco.PoolLabel + mco.Worker: "", "custom-kubelet": "many-pods"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			s := onOpenShift(t, "a", "")
			s.labelPool(mco.Worker, func(labels map[string]string) { labels["app.kubernetes.io/instance"] = "gitops" })
			s.tuneWorkers(key, value)
			s.create("kata", forTeam("a"))
			s.converge()
			s.admin("restart the MCO", s.world.RestartMCO)
			s.converge()
			s.expectKubeletSettings("worker-0", manyPods)
			s.expectCounts(memory.Reboot, 1, 0)
			s.expectPoolLabel("app.kubernetes.io/instance", false)
			s.expectNoWarning("kubelet")
			// This also fails if one of the MCO's generated MachineConfigs outlives our pool.
			s.deleteAll()
		})
	}
}

// asReleased takes from our pool the labels that the released operator did not give it.
func (s *scene) asReleased() {
	memory.Edit(s.world, ourPool, func(pool *mcfgv1.MachineConfigPool) {
		maps.DeleteFunc(pool.Labels, func(key, _ string) bool { return key == mco.PoolLabel+mco.Worker || key == "custom-kubelet" })
		delete(pool.Annotations, v1beta1.AnnotationInheritedLabels)
	})
}

func tunedInstall(t *testing.T) *scene {
	t.Parallel()
	s := onOpenShift(t, "a", "")
	s.tuneWorkers("custom-kubelet", "many-pods")
	s.create("kata", forTeam("a"))
	s.converge()
	return s
}

func TestAnExistingPoolGetsTheWorkersLabelsWithNoReboot(t *testing.T) {
	s := tunedInstall(t)
	s.admin("upgrade the operator", s.asReleased)
	s.admin("restart the MCO", s.world.RestartMCO)
	s.converge()
	s.expectKubeletSettings("worker-0", manyPods)
	s.expectCounts(memory.Reboot, 1, 0)
}

func TestAPoolThatHasLostTheKubeletConfigGetsItBackOnlyWhenAsked(t *testing.T) {
	s := tunedInstall(t)
	s.asReleased()
	s.asBackground(s.world.RestartMCO)
	s.expectKubeletSettings("worker-0", mco.DefaultKubeletSettings)
	s.admin("upgrade the operator", func() {})
	s.admin("restart the MCO", s.world.RestartMCO)
	s.converge()
	s.expectCounts(memory.Reboot)
	s.expectWarning("KubeletConfig many-pods", "`oc label machineconfigpool ccruntime-kata "+mco.PoolLabel+"worker=`")

	s.admin("run that command", func() { s.labelPool(ourPool, func(labels map[string]string) { labels[mco.PoolLabel+mco.Worker] = "" }) })
	s.expectWarning("KubeletConfig many-pods", "next start")
	s.admin("restart the MCO", s.world.RestartMCO)
	s.converge()
	s.expectKubeletSettings("worker-0", manyPods)
	s.expectNoWarning("KubeletConfig")
}

func TestOurPoolFollowsTheLabelsThatSelectTheWorkers(t *testing.T) {
	t.Parallel()
	s := ownPool.installed(t)
	s.admin("tune CRI-O on the workers", func() {
		s.labelPool(mco.Worker, func(labels map[string]string) { labels["custom-crio"] = "pids" })
		s.must(s.world.Create(&mcfgv1.ContainerRuntimeConfig{ObjectMeta: metav1.ObjectMeta{Name: "pids"}, Spec: mcfgv1.ContainerRuntimeConfigSpec{
			MachineConfigPoolSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "custom-crio", Operator: metav1.LabelSelectorOpExists}}},
		}}))
	})
	s.expectPoolLabel("custom-crio", true)
	s.admin("take the label off the workers", func() { s.labelPool(mco.Worker, func(labels map[string]string) { delete(labels, "custom-crio") }) })
	s.expectPoolLabel("custom-crio", false)
}

func TestWhatOurPoolCannotInheritIsSaidBeforeTheMove(t *testing.T) {
	t.Parallel()
	s := workerRole.installed(t)
	s.tune("everywhere", mco.BuiltInLabel, "")
	s.must(s.world.Create(&configv1.Node{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}, Spec: configv1.NodeSpec{WorkerLatencyProfile: configv1.MediumUpdateAverageReaction}}))
	s.admin("nothing", func() {})
	s.expectNoWarning("inherit")
	s.expectPreview([]change{forTeam("a")}, "cannot inherit KubeletConfig everywhere", "cannot inherit the worker latency profile MediumUpdateAverageReaction")
	s.edit("kata", "move to our pool", forTeam("a"))
	s.converge()
	s.expectPoolLabel(mco.BuiltInLabel, false)
}

func TestANodeWithALayeredImageStaysOutOfOurPool(t *testing.T) {
	layer := func(s *scene) {
		s.admin("layer the workers", func() { s.world.LayerWorkers("registry.example/os@sha256:1") })
	}
	t.Run("at the first install", func(t *testing.T) {
		t.Parallel()
		s := onOpenShift(t, "a", "")
		layer(s)
		s.create("kata", forTeam("a"))
		s.expectStalled("kata", v1beta1.ReasonPlacementBlocked)
		s.expectWords(s.message("kata"), []string{"layered", "DaemonSet"})
		s.expectPreview(nil, "Plan: 0 reboots")
		s.expectCounts(memory.Reboot)
		s.edit("kata", "take the advice", func(cr *v1beta1.CcRuntime) { cr.Spec.InstallMethod = v1beta1.MethodDaemonSet })
		s.converge()
	})
	t.Run("when the selector narrows", func(t *testing.T) {
		t.Parallel()
		s := workerRole.installed(t)
		layer(s)
		s.edit("kata", "move to our pool", forTeam("a"))
		s.expectStalled("kata", v1beta1.ReasonPlacementBlocked)
		s.expectCounts(memory.Reboot)
		s.expectOffered(qemu, "worker-0", "worker-1")
	})
}
