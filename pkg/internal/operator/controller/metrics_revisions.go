package controller

import (
	"iter"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const classLabel = "class"

// revisionMetrics say which revision is in force, where its classes work, and what has failed.
type revisionMetrics struct {
	classNodes, revision, lastCanaryFailure *prometheus.GaugeVec
	canaryFailures, rollbacks               *prometheus.CounterVec
	recorded                                map[string]*recorded
}

// recorded is what the metrics already hold for one CcRuntime.
type recorded struct {
	classes  []string
	revision string
	// The next two are nil until a pass has looked at the nodes. That pass counts
	// nothing, because the previous manager has counted the failures that it finds.
	canaryFailures map[canaryFailure]bool
	rollbacks      map[rollback]bool
}

// canaryFailure identifies one failed canary. It has no time: a verdict whose write was lost is reached again later.
type canaryFailure struct {
	node, class, revision, run string
	tries                      int
}

// rollback identifies one failed attempt at a revision.
type rollback struct{ revision, config, attempt string }

func newRevisionMetrics(factory promauto.Factory) revisionMetrics {
	return revisionMetrics{
		classNodes: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ccruntime_class_nodes", Help: "Nodes on which a runtime class is Ready, NotProved or Unavailable.",
		}, []string{nameLabel, classLabel, "state"}),
		revision: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ccruntime_revision_info", Help: "1 for the revision that the nodes should have.",
		}, []string{nameLabel, "revision"}),
		canaryFailures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "ccruntime_canary_failures_total", Help: "Canary pods of a runtime class that failed.",
		}, []string{nameLabel, classLabel}),
		lastCanaryFailure: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ccruntime_canary_last_failure_timestamp_seconds", Help: "Unix time of a runtime class's last failed canary, or 0 if none is known.",
		}, []string{nameLabel, classLabel}),
		rollbacks: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "ccruntime_rollbacks_total", Help: "Revisions that failed and were rolled back.",
		}, []string{nameLabel}),
		recorded: map[string]*recorded{},
	}
}

func (m *revisionMetrics) record(name string, plan rollout.Plan, status v1beta1.CcRuntimeStatus) {
	if m.recorded[name] == nil {
		m.recorded[name] = &recorded{}
		m.rollbacks.WithLabelValues(name).Add(0)
	}
	m.recordClasses(name, status.Classes)
	m.recordRevision(name, status.Revision)
	if !plan.Frozen {
		m.countCanaryFailures(name, plan)
		m.countRollback(name, plan)
	}
}

func (m *revisionMetrics) recordClasses(name string, classes []v1beta1.ClassStatus) {
	var current []string
	for _, class := range classes {
		current = append(current, class.Name)
		for state, nodes := range map[string]int{"Ready": class.Ready - class.NotProved, "NotProved": class.NotProved, "Unavailable": class.Unavailable} {
			m.classNodes.WithLabelValues(name, class.Name, state).Set(float64(nodes))
		}
		// These start at 0, so that Prometheus sees the first failure as an increase.
		m.canaryFailures.WithLabelValues(name, class.Name).Add(0)
		m.lastCanaryFailure.WithLabelValues(name, class.Name).Add(0)
	}
	for _, class := range m.recorded[name].classes {
		if !slices.Contains(current, class) {
			m.deleteSeries(prometheus.Labels{nameLabel: name, classLabel: class})
		}
	}
	m.recorded[name].classes = current
}

func (m *revisionMetrics) recordRevision(name, revision string) {
	if previous := m.recorded[name].revision; previous != revision {
		m.revision.DeleteLabelValues(name, previous)
	}
	m.recorded[name].revision = revision
	// A custom payload has no revision.
	if revision != "" {
		m.revision.WithLabelValues(name, revision).Set(1)
	}
}

func (m *revisionMetrics) countCanaryFailures(name string, plan rollout.Plan) {
	known := m.recorded[name]
	found, newest := map[canaryFailure]bool{}, map[string]int64{}
	for i := range plan.Nodes {
		for failure, at := range failedCanariesOf(&plan.Nodes[i]) {
			found[failure] = true
			if known.canaryFailures[failure] || !slices.Contains(known.classes, failure.class) {
				continue
			}
			newest[failure.class] = max(newest[failure.class], at)
			if known.canaryFailures != nil {
				m.canaryFailures.WithLabelValues(name, failure.class).Inc()
			}
		}
	}
	for class, at := range newest {
		m.lastCanaryFailure.WithLabelValues(name, class).Set(float64(at))
	}
	known.canaryFailures = found
}

// failedCanariesOf yields those of the node's own revision and of a staged one, each with its time.
func failedCanariesOf(n *fleet.Status) iter.Seq2[canaryFailure, int64] {
	return func(yield func(canaryFailure, int64) bool) {
		for _, report := range []*result.Report{n.Report, n.Staged} {
			if report == nil || report.Proofs == nil {
				continue
			}
			for _, proof := range report.Proofs.Classes {
				failure := canaryFailure{n.Name, proof.Class, report.Proofs.Revision, proof.Run, proof.Tries}
				if proof.Verdict == result.Disproved && !yield(failure, proof.At) {
					return
				}
			}
		}
	}
}

func (m *revisionMetrics) countRollback(name string, plan rollout.Plan) {
	known := m.recorded[name]
	isFirstPass := known.rollbacks == nil
	if isFirstPass {
		known.rollbacks = map[rollback]bool{}
	}
	if plan.Rollback == nil {
		return
	}
	failed := plan.Rollback.Failed
	this := rollback{failed.Revision, failed.Config, failed.Failure.Attempt}
	if !isFirstPass && !known.rollbacks[this] {
		m.rollbacks.WithLabelValues(name).Inc()
	}
	known.rollbacks[this] = true
}

func (m *revisionMetrics) forget(name string) {
	m.deleteSeries(prometheus.Labels{nameLabel: name})
	delete(m.recorded, name)
}

// deleteSeries leaves alone the metrics that lack one of the labels.
func (m *revisionMetrics) deleteSeries(labels prometheus.Labels) {
	for _, vector := range []*prometheus.MetricVec{
		m.classNodes.MetricVec, m.revision.MetricVec, m.lastCanaryFailure.MetricVec, m.canaryFailures.MetricVec, m.rollbacks.MetricVec,
	} {
		vector.DeletePartialMatch(labels)
	}
}
