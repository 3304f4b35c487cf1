package rollout

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const gpuClass = "kata-qemu-nvidia-gpu-snp"

// upgradedFromTheFirstRelease has one node, which that release has given a class with no guest pull.
func upgradedFromTheFirstRelease(t *testing.T, onOpenShift bool) *world {
	w := newWorld(t, readyNode("a", "worker"))
	if onOpenShift {
		w.withPools()
	}
	w.cr.Spec.Rollout.SkipPreflight, w.isFirstRelease = true, true
	w.cr.Spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: "kata-qemu"}, {Name: gpuClass}}
	w.settle()
	w.isFirstRelease = false
	return w
}

func (w *world) gpuSelector() string {
	return w.RuntimeClass(gpuClass).Scheduling.NodeSelector["nvidia.com/cc.ready.state"]
}

func TestNewDefaultsWaitForTheAdmin(t *testing.T) {
	for carrier, onOpenShift := range map[string]bool{"DaemonSet": false, "MachineConfig": true} {
		t.Run(carrier, func(t *testing.T) {
			w := upgradedFromTheFirstRelease(t, onOpenShift)
			installed, plan := w.plan.Revision, w.next()
			if len(plan.Steps)+len(plan.Patches) > 0 || plan.Update == nil || !strings.Contains(plan.Update.Message, "defaults for "+gpuClass+",") {
				t.Fatalf("the new operator makes the steps %v and %v, and offers %v", plan.Steps, plan.Patches, plan.Update)
			}
			w.cr.Annotations = map[string]string{v1beta1.AnnotationUpdate: "some earlier update"}
			if w.settle(); w.plan.Revision != installed || w.gpuSelector() != "" {
				t.Fatal("the acceptance of another update let this one in")
			}
			w.cr.Annotations[v1beta1.AnnotationUpdate] = regexp.MustCompile(`/update=(\w+)`).FindStringSubmatch(plan.Update.Message)[1]
			if w.settle(); w.plan.Revision == installed || w.plan.Update != nil || w.gpuSelector() != "true" {
				t.Fatalf("once accepted, the revision is %s and the update %v", w.plan.Revision, w.plan.Update)
			}
		})
		t.Run(carrier+" from Git", func(t *testing.T) {
			w := upgradedFromTheFirstRelease(t, onOpenShift)
			w.cr.Spec.Rollout.AcceptUpdate = regexp.MustCompile(`/update=(\w+)`).FindStringSubmatch(w.next().Update.Message)[1]
			if w.settle(); w.plan.Update != nil || w.gpuSelector() != "true" {
				t.Fatalf("once accepted, the update is %v", w.plan.Update)
			}
		})
		t.Run(carrier+" with an edit", func(t *testing.T) {
			w := upgradedFromTheFirstRelease(t, onOpenShift)
			w.cr.Spec.Config.PayloadImage = "example.com/payload:2"
			if w.settle(); w.plan.Revision != w.plan.Resolved.Spec.Revision() || w.plan.Update != nil {
				t.Errorf("the defaults did not come with the edit; the update is %v", w.plan.Update)
			}
		})
	}
}

func TestAnUndoneEditLeavesTheDefaultsWaiting(t *testing.T) {
	w := upgradedFromTheFirstRelease(t, false)
	installed := w.plan.Revision
	w.finish("a", result.Result{Action: result.Apply, Revision: installed, Classes: []result.Class{{Name: "kata-qemu", Ready: true}}})
	w.expect("Installed")
	w.cr.Spec.Rollout.SkipPreflight, w.cr.Spec.Config.PayloadImage = false, "example.com/mistyped:2"
	w.expect("InProgress/Preflight")
	w.cr.Spec.Config.PayloadImage = "example.com/payload:1"
	if w.expect("Installed"); w.plan.Revision != installed || w.plan.Update == nil {
		t.Errorf("the revision is %s, and the update %v", w.plan.Revision, w.plan.Update)
	}
}

func TestAMachineConfigIsKeptFromACRIOWithAnotherStorageDriver(t *testing.T) {
	w := newWorld(t, readyNode("a", "worker")).withPools()
	w.expect("InProgress/Preflight")
	at := slices.IndexFunc(w.DaemonSets, func(set appsv1.DaemonSet) bool {
		return nodepod.ActionOf(set.Labels[v1beta1.LabelTask]) == result.Preflight
	})
	w.finish("a", result.Result{Action: result.Preflight, StorageDriver: "btrfs"})
	pod := fleet.Find(w.Pods, "pod-a")
	pod.Labels["name"] = w.DaemonSets[at].Name
	if w.expect("Failed/PreflightFailed"); len(w.MachineConfigs) > 0 || !strings.Contains(w.plan.Nodes[0].Message, "btrfs") {
		t.Errorf("there are %d MachineConfigs, and the node says: %s", len(w.MachineConfigs), w.plan.Nodes[0].Message)
	}
}
