package rollout

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func TestAMachineConfigIsKeptFromACRIOWithAnotherStorageDriver(t *testing.T) {
	w := newWorld(t, readyNode("a", "worker")).withPools()
	w.expect("InProgress/Preflight")
	at := slices.IndexFunc(w.DaemonSets, func(set appsv1.DaemonSet) bool {
		return nodepod.ActionOf(set.Labels[v1beta1.LabelTask]) == result.Preflight
	})
	w.finish("a", result.Result{Action: result.Preflight, StorageDriver: "btrfs"})
	pod := fleet.Find(w.Pods, "pod-a")
	pod.Labels["name"] = w.DaemonSets[at].Name
	w.expect("Failed/PreflightFailed")
	if len(w.MachineConfigs) > 0 || !strings.Contains(w.plan.Nodes[0].Message, "btrfs") {
		t.Errorf("there are %d MachineConfigs, and the node says: %s", len(w.MachineConfigs), w.plan.Nodes[0].Message)
	}
}
