package sequence

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

const recordKey = "record.json"

type damage func(record string) map[string]string

func rewritten(pattern, replacement string) damage {
	return func(record string) map[string]string {
		return map[string]string{recordKey: regexp.MustCompile(pattern).ReplaceAllString(record, replacement)}
	}
}

// damageToAnyRecord can befall the record of each method.
var damageToAnyRecord = map[string]damage{
	"cut short":           func(record string) map[string]string { return map[string]string{recordKey: record[:len(record)/2]} },
	"under another key":   func(record string) map[string]string { return map[string]string{"record": record} },
	"emptied":             rewritten(`^.*$`, `{}`),
	"a version in quotes": rewritten(`^\{"version":(\d)`, `{"version":"$1"`),
}

var damageToRevisions = map[string]damage{
	"a mistyped field":        rewritten(`"revisions":`, `"revision":`),
	"an edited revision":      rewritten(`kata-qemu`, `kata-qmeu`),
	"an outcome that is none": rewritten(`"Good"`, `"Fine"`),
}

func TestADamagedRecordIsKeptAndStopsTheRolloutUntilItIsDeleted(t *testing.T) {
	each(t, methods, func(t *testing.T, m method) {
		damages := maps.Clone(damageToAnyRecord)
		if m.name != custom.name {
			maps.Copy(damages, damageToRevisions)
		}
		for name, harm := range damages {
			t.Run(name, func(t *testing.T) {
				s := m.installed(t)
				record := s.record()
				if m.name == custom.name {
					record = memory.Find[*corev1.ConfigMap](s.world, "ccruntime-kata-custom")
				}
				damaged := harm(record.Data[recordKey])
				s.admin("damage the record", func() {
					memory.Edit(s.world, record.Name, func(stored *corev1.ConfigMap) { stored.Data = damaged })
				})
				s.edit("kata", "upgrade", m.upgrade...)
				s.settle()
				kept := memory.Find[*corev1.ConfigMap](s.world, record.Name)
				s.must(unless(maps.Equal(kept.Data, damaged), "the record was overwritten"))
				s.expectStatus(stalled, v1beta1.ReasonRecordDamaged, record.Name, "delete configmap")
				s.expectCounts(m.disruption)

				s.delete(kept)
				s.converge()
				s.expectCounts(m.disruption, 1, 1)
			})
		}
	})
}

func TestProofsThatCannotBeReadAreTriedAgain(t *testing.T) {
	unreadable := map[string]*strings.Replacer{
		"a newer format":     strings.NewReplacer(`"proofs":{"version":1`, `"proofs":{"version":2`),
		"no format":          strings.NewReplacer(`"proofs":{"version":1,`, `"proofs":{`),
		"an unknown verdict": strings.NewReplacer(`"verdict":"proved"`, `"verdict":"flaky"`),
	}
	each(t, native, func(t *testing.T, m method) {
		for name, edit := range unreadable {
			t.Run(name, func(t *testing.T) {
				s := m.installed(t)
				s.manual = true
				s.admin("another operator has written worker-0's proofs", func() {
					memory.Edit(s.world, "worker-0", func(node *corev1.Node) {
						report := edit.Replace(node.Annotations[v1beta1.AnnotationReport])
						s.must(unless(json.Valid([]byte(report)), "the edit broke the report: %s", report))
						node.Annotations[v1beta1.AnnotationReport] = report
					})
				})
				s.catchUp()
				s.expectOffered(qemu, "worker-1")
				s.expectStatus(v1beta1.ConditionReconciling, v1beta1.ReasonCanary, "worker-0")
				s.converge()
				s.expectCounts(m.disruption)
			})
		}
	})
}

func TestARecordThatIsDamagedInMidRolloutStopsOurPool(t *testing.T) {
	t.Parallel()
	s := ownPool.on(4).installed(t)
	s.edit("kata", "upgrade", ownPool.upgrade...)
	s.playUntil("worker-0", startOfCanary)
	s.playUntil("worker-1 is drained")
	s.admin("damage the record", func() {
		memory.Edit(s.world, s.record().Name, func(stored *corev1.ConfigMap) { stored.Data = map[string]string{recordKey: "{}"} })
	})
	s.expectStalled("kata", v1beta1.ReasonRecordDamaged)
	s.expectUnchanged("worker-2", "worker-3")
}

func TestASelectorEditThatStillWaitsOutlastsALostRecord(t *testing.T) {
	t.Parallel()
	s := workerRole.onOneOfTwo().installed(t)
	s.edit("kata", "select team a, with a payload that no node can pull", forTeam("a"), payload(payloadTypo))
	s.settle()
	s.delete(s.record())
	s.edit("kata", "correct the payload", payload(payloadV2))
	s.converge()
	s.expectSet("pools", s.poolsOf("worker-0"), ourPool)
}
