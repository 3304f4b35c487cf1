package sequence

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// releasedState is one file of testdata/released.
type releasedState struct {
	// Sequels holds, by the operator's installer image, what the released planner went on to do.
	Sequels map[string]sequel `json:"sequels"`
	Cluster json.RawMessage   `json:"cluster"`
}

type sequel struct {
	Reboots  map[string]int `json:"reboots"`
	Restarts map[string]int `json:"restarts"`
	// KeptLabels holds, by node, the class and done labels that were never taken off.
	KeptLabels map[string][]string `json:"keptLabels"`
}

// The planner of commit a662d4f, the released one, wrote the files in testdata/released.
// They are frozen: -update leaves them alone, and no later planner may write them anew.
//
// Each has CcRuntime kata on three workers. In mid-upgrade, worker-0 is done,
// worker-1 is rebooting or under the installer, and worker-2 has yet to begin.
func TestStateFromTheReleasedOperatorCostsNoFurtherDisruption(t *testing.T) {
	t.Parallel()
	for _, m := range methods {
		for _, moment := range []string{"at-rest", "mid-upgrade"} {
			for operator, image := range map[string]string{"same installer": installerV1, "newer installer": installerV2} {
				name := m.name + "-" + moment
				t.Run(name+" with the "+operator, func(t *testing.T) {
					t.Parallel()
					continueFrom(t, name, image)
				})
			}
		}
	}
}

func restoreReleased(t *testing.T, name string) (*scene, map[string]sequel) {
	var state releasedState
	data, err := os.ReadFile(filepath.Join("testdata", "released", name+".json"))
	if err == nil {
		err = json.Unmarshal(data, &state)
	}
	if err != nil {
		t.Fatal(err)
	}
	return restore(t, state.Cluster), state.Sequels
}

func continueFrom(t *testing.T, name, installerImage string) {
	s, sequels := restoreReleased(t, name)
	released := sequels[installerImage]
	s.manager = newManager(s.world, installerImage)
	s.admin("upgrade the operator", func() {})
	s.converge()

	for kind, allowed := range map[memory.DisruptionKind]map[string]int{memory.Reboot: released.Reboots, memory.Restart: released.Restarts} {
		for node, count := range s.world.Count(kind) {
			if count > allowed[node] {
				t.Errorf("%s had %d %ss, and with the released planner %d", node, count, kind, allowed[node])
			}
		}
	}
	for _, write := range s.world.Writes {
		if node, isNode := write.After.(*corev1.Node); isNode {
			for _, label := range released.KeptLabels[node.Name] {
				if node.Labels[label] != "true" {
					t.Fatalf("%s lost the label %s, which the released planner left on", node.Name, label)
				}
			}
		}
	}
}
