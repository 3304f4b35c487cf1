package sequence

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func firstClassSelects(key, value string) change {
	return func(cr *v1beta1.CcRuntime) {
		cr.Spec.Config.RuntimeClasses[0].NodeSelector = map[string]string{key: value}
	}
}

func firstClassCosts(name corev1.ResourceName, amount string) change {
	return func(cr *v1beta1.CcRuntime) {
		cr.Spec.Config.RuntimeClasses[0].Overhead = corev1.ResourceList{name: resource.MustParse(amount)}
	}
}

func (s *scene) giveLabel(node, key, value string) {
	s.Helper()
	s.admin("label "+node+" with "+key, func() { memory.Edit(s.world, node, func(node *corev1.Node) { node.Labels[key] = value }) })
	s.settle()
}

func (s *scene) giveMemory(node, amount string) {
	allocatable := corev1.ResourceList{"cpu": resource.MustParse("3500m"), "memory": resource.MustParse(amount)}
	s.admin("give "+node+" "+amount+" of memory", func() {
		memory.Edit(s.world, node, func(node *corev1.Node) { node.Status.Allocatable = allocatable })
	})
}

// expectClassOn checks the count of the first class, and the warning about it. With no words there must be none.
func (s *scene) expectClassOn(nodes int, warning ...string) {
	s.Helper()
	got := s.runtime("kata").Status
	class, warnings := got.Classes[0], strings.Join(got.Warnings, "\n")
	s.must(unless(class.Ready == nodes && class.Unavailable == got.TotalNodesCount-nodes, "the class is %+v, want it on %d", class, nodes))
	s.must(unless(strings.Contains(warnings, "no node can run") == (len(warning) > 0), "the warnings are %q", warnings))
	s.expectWords(warnings, warning)
}

func TestAClassIsCountedOnlyWhereItsNodeSelectorMatches(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.expectPreview([]change{firstClassSelects("disk", "ssd")}, "no node can run "+qemu)
		s.edit("kata", "a selector that matches no node", firstClassSelects("disk", "ssd"))
		s.settle()
		s.expectSchedulable(qemu)
		s.expectClassOn(0, "spec.config.runtimeClasses[0].nodeSelector: no node can run "+qemu, "disk=ssd", "label a node")
		s.expectWords(s.runtime("kata").Status.Conditions[0].Message, []string{"No node can run " + qemu})

		s.giveLabel("master-0", "disk", "ssd")
		s.expectClassOn(0, "disk=ssd")
		s.giveLabel("worker-1", "disk", "ssd")
		s.expectSchedulable(qemu, "worker-1")
		s.expectClassOn(1)
		s.expectWords(s.runtime("kata").Status.Classes[0].Message, []string{"worker-0", "disk=ssd"})
	})
}

func TestAGPUClassIsCountedOnlyWhereTheGPUsAreReady(t *testing.T) {
	t.Parallel()
	const gpu, readyState = "kata-qemu-nvidia-gpu", "nvidia.com/cc.ready.state"
	s := daemonSet.start(t, classes(gpu))
	s.invariants.exposure.canariesBlocked = true
	s.settle()
	s.expectSchedulable(gpu)
	s.expectClassOn(0, "nodeSelector: no node can run "+gpu, readyState+"=false", "GPU operator")

	s.giveLabel("worker-0", readyState, "true")
	s.giveLabel("worker-1", readyState, "false")
	s.expectSchedulable(gpu, "worker-1")
	s.expectClassOn(1)
}

func TestASelectorThatMatchesOnlyNodesWithoutTheHardwareDrawsAWarning(t *testing.T) {
	t.Parallel()
	s := daemonSet.cluster(t, "a", "b")
	s.invariants.exposure.canariesBlocked = true
	s.world.Host("worker-0").Model.TEEs = []string{"tdx"}
	s.install(classes(tdx, qemu), firstClassSelects(teamLabel, "b"))
	s.expectSchedulable(tdx)
	got := s.runtime("kata").Status
	s.expectWords(strings.Join(got.Warnings, "\n"), []string{"runtimeClasses[0].nodeSelector: no node can run " + tdx, "worker-0"})
	// The node that the admin meant has the more useful cause.
	s.expectWords(got.Classes[1].Message, []string{"worker-1"})
}

func TestALabelThatTheInstallWillSetDrawsNoWarningBeforehand(t *testing.T) {
	t.Parallel()
	s := daemonSet.cluster(t, daemonSet.teams...)
	s.invariants.exposure.canariesBlocked = true
	file := newRuntime("kata", classes(qemu), firstClassSelects(v1beta1.LabelPrefixFeature+"tdx", "true"))
	warnings := strings.Join(s.previewFile(file, false).Warnings, "\n")
	s.must(unless(!strings.Contains(warnings, "no node can run"), "the warnings are %q", warnings))
	s.install(classes(qemu), firstClassSelects(v1beta1.LabelPrefixFeature+"tdx", "true"))
	s.expectClassOn(0, "tdx=true")
}

func TestAClassIsCountedOnlyWhereItsOverheadFits(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.giveMemory("master-0", "1Ti")
	s.giveMemory("worker-0", "8Gi")
	s.giveMemory("worker-1", "64Gi")
	for _, c := range []struct {
		resource corev1.ResourceName
		amount   string
		nodes    int
		warning  []string
	}{
		{"memory", "320Mi", 2, nil},
		{"memory", "64Gi", 1, nil},
		{"memory", "320Gi", 0, []string{"spec.config.runtimeClasses[0].overhead: no node can run " + qemu, "320Gi of memory", "lower"}},
		{"cpu", "3500m", 2, nil},
		{"cpu", "250", 0, []string{"250 of cpu"}},
		{"example.com/key", "1", 0, []string{"1 of example.com/key"}},
	} {
		s.edit("kata", "an overhead of "+c.amount, firstClassCosts(c.resource, c.amount))
		s.expectClassOn(c.nodes, c.warning...)
	}
	memory.Edit(s.world, "worker-0", func(node *corev1.Node) { node.Labels["size"] = "small" })
	s.edit("kata", "only the small node", firstClassCosts("memory", "16Gi"), firstClassSelects("size", "small"))
	s.expectClassOn(0, "overhead: no node can run", "16Gi of memory")
}

func TestAClassWithNoCanaryIsCountedAsUntested(t *testing.T) {
	t.Parallel()
	noCanaries := func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Canary.Disabled = true }
	for name, c := range map[string]struct {
		method  method
		changes []change
		want    string
	}{
		"canaries are disabled": {daemonSet, []change{noCanaries}, qemu + " on 2 (2 not proved)"},
		"a remote class":        {daemonSet, []change{classes(qemu, "kata-remote")}, qemu + " on 2, kata-remote on 2 (2 not proved)"},
		"a custom payload":      {custom, nil, enclave + " on 2 (2 not proved)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.method.start(t, c.changes...)
			s.invariants.exposure.canariesBlocked = true
			for _, node := range bothWorkers {
				s.runAdaptor(node, true)
			}
			s.converge()
			s.expectStatusText(c.want)
			// No warning tells of it, so the message must not point to one.
			s.must(unless(!strings.Contains(s.message("kata"), "status.warnings"), "the message is %q", s.message("kata")))
		})
	}
}

// expectWait checks what `ccruntime status --wait` does now. With no words it must not fail.
func (s *scene) expectWait(ends bool, failure ...string) {
	s.Helper()
	plan, _ := s.manager.preview(s, s.runtime("kata"), rollout.Next)
	over, err := view.Statuses{CcRuntimes: []view.Status{view.NewStatus(s.runtime("kata"), plan)}}.Outcome()
	s.must(unless(over == ends && (err != nil) == (len(failure) > 0), "the wait is over: %t, with the error %v", over, err))
	if err != nil {
		s.expectWords(err.Error(), failure)
	}
}

func TestWaitingFollowsAFetchToItsAnswer(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.start(t, withBroker...)
		s.converge()
		s.expectWait(true)

		s.brokerRefuses(true)
		s.edit("kata", "another resource", attesting("https://kbs.example.com", "default/canary/other"))
		s.expectAttested(metav1.ConditionUnknown, "worker-0")
		s.expectWait(false)
		s.linger(time.Minute)
		s.expectWait(true, "default/canary/other", memory.BrokerRefusal)

		s.brokerRefuses(false)
		s.edit("kata", "a retry", annotated(v1beta1.AnnotationRetry, "1"))
		s.expectWait(false)
		s.linger(30 * time.Second)
		s.expectWait(true)
	})
}

func TestWaitingDoesNotHangOnAFetchThatNoCanaryCanTry(t *testing.T) {
	t.Parallel()
	s := daemonSet.cluster(t, daemonSet.teams...)
	s.invariants.exposure.canariesBlocked = true
	s.world.Host("worker-1").Full = true
	s.create("kata", slices.Concat(daemonSet.spec, withBroker)...)
	s.converge()
	s.expectAttested(metav1.ConditionUnknown, "worker-1")
	s.expectWait(true)
	s.expectStatusText("Attested: Unknown (" + cocoDev + " has yet to be tried on worker-1)")
}
