package sequence

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/test/standin/memory"
)

const releasedStates = "testdata/released"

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
	// Revision is the one that the nodes ended on. Only the files of 3dd39c2 give it.
	Revision string `json:"revision"`
	// Stalled is the reason with which the CcRuntime ended, and is empty if it became Ready.
	Stalled string `json:"stalled"`
}

// Each folder of testdata/released was written by the planner of the commit that it is named after.
// The files are frozen: -update leaves them alone, and no later planner may write them anew.
//
// Each has CcRuntime kata on three workers, at one of these moments:
//   - at-rest, and attesting, which is at rest with a confidential class and a key broker;
//   - mid-upgrade: worker-0 is done, worker-1 is rebooting or under the installer, and worker-2 has yet to begin;
//   - mid-rollback: an update has failed on worker-0, which has yet to get the earlier revision back.
func TestStateFromAReleasedOperatorCostsNoFurtherDisruption(t *testing.T) {
	t.Parallel()
	files, err := fs.Glob(os.DirFS(releasedStates), "*/*.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no released states: %v", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(file, ".json")
		for operator, image := range map[string]string{"same installer": installerV1, "newer installer": installerV2} {
			t.Run(name+" with the "+operator, func(t *testing.T) {
				t.Parallel()
				continueFrom(t, name, image)
			})
		}
	}
}

func restoreReleased(t *testing.T, name string) (*scene, map[string]sequel) {
	var state releasedState
	data, err := os.ReadFile(filepath.Join(releasedStates, name+".json"))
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
	// A newer installer must cost no more than the same one did. 3dd39c2 took it for a reason to try a failed revision again.
	released := sequels[installerV1]
	s.manager = newManager(s.world, installerImage)
	s.admin("upgrade the operator", func() {})
	if released.Stalled == "" {
		s.converge()
	} else {
		s.linger(2 * time.Minute)
		s.expectStalled("kata", released.Stalled)
	}

	if got := s.runtime("kata").Status.Revision; released.Revision != "" && got != released.Revision {
		t.Errorf("the revision is %s, and with the released planner %s", got, released.Revision)
	}
	for kind, allowed := range map[memory.DisruptionKind]map[string]int{memory.Reboot: released.Reboots, memory.Restart: released.Restarts} {
		for node, count := range s.world.Count(kind) {
			if count > allowed[node] {
				t.Errorf("%s had %d %ss, and with the released planner %d", node, count, kind, allowed[node])
			}
		}
	}
	for _, write := range s.world.Writes {
		// A node that gets a new revision closes until its canary has run, which a662d4f did not wait for.
		if node, isNode := write.After.(*corev1.Node); isNode && s.world.Count(memory.Restart)[node.Name] == 0 {
			for _, label := range released.KeptLabels[node.Name] {
				if node.Labels[label] != "true" {
					t.Fatalf("%s lost the label %s, which the released planner left on", node.Name, label)
				}
			}
		}
	}
}
