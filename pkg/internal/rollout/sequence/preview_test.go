package sequence

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

// expectPreview checks what `ccruntime plan` prints for an edit of CcRuntime kata.
func (s *scene) expectPreview(changes []change, words ...string) {
	s.Helper()
	s.expectWords(s.preview(changes).Text(view.Style{}, false), words)
}

func (s *scene) preview(changes []change) view.Plan {
	s.Helper()
	file := s.runtime("kata").DeepCopy()
	for _, apply := range changes {
		apply(file)
	}
	return s.previewFile(file, false)
}

// previewFile plans to apply a file with CcRuntime kata, which need not exist yet, or with remove to delete it.
func (s *scene) previewFile(file *v1beta1.CcRuntime, remove bool) view.Plan {
	s.Helper()
	cr, action := view.Propose(file, s.runtime("kata"), remove, metav1.NewTime(s.world.Now()))
	plan, cluster := s.manager.preview(s, cr, rollout.Preview)
	preview, err := view.NewPlan(cr, action, plan, cluster)
	s.must(err)
	return preview
}

// expectStatusText checks what `ccruntime status` prints.
func (s *scene) expectStatusText(words ...string) {
	s.Helper()
	plan, _ := s.manager.preview(s, s.runtime("kata"), rollout.Next)
	s.expectWords(view.Statuses{CcRuntimes: []view.Status{view.NewStatus(s.runtime("kata"), plan)}}.Text(view.Style{}), words)
}

func (s *scene) expectWords(text string, words []string) {
	s.Helper()
	for _, word := range words {
		s.must(unless(strings.Contains(strings.Join(strings.Fields(text), " "), word), "there is no %q in:\n%s", word, text))
	}
}

func TestPlanNamesTheCanaryNodeAndTheWindow(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		m.installed(t).expectPreview(append([]change{nightly}, m.upgrade...), "worker-0", "The others follow once it has proved", "opens at 2026-01-01T20:00:00Z")
	})
}

func TestPlanSaysThatASharedPoolRollsOnPastTheWindow(t *testing.T) {
	t.Parallel()
	workerRole.installed(t).expectPreview([]change{nightly, payload(payloadV2)}, "Pool worker is shared", "after the window closes")
}

func TestPlanAndStatusKnowOfAPausedPoolBeforeAnyNodeWaitsForIt(t *testing.T) {
	each(t, []method{ownPool, workerRole}, func(t *testing.T, m method) {
		s := m.installed(t)
		s.pause(mco.Worker, true)
		s.expectPreview(m.upgrade, v1beta1.ReasonPoolPaused, "pool worker is paused", "2 blocked")
		s.expectStatusText("2/2 (paused)")
	})
}

func TestPlanNamesThePodsThatWouldBlockARemoval(t *testing.T) {
	each(t, []method{daemonSet, ownPool, custom}, func(t *testing.T, m method) {
		s := m.installed(t)
		s.setLabel("worker-0", "keep", "yes")
		s.runPod("app", m.class, "worker-1")
		s.settle()
		narrower := func(cr *v1beta1.CcRuntime) { cr.Spec.CcNodeSelector.MatchLabels["keep"] = "yes" }
		s.expectPreview([]change{narrower}, v1beta1.ReasonPodsInUse, "default/app", "removalDelaySeconds")
	})
}

func TestStatusShowsTheCanaryNodeAndTheHistory(t *testing.T) {
	each(t, paced, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "a payload whose shim fails", payload(payloadBroken), untriable)
		s.settle()
		s.expectStatusText("Canary: worker-0", payloadBroken+" Untested")
		s.linger(time.Minute)
		s.expectStatusText(payloadV1+" Good", payloadBroken+" Failed on worker-0 (CanaryFailed)")
		s.expectPreview(nil, v1beta1.ReasonRolledBack, "Failed on worker-0")
	})
}
