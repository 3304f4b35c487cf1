package controller

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const nameLabel = "ccruntime"

type metrics struct {
	nodes, conditions *prometheus.GaugeVec
	durations         *prometheus.HistogramVec
	revisions         revisionMetrics
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	return &metrics{
		nodes: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ccruntime_nodes", Help: "Nodes of a CcRuntime, by phase.",
		}, []string{nameLabel, "phase"}),
		conditions: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ccruntime_condition", Help: "1 for each condition that a CcRuntime has.",
		}, []string{nameLabel, "type", "status", "reason"}),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "ccruntime_rollout_duration_seconds", Help: "Time from a CcRuntime's ceasing to be Ready until it is Ready.",
			Buckets: prometheus.ExponentialBuckets(15, 2, 14),
		}, []string{nameLabel}),
		revisions: newRevisionMetrics(factory),
	}
}

func (m *metrics) record(name string, plan rollout.Plan, status v1beta1.CcRuntimeStatus) {
	m.revisions.record(name, plan, status)
	m.conditions.DeletePartialMatch(prometheus.Labels{nameLabel: name})
	for _, condition := range status.Conditions {
		m.conditions.WithLabelValues(name, condition.Type, string(condition.Status), condition.Reason).Set(1)
	}
	if plan.Frozen {
		return
	}
	counts := map[fleet.Phase]float64{}
	for _, n := range plan.Nodes {
		counts[n.Phase()]++
	}
	for _, phase := range fleet.Phases {
		m.nodes.WithLabelValues(name, string(phase)).Set(counts[phase])
	}
}

func (m *metrics) rolledOut(name string, took time.Duration) {
	m.durations.WithLabelValues(name).Observe(took.Seconds())
}

func (m *metrics) forget(name string) {
	labels := prometheus.Labels{nameLabel: name}
	m.nodes.DeletePartialMatch(labels)
	m.conditions.DeletePartialMatch(labels)
	m.durations.DeletePartialMatch(labels)
	m.revisions.forget(name)
}
