package sequence

import (
	"maps"
	"slices"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// layout holds the labels of each node of a cluster.
type layout map[string][]string

// onLayout is an OpenShift cluster with exactly these nodes, and a custom pool if one is named.
func onLayout(t *testing.T, nodes layout, customPool string) *scene {
	s := newScene(t, memory.NewOpenShift())
	if customPool != "" {
		s.addPool(customPool)
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		s.addNode(name, nodes[name]...)
	}
	return s
}

func onArch(arch string) string { return corev1.LabelArchStable + "=" + arch }

const asGPU = mco.NodeRole + "gpu="

// A shape's pools are those that its selected nodes must end up in.
var shapes = map[string]struct {
	nodes           layout
	customPool      string
	spec            []change
	selected, pools string
}{
	"all workers": {
		nodes:    layout{"master-0": {asMaster}, "worker-0": {asWorker}, "worker-1": {asWorker}, "worker-2": {asWorker}},
		selected: "worker-0 worker-1 worker-2", pools: "worker",
	},
	"the worker role as a selector": {
		nodes: layout{"master-0": {asMaster}, "worker-0": {asWorker}, "worker-1": {asWorker}},
		spec:  []change{selecting(asWorker)}, selected: "worker-0 worker-1", pools: "worker",
	},
	"a subset": {
		nodes: layout{"master-0": {asMaster}, "worker-0": {asWorker, inTeamA}, "worker-1": {asWorker, inTeamA}, "worker-2": {asWorker}},
		spec:  []change{forTeam("a")}, selected: "worker-0 worker-1", pools: ourPool,
	},
	"a subset by expressions": {
		nodes: layout{"a": {asWorker, "zone=a"}, "b": {asWorker, "zone=b", "gpu=1"}, "c": {asWorker, "zone=c"}},
		spec:  []change{selecting("zone in (a,b),!gpu")}, selected: "a", pools: ourPool,
	},
	"compact": {
		nodes:    layout{"master-0": {asMaster, asWorker}, "master-1": {asMaster, asWorker}, "master-2": {asMaster, asWorker}},
		selected: "master-0 master-1 master-2", pools: "master",
	},
	"a single node": {
		nodes:    layout{"master-0": {asMaster, asWorker}},
		selected: "master-0", pools: "master",
	},
	"a single node with a worker added": {
		nodes:    layout{"master-0": {asMaster, asWorker}, "worker-0": {asWorker}},
		selected: "master-0 worker-0", pools: "master worker",
	},
	"every node": {
		nodes: layout{"master-0": {asMaster}, "worker-0": {asWorker}},
		spec:  []change{selecting("")}, selected: "master-0 worker-0", pools: "master worker",
	},
	"all of another custom pool": {
		nodes: layout{"worker-0": {asWorker}, "infra-0": {asWorker, asInfra}, "infra-1": {asWorker, asInfra}}, customPool: "infra",
		spec: []change{selecting(mco.NodeRole + "infra")}, selected: "infra-0 infra-1", pools: "infra",
	},
	"workers and a custom pool that inherits from them": {
		nodes: layout{"worker-0": {asWorker}, "infra-0": {asWorker, asInfra}}, customPool: "infra",
		selected: "infra-0 worker-0", pools: "infra worker",
	},
	"workers but not a custom pool that would inherit from them": {
		nodes: layout{"worker-0": {asWorker}, "worker-1": {asWorker}, "infra-0": {asInfra}}, customPool: "infra",
		selected: "worker-0 worker-1", pools: ourPool,
	},
	"a subset and a custom pool": {
		nodes: layout{"worker-0": {asWorker, inTeamA}, "worker-1": {asWorker}, "infra-0": {asWorker, asInfra, inTeamA}}, customPool: "infra",
		spec: []change{forTeam("a")}, selected: "infra-0 worker-0", pools: ourPool + " infra",
	},
	"a pool named in the spec": {
		nodes: layout{"worker-0": {asWorker}, "gpu-0": {asWorker, asGPU}, "gpu-1": {asWorker, asGPU}}, customPool: "gpu",
		spec: []change{inPool("gpu")}, selected: "gpu-0 gpu-1", pools: "gpu",
	},
	"mixed architectures": {
		nodes: layout{"amd": {asWorker}, "arm": {asWorker, onArch("arm64")}, "z": {asWorker, onArch("s390x")}},
		spec:  []change{classes(qemu, tdx, se)}, selected: "amd arm z", pools: "worker",
	},
}

// prepareShape gives each machine the TEE of its architecture, and taints the masters that are not workers too.
func (s *scene) prepareShape() {
	tees := map[string][]string{"amd64": {"tdx"}, "s390x": {"ibm-se"}}
	for _, node := range s.nodes() {
		s.world.Host(node.Name).Model.TEEs = tees[node.Labels[corev1.LabelArchStable]]
		roles := labels.Set(node.Labels)
		if roles.Has(mco.NodeRole+mco.Master) && !roles.Has(workerLabel) {
			s.setTaints(node.Name, corev1.Taint{Key: mco.NodeRole + mco.Master, Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

func TestEachChangeCostsOneRebootOfEachSelectedNodeAsPlanned(t *testing.T) {
	t.Parallel()
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onLayout(t, shape.nodes, shape.customPool)
			s.prepareShape()
			if shape.pools == ourPool+" infra" {
				// The first node of our pool does not wait for the shared pool, whose pace is the MCO's.
				s.tolerate(unprovedSpread)
			}
			selected, file := strings.Fields(shape.selected), newRuntime("kata", shape.spec...)

			s.expectSet("reboots planned for the install", s.previewFile(file, false).Reboots, selected...)
			s.create("kata", shape.spec...)
			s.awaitInstalled(selected...)
			s.expectDisrupted(memory.Reboot, selected...)
			s.expectSchedulable(qemu, selected...)
			s.expectPlacement(selected, strings.Fields(shape.pools))
			s.expectSet("reboots planned for no change", s.previewFile(file, false).Reboots)

			s.expectSet("reboots planned for the upgrade", s.preview([]change{payload(payloadV2)}).Reboots, selected...)
			s.edit("kata", "upgrade", payload(payloadV2))
			s.awaitInstalled(selected...)
			s.expectDisrupted(memory.Reboot, selected...)

			s.expectSet("reboots planned for the deletion", s.previewFile(file, true).Reboots, selected...)
			s.deleteAll()
			s.expectDisrupted(memory.Reboot, selected...)
			s.expectNeverStalled()
		})
	}
}

// poolsOf lists the pools whose rendered MachineConfigs some nodes run.
func (s *scene) poolsOf(nodes ...string) (pools []string) {
	for _, name := range nodes {
		rendered := s.config(s.node(name).Annotations[mco.CurrentConfig])
		pools = append(pools, metav1.GetControllerOf(rendered).Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(pools)))
}

func (s *scene) expectPlacement(selected, pools []string) {
	s.Helper()
	s.expectSet("the selected nodes' pools", s.poolsOf(selected...), pools...)
	for _, name := range selected {
		journal := s.world.Host(name).Journal
		installed := slices.Index(journal, nodehost.BootInstall)
		inOrder := slices.Contains(journal[:installed], nodehost.Preflight) && slices.Contains(journal[installed:], nodehost.Verify)
		s.must(unless(inOrder, "%s must have a preflight, reboot, and then be verified: %v", name, journal))
	}

	var recorded []string
	installed := 0
	for _, pool := range s.runtime("kata").Status.Placement.Pools {
		recorded, installed = append(recorded, pool.Name), installed+pool.Installed
		s.must(unless(pool.Owned == (pool.Name == ourPool), "pool %s has owned=%t", pool.Name, pool.Owned))
		s.must(unless(len(s.pool(pool.Name).OwnerReferences) == 0, "pool %s has an owner reference", pool.Name))
	}
	s.expectSet("the pools in the status", recorded, pools...)
	s.must(unless(installed == len(selected), "the pools count %d installed nodes", installed))
	for _, config := range memory.All[*mcfgv1.MachineConfig](s.world) {
		isRendered := strings.HasPrefix(config.Name, "rendered-")
		s.must(unless(isRendered || len(config.OwnerReferences) == 0, "MachineConfig %s has an owner reference", config.Name))
	}
}

func TestChangingTheSelectorRebootsOnlyNodesWhoseFilesChange(t *testing.T) {
	t.Parallel()
	for name, move := range map[string]struct {
		from           method
		to             []change
		after, reboots string
	}{
		"from all workers to a subset":      {workerRole, []change{forTeam("a")}, "worker-0", "worker-1"},
		"from a subset to all workers":      {ownPool, []change{forAllWorkers}, "worker-0 worker-1", "worker-1"},
		"to a subset with a new payload":    {workerRole, []change{forTeam("a"), payload(payloadV2)}, "worker-0", "worker-0 worker-1"},
		"to all workers with a new payload": {ownPool, []change{forAllWorkers, payload(payloadV2)}, "worker-0 worker-1", "worker-0 worker-1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := move.from.onOneOfTwo().installed(t)
			s.expectSet("planned reboots", s.preview(move.to).Reboots, strings.Fields(move.reboots)...)
			s.edit("kata", "another selector", move.to...)
			s.converge()
			s.expectDisrupted(memory.Reboot, strings.Fields(move.reboots)...)
			s.deleteAll()
			s.expectDisrupted(memory.Reboot, strings.Fields(move.after)...)
			s.expectNeverStalled()
		})
	}
}

func TestAMoveToAnotherSubsetIsHeldUntilItIsConfirmedAndPlanKnowsSo(t *testing.T) {
	t.Parallel()
	s := ownPool.onOneOfTwo().installed(t)
	s.must(unless(len(s.preview([]change{forTeam("b")}).Blocked) > 0, "plan calls the edit unblocked"))
	s.expectPreview([]change{forTeam("b")}, v1beta1.AnnotationConfirmRemoval)
	s.edit("kata", "select team b", forTeam("b"))
	s.expectNoDisruption()
	s.expectStatus(stalled, v1beta1.ReasonRemovalUnconfirmed)

	// Before the manager's next pass, plan still has the whole change ahead of it.
	s.manual = true
	s.follow("kata")
	s.expectSet("planned reboots", s.preview(nil).Reboots, bothWorkers...)
	s.manual = false
	s.catchUp()
	s.converge()
	s.expectDisrupted(memory.Reboot, bothWorkers...)
	s.deleteAll()
	s.expectDisrupted(memory.Reboot, "worker-1")
	s.expectNeverStalled(v1beta1.ReasonRemovalUnconfirmed)
}

func TestPartOfAPoolIsBlockedAndTheRestProceeds(t *testing.T) {
	t.Parallel()
	for pool, role := range map[string]string{mco.Master: asMaster, "infra": asInfra} {
		t.Run(pool, func(t *testing.T) {
			t.Parallel()
			s := onLayout(t, layout{"picked": {role, asWorker, inTeamA}, "other": {role, asWorker}, "worker-0": {asWorker, inTeamA}}, "infra")
			s.create("kata", forTeam("a"))
			s.settle()
			s.expectCompleted("worker-0")
			s.expectStatus(stalled, v1beta1.ReasonPlacementBlocked, "picked", pool)
			s.expectFailed("picked", pool)
			s.expectDisrupted(memory.Reboot, "worker-0")

			s.assign("other", "a")
			s.converge()
			s.expectDisrupted(memory.Reboot, "other", "picked")
		})
	}
}

func TestAMissingPoolIsNamedAndAwaited(t *testing.T) {
	t.Parallel()
	s := onLayout(t, layout{"gpu-0": {asWorker, asGPU}, "worker-0": {asWorker}}, "")
	s.create("kata", inPool("gpu"))
	s.expectStatus(stalled, v1beta1.ReasonPoolNotFound, "gpu")
	s.add(mco.NewPool("gpu"))
	s.awaitInstalled("gpu-0")
	s.expectDisrupted(memory.Reboot, "gpu-0")
}
