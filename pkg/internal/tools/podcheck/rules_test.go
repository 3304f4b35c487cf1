package podcheck

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

func TestWithNoPolicyTheRulesGoByWhatTheNodesReport(t *testing.T) {
	const writes = "containers: [{name: db, volumeMounts: [{name: data}]}], volumes: [{name: data, persistentVolumeClaim: {}}], " + inKata
	rootFS := func(way result.RootFS) change {
		return func(_ *corev1.Node, r *result.Report) { r.Classes[0].RootFS = way }
	}
	for name, tt := range map[string]struct {
		node change
		want Answer
	}{
		"a guest that shares files":  {rootFS(result.SharedFS), Yes},
		"a guest that pulls":         {rootFS(result.GuestPull), Unknown},
		"a confidential shim":        {madeFrom("qemu-tdx"), Unknown},
		"a shim that we do not know": {madeFrom("novel"), Unknown},
	} {
		verdict := Check(job(t, "", writes), Cluster{Nodes: []corev1.Node{node("a", tt.node)}, Classes: classes})
		if verdict.Fits != tt.want || strings.Contains(verdict.Text(), "writes to data may be lost") != (tt.want == Unknown) {
			t.Errorf("%s: want %s, got:\n%s", name, tt.want, verdict.Text())
		}
	}
}

func TestEachContainerRuntimeGetsItsOwnAnswer(t *testing.T) {
	sizedAtBoot := madeFrom("qemu-runtime-rs")
	nodes := []corev1.Node{node("containerd", sizedAtBoot, containerd16), node("crio", sizedAtBoot)}
	verdict := Check(job(t, "", "containers: [{name: a, resources: {limits: {memory: 6Gi}}}], "+inKata), Cluster{Nodes: nodes, Classes: classes})
	if len(verdict.Problems) > 0 || verdict.Nodes[0].Fits != Yes || verdict.Nodes[1].Fits != No {
		t.Error(verdict.Text())
	}
}
