package controller

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func expectSeries(t *testing.T, registry *prometheus.Registry, lines ...string) (served string) {
	t.Helper()
	response := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range lines {
		if !strings.Contains(response.Body.String(), line+"\n") {
			t.Errorf("%s is not in:\n%s", line, response.Body)
		}
	}
	return response.Body.String()
}

// failedPlan has a failed canary of kata-qemu, and a rollback.
func failedPlan(tries int, at int64, attempt string) rollout.Plan {
	proofs := &result.Proofs{Classes: []result.Proof{{Class: "kata-qemu", Verdict: result.Disproved, Tries: tries, At: at}}}
	failed := v1beta1.RevisionStatus{Revision: "bad", Failure: &v1beta1.RevisionFailure{Attempt: attempt}}
	return rollout.Plan{Proposal: fleet.Proposal{
		Nodes:     []fleet.Status{{Name: "worker-0", Report: &result.Report{Proofs: proofs}}},
		Revisions: fleet.Revisions{Rollback: &fleet.Rollback{Failed: failed}},
	}}
}

func TestEachFailureIsCountedOnceAcrossPassesAndRestarts(t *testing.T) {
	status := v1beta1.CcRuntimeStatus{Classes: []v1beta1.ClassStatus{{Name: "kata-qemu"}}}
	frozen := rollout.Plan{Frozen: true}
	for name, c := range map[string]struct {
		passes                        []rollout.Plan
		canaries, lastTime, rollbacks string
	}{
		"nothing fails":                {[]rollout.Plan{{}}, "0", "0", "0"},
		"a failure stays":              {[]rollout.Plan{{}, failedPlan(1, 50, "a"), frozen, failedPlan(1, 50, "a")}, "1", "50", "1"},
		"a failure is corrected":       {[]rollout.Plan{{}, failedPlan(1, 50, "a"), {}}, "1", "50", "1"},
		"a verdict's write is lost":    {[]rollout.Plan{{}, failedPlan(1, 50, "a"), failedPlan(1, 51, "a")}, "1", "50", "1"},
		"a retry fails too":            {[]rollout.Plan{{}, failedPlan(1, 50, "a"), failedPlan(2, 90, "b")}, "2", "90", "2"},
		"a new manager finds it there": {[]rollout.Plan{frozen, failedPlan(1, 50, "a"), failedPlan(1, 50, "a")}, "0", "50", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			registry := prometheus.NewRegistry()
			m := newMetrics(registry)
			for _, plan := range c.passes {
				m.record("kata", plan, status)
			}
			expectSeries(t, registry, `ccruntime_rollbacks_total{ccruntime="kata"} `+c.rollbacks,
				`ccruntime_canary_failures_total{ccruntime="kata",class="kata-qemu"} `+c.canaries,
				`ccruntime_canary_last_failure_timestamp_seconds{ccruntime="kata",class="kata-qemu"} `+c.lastTime)
		})
	}
}

func TestSeriesGoWithTheirClassRevisionAndCcRuntime(t *testing.T) {
	registry := prometheus.NewRegistry()
	m := newMetrics(registry)
	clh := v1beta1.ClassStatus{Name: "kata-clh", Ready: 5, NotProved: 2, Unavailable: 1}
	m.record("other", rollout.Plan{}, v1beta1.CcRuntimeStatus{})
	m.record("kata", failedPlan(1, 50, "a"), v1beta1.CcRuntimeStatus{Revision: "first", Classes: []v1beta1.ClassStatus{clh, {Name: "kata-qemu"}}})
	m.record("kata", failedPlan(2, 90, "b"), v1beta1.CcRuntimeStatus{Revision: "second", Classes: []v1beta1.ClassStatus{clh}})
	served := expectSeries(t, registry, `revision="second"} 1`, `ccruntime_rollbacks_total{ccruntime="kata"} 1`,
		`class="kata-clh",state="Ready"} 3`, `class="kata-clh",state="NotProved"} 2`, `class="kata-clh",state="Unavailable"} 1`)
	if strings.Contains(served, "kata-qemu") || strings.Contains(served, `"first"`) {
		t.Errorf("a removed class or an old revision is left:\n%s", served)
	}
	m.forget("kata")
	if served := expectSeries(t, registry, `ccruntime_rollbacks_total{ccruntime="other"} 0`); strings.Contains(served, `"kata"`) {
		t.Errorf("a deleted CcRuntime is left:\n%s", served)
	}
}
