package integration

import (
	"slices"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

var node = cluster.Node

func onArch(arch string, node kubelet.Node) kubelet.Node {
	node.Arch = arch
	return node
}

func compact() []kubelet.Node {
	return []kubelet.Node{node("master-0", "master", "worker", chosen), node("master-1", "master", "worker"), node("master-2", "master", "worker")}
}

// A shape's pools are those that its selected nodes must end up in.
var shapes = []struct {
	name       string
	nodes      []kubelet.Node
	customPool string
	spec       []change
	selected   string
	pools      string
}{
	{
		name: "all workers", nodes: append(cluster.Workers(3), cluster.Master("master-0")),
		selected: "worker-0 worker-1 worker-2", pools: "worker",
	},
	{
		name: "the worker role as a selector", nodes: append(cluster.Workers(2), cluster.Master("master-0")),
		spec: []change{selecting(mco.NodeRole + "worker=")}, selected: "worker-0 worker-1", pools: "worker",
	},
	{
		name: "a subset", nodes: append(subset(2, 3), cluster.Master("master-0")),
		spec: []change{selecting(chosen)}, selected: "worker-0 worker-1", pools: ownPool,
	},
	{
		name:  "a subset by expressions",
		nodes: []kubelet.Node{node("a", "worker", "zone=a"), node("b", "worker", "zone=b", "gpu=1"), node("c", "worker", "zone=c")},
		spec:  []change{selecting("zone in (a,b),!gpu")}, selected: "a", pools: ownPool,
	},
	{name: "compact", nodes: compact(), selected: "master-0 master-1 master-2", pools: "master"},
	{name: "a single node", nodes: compact()[:1], selected: "master-0", pools: "master"},
	{
		name: "a single node with a worker added", nodes: append(compact()[:1], cluster.Workers(1)...),
		selected: "master-0 worker-0", pools: "master worker",
	},
	{
		name: "every node", nodes: append(cluster.Workers(1), cluster.Master("master-0")),
		spec: []change{selecting("")}, selected: "master-0 worker-0", pools: "master worker",
	},
	{
		name: "all of another custom pool", customPool: "infra",
		nodes: append(cluster.Workers(1), node("infra-0", "worker", "infra"), node("infra-1", "worker", "infra")),
		spec:  []change{selecting(mco.NodeRole + "infra")}, selected: "infra-0 infra-1", pools: "infra",
	},
	{
		name: "workers and a custom pool that inherits from them", customPool: "infra",
		nodes:    append(cluster.Workers(1), node("infra-0", "worker", "infra")),
		selected: "infra-0 worker-0", pools: "infra worker",
	},
	{
		name: "workers but not a custom pool that would inherit from them", customPool: "infra",
		nodes:    append(cluster.Workers(2), node("infra-0", "infra")),
		selected: "worker-0 worker-1", pools: ownPool,
	},
	{
		name: "a subset and a custom pool", customPool: "infra",
		nodes: append(subset(1, 2), node("infra-0", "worker", "infra", chosen)),
		spec:  []change{selecting(chosen)}, selected: "infra-0 worker-0", pools: ownPool + " infra",
	},
	{
		name: "a pool named in the spec", customPool: "gpu",
		nodes: append(cluster.Workers(1), node("gpu-0", "worker", "gpu"), node("gpu-1", "worker", "gpu")),
		spec:  []change{inPool("gpu")}, selected: "gpu-0 gpu-1", pools: "gpu",
	},
	{
		name: "mixed architectures",
		nodes: []kubelet.Node{
			withTEE(node("amd", "worker"), "tdx"), onArch("arm64", node("arm", "worker")), onArch("s390x", withTEE(node("z", "worker"), "ibm-se")),
		},
		spec: []change{classes(qemu, tdx, "kata-qemu-se")}, selected: "amd arm z", pools: "worker",
	},
}

func TestEachChangeCostsOneRebootOfEachSelectedNodeAsPlanned(t *testing.T) {
	t.Parallel()
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			s := onOpenShift(t, shape.nodes...)
			if shape.customPool != "" {
				s.addPool(shape.customPool)
			}
			selected := strings.Fields(shape.selected)

			s.expectPlanned(kata(shape.spec...), selected...)
			s.apply(kata(shape.spec...))
			s.awaitInstalled(selected...)
			s.expectReboots(selected...)
			s.expectSet("nodes for "+qemu, s.schedulable(qemu), selected...)
			s.expectPlacement(selected, strings.Fields(shape.pools))
			s.expectPlanned(kata(shape.spec...))

			s.expectPlanned(changed(kata(shape.spec...), []change{payload(payloadV2)}), selected...)
			s.edit(payload(payloadV2))
			s.awaitInstalled(selected...)
			s.expectReboots(selected...)

			s.expectPlannedWith([]string{"--delete"}, kata(shape.spec...), selected...)
			s.uninstall()
			s.expectReboots(selected...)
			s.expectNeverStalled()
		})
	}
}

func (s *scene) poolOf(node string) string {
	rendered := strings.TrimPrefix(s.node(node).Annotations[mco.CurrentConfig], "rendered-")
	return rendered[:strings.LastIndex(rendered, "-")]
}

func (s *scene) expectPlacement(selected, pools []string) {
	s.Helper()
	var actual, recorded []string
	for _, name := range selected {
		actual = append(actual, s.poolOf(name))
		journal := s.machine(name).Journal()
		installed := slices.Index(journal, kubelet.BootInstall)
		s.expect(slices.Contains(journal[:installed-1], kubelet.Preflight) && slices.Contains(journal[installed:], kubelet.Verify),
			"%s must have a preflight, reboot, and then be verified: %v", name, journal)
	}
	s.expectSet("the selected nodes' pools", slices.Compact(slices.Sorted(slices.Values(actual))), pools...)
	installed := 0
	for _, pool := range s.runtime().Status.Placement.Pools {
		recorded, installed = append(recorded, pool.Name), installed+pool.Installed
		s.expect(pool.Owned == (pool.Name == ownPool), "pool %s has owned=%t", pool.Name, pool.Owned)
		s.expect(len(s.pool(pool.Name).OwnerReferences) == 0, "pool %s has an owner reference", pool.Name)
	}
	s.expectSet("the pools in the status", recorded, pools...)
	s.expect(installed == len(selected), "the pools count %d installed nodes", installed)
	for _, name := range s.ourConfigs() {
		owners := get(s, &mcfgv1.MachineConfig{}, name).OwnerReferences
		s.expect(len(owners) == 0 || strings.HasPrefix(name, "rendered-"), "MachineConfig %s has an owner reference", name)
	}
}

func TestChangingTheSelectorRebootsOnlyNodesWhoseFilesChange(t *testing.T) {
	t.Parallel()
	all, some := []change{defaultSelector}, []change{selecting(chosen)}
	for name, move := range map[string]struct {
		from, to               []change
		before, after, reboots string
	}{
		"from all workers to a subset": {all, some, "worker-0 worker-1", "worker-0", "worker-1"},
		"from a subset to all workers": {some, all, "worker-0", "worker-0 worker-1", "worker-1"},
		"to another subset":            {some, []change{selecting("!kata")}, "worker-0", "worker-1", "worker-0 worker-1"},
		"to a subset with a new payload": {
			all, append(some, payload(payloadV2)), "worker-0 worker-1", "worker-0", "worker-0 worker-1",
		},
		"to all workers with a new payload": {
			some, append(all, payload(payloadV2)), "worker-0", "worker-0 worker-1", "worker-0 worker-1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := onOpenShift(t, subset(1, 2)...)
			s.install(kata(move.from...), strings.Fields(move.before)...)
			if slices.ContainsFunc(strings.Fields(move.before), func(node string) bool { return strings.Contains(move.after, node) }) {
				s.expectPlanned(kata(move.to...), strings.Fields(move.reboots)...)
				s.edit(move.to...)
			} else {
				s.deselectAllAndConfirm(move.to, strings.Fields(move.reboots))
			}
			s.awaitInstalled(strings.Fields(move.after)...)
			s.rest()
			s.expectReboots(strings.Fields(move.reboots)...)
			s.uninstall()
			s.expectReboots(strings.Fields(move.after)...)
			s.expectNeverStalled()
		})
	}
}

// deselectAllAndConfirm checks that an edit is held, and that plan knows so, before it gives the confirmation.
func (s *scene) deselectAllAndConfirm(edits []change, reboots []string) {
	s.Helper()
	out, err := s.Ccruntime(s.Context(), s.toJSON(kata(edits...)), "plan", "-f", "-")
	s.expect(err != nil, "plan calls the edit unblocked")
	s.must(mentions("the plan", out, v1beta1.AnnotationConfirmRemoval))
	s.edit(edits...)
	message := s.awaitStalled(v1beta1.ReasonRemovalUnconfirmed)
	s.expectNoDisruption()
	s.tolerateStall(v1beta1.ReasonRemovalUnconfirmed)

	// With no manager, plan still has the whole change ahead of it.
	s.crashManager()
	s.follow(message, "annotate")
	confirmed := kata(edits...)
	confirmed.Annotations = s.runtime().Annotations
	s.expectPlanned(confirmed, reboots...)
	s.startManager()
}

func TestAPausedPoolRebootsNothingUntilItIsResumed(t *testing.T) {
	t.Parallel()
	for pool, selector := range map[string]change{mco.Worker: defaultSelector, ownPool: selecting(chosen)} {
		t.Run(pool, func(t *testing.T) {
			s := onOpenShift(t, subset(2, 2)...)
			s.pause(mco.Worker, true)
			s.apply(kata(selector))
			s.awaitStalled(v1beta1.ReasonPoolPaused, mco.Worker)
			s.expectNoDisruption()

			s.pause(mco.Worker, false)
			s.awaitInstalled("worker-0", "worker-1")
			s.expectReboots("worker-0", "worker-1")

			s.pause(mco.Worker, true)
			s.await(func() error { return unless(s.pool(pool).Spec.Paused, "%s is not paused", pool) })
			s.edit(payload(payloadV2))
			s.awaitStalled(v1beta1.ReasonPoolPaused, mco.Worker)
			s.expectNoDisruption()
			s.pause(mco.Worker, false)
			s.awaitInstalled("worker-0", "worker-1")
			s.expectReboots("worker-0", "worker-1")

			s.pause(mco.Worker, true)
			s.deleteRuntime()
			s.awaitStalled(v1beta1.ReasonPoolPaused, mco.Worker)
			s.expectNoDisruption()
			s.pause(mco.Worker, false)
			s.awaitNoTrace()
			s.expectReboots("worker-0", "worker-1")
		})
	}
}

func TestOurPoolKeepsTheWorkerPoolsPaceUnlessTheSpecSetsOne(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.patch(&mcfgv1.MachineConfigPool{}, mco.Worker, `{"spec":{"maxUnavailable":"30%%"}}`)
	s.install(kata(selecting(chosen)), "worker-0")
	awaitPace := func(want string) {
		s.await(func() error {
			got := s.pool(ownPool).Spec.MaxUnavailable
			return unless(got != nil && got.String() == want, "maxUnavailable is %v, want %s", got, want)
		})
	}
	awaitPace("30%")
	s.edit(atOnce("2"))
	awaitPace("2")
	s.expectNoDisruption()
}

func TestPartOfAPoolIsBlockedAndTheRestProceeds(t *testing.T) {
	t.Parallel()
	for pool, nodes := range map[string][]kubelet.Node{
		mco.Master: {node("picked", "master", "worker", chosen), node("other", "master", "worker")},
		"infra":    {node("picked", "infra", "worker", chosen), node("other", "infra", "worker")},
	} {
		t.Run(pool, func(t *testing.T) {
			s := onOpenShift(t, append(nodes, subset(1, 1)...)...)
			s.addPool("infra")
			s.apply(kata(selecting(chosen)))
			s.awaitCompleted("worker-0")
			s.awaitStalled(v1beta1.ReasonPlacementBlocked, "picked", pool)
			s.awaitFailed("picked", pool)
			s.expectReboots("worker-0")
			s.awaitEvent(corev1.EventTypeWarning, v1beta1.ReasonPlacementBlocked)

			s.label("other", chosen)
			s.awaitInstalled("other", "picked", "worker-0")
			s.expectReboots("other", "picked")
		})
	}
}

func TestAMissingPoolIsNamedAndAwaited(t *testing.T) {
	s := onOpenShift(t, node("gpu-0", "worker", "gpu"), node("worker-0", "worker"))
	s.apply(kata(inPool("gpu")))
	s.awaitStalled(v1beta1.ReasonPoolNotFound, "gpu")
	s.create(mco.NewPool("gpu"))
	s.awaitInstalled("gpu-0")
	s.expectReboots("gpu-0")
}
