package sequence

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const noHandler = `failed to get sandbox runtime: no runtime for "` + qemu + `" is configured`

func TestAFalseEventTakesNoClassAwayAndStopsNoRollout(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.complain("worker-0", noHandler, s.world.Now().Add(time.Hour))
		s.complain("worker-1", noHandler, s.world.Now().Add(time.Second))
		s.linger(time.Minute)
		s.expectJournal("worker-0")
		s.expectBegun(s.proofStep(), "worker-1")
		s.expectBegun(nodehost.Sandbox, "worker-1")
		for range 3 {
			s.wait(40 * time.Minute)
			s.settle()
			s.expectStatus(ready, v1beta1.ReasonInstalled)
		}
		s.expectNeverUnlabelled(qemu, "worker-0", "worker-1")
		s.must(unless(s.canariesMade() == 2, "two Events caused %d canaries", s.canariesMade()))
		s.expectNoDisruption()
		s.expectNeverStalled()

		s.complain("worker-0", noHandler, s.world.Now().Add(time.Hour))
		s.edit("kata", "upgrade", m.upgrade...)
		s.converge()
		s.expectCounts(m.disruption, 1, 1)
	})
}

func TestAnEventAboutAMissingShimIsCheckedAndActedOn(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.world.Host("worker-0").Model.BreakShim(payloadV1, "")
		s.complain("worker-0", "failed to start shim: failed to resolve runtime path: invalid custom binary path: "+
			"stat /opt/kata/bin/containerd-shim-kata-v2: no such file or directory", s.world.Now().Add(time.Second))
		s.linger(2 * time.Minute)
		s.expectStatus(stalled, v1beta1.ReasonCanaryFailed, "worker-0")
		s.expectOffered(qemu, "worker-1")
		s.expectOutcomes(good)
	})
}

func TestAReportCannotMakeTheManagerDeleteAnotherLabel(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		const protected = "node-restriction.kubernetes.io/trusted"
		s := m.installed(t)
		s.setLabel("worker-0", protected, "no")
		s.admin("forge the report of worker-0", func() {
			memory.Edit(s.world, "worker-0", func(node *corev1.Node) {
				node.Annotations[v1beta1.AnnotationReport] = strings.Replace(node.Annotations[v1beta1.AnnotationReport], kataDoneLabel, protected, 1)
			})
		})
		s.edit("kata", "another done label", func(cr *v1beta1.CcRuntime) {
			cr.Spec.Config.InstallDoneLabel = map[string]string{"example.com/kata": "true"}
		})
		s.settle()
		labels := memory.Find[*corev1.Node](s.world, "worker-0").Labels
		s.must(unless(labels[protected] == "no" && labels[kataDoneLabel] == "" && labels["example.com/kata"] == "true", "the labels are %v", labels))
	})
}

func TestAStrayLabelFreezesNeitherTheCcRuntimeNorItsDeletion(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		for _, stray := range [][2]string{
			{v1beta1.LabelPrefixStage + "kata", "install"}, {v1beta1.LabelTask, "verify-0"}, {v1beta1.LabelTask, "apply-0"}, {v1beta1.LabelTask, "remove-0"},
		} {
			s.setLabel("worker-0", stray[0], stray[1])
			s.converge()
		}
		s.expectCounts(m.disruption)
		s.manual = true
		s.setLabel("master-0", v1beta1.LabelPrefixStage+"kata", "uninstall")
		s.deleteAll()
	})
}
