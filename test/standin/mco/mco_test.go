package mco_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

type rig struct {
	*testing.T
	*cluster.Cluster
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) await(what string, holds func() bool) {
	r.Helper()
	if wait.PollUntilContextTimeout(r.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		r.Fatalf("never happened: %s", what)
	}
}

func (r rig) settle() {
	r.Helper()
	r.await("the MCO is idle", func() bool {
		idle, err := r.MCO.Idle(r.Context())
		r.must(err)
		return idle
	})
}

func (r rig) create(objects ...client.Object) {
	r.Helper()
	for _, object := range objects {
		r.must(r.Client.Create(r.Context(), object))
	}
}

func (r rig) patch(object client.Object, name, format string, args ...any) {
	r.Helper()
	object.SetName(name)
	r.must(r.Client.Patch(r.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (r rig) addRole(node, role string) {
	r.patch(&corev1.Node{}, node, `{"metadata":{"labels":{%q:""}}}`, mco.NodeRole+role)
}

func (r rig) annotation(name, key string) string {
	node := &corev1.Node{}
	r.must(r.Client.Get(r.Context(), client.ObjectKey{Name: name}, node))
	return node.Annotations[key]
}

func (r rig) status(name string) mcfgv1.MachineConfigPoolStatus {
	pool := &mcfgv1.MachineConfigPool{}
	r.must(r.Client.Get(r.Context(), client.ObjectKey{Name: name}, pool))
	return pool.Status
}

// condition returns the message of a pool's condition, and whether it is True.
func (r rig) condition(name string, kind mcfgv1.MachineConfigPoolConditionType) (string, bool) {
	for _, condition := range r.status(name).Conditions {
		if condition.Type == kind {
			return condition.Message, condition.Status == corev1.ConditionTrue
		}
	}
	return "", false
}

func (r rig) awaitCondition(pool string, kind mcfgv1.MachineConfigPoolConditionType, text string) {
	r.Helper()
	r.await(pool+" is "+string(kind), func() bool {
		message, holds := r.condition(pool, kind)
		return holds && strings.Contains(message, text)
	})
}

func (r rig) expectReboots(want map[string]int) {
	r.Helper()
	r.settle()
	if got := r.MCO.Reboots(); !maps.Equal(got, want) {
		r.Errorf("reboots are %v, want %v", got, want)
	}
}

func (r rig) awaitViolation(rule sim.Rule) {
	r.Helper()
	r.await(string(rule), func() bool {
		return slices.ContainsFunc(r.World.Violations(), func(v sim.Violation) bool { return v.Rule == rule })
	})
}

func motd(name, role, text string) *mcfgv1.MachineConfig {
	return mco.NewConfig(name, role, map[string]string{"/etc/motd": text})
}

var cases = map[string]func(rig){
	"a master with the worker role stays in the master pool": func(r rig) {
		r.create(motd("50-motd", mco.Worker, "hello"))
		r.expectReboots(map[string]int{"worker-0": 1, "worker-1": 1})
	},
	"a pool still shows Updated just after an edit": func(r rig) {
		release := r.MCO.HoldRendering()
		r.create(motd("50-motd", mco.Worker, "hello"))
		if _, updated := r.condition(mco.Worker, mcfgv1.MachineConfigPoolUpdated); !updated {
			r.Error("the pool knew of the edit before it was rendered")
		}
		release()
		r.expectReboots(map[string]int{"worker-0": 1, "worker-1": 1})
	},
	"one node at a time is down": func(r rig) {
		release := r.Fleet.Machine("worker-0").Hold(nodehost.Boot)
		r.create(motd("50-motd", mco.Worker, "hello"))
		r.await("worker-0 boots", func() bool { return r.Fleet.Machine("worker-0").Count(nodehost.Boot) == 1 })
		r.awaitCondition(mco.Worker, mcfgv1.MachineConfigPoolUpdating, "")
		if r.annotation("worker-0", mco.State) != mco.Working || r.MCO.Reboots()["worker-1"] != 0 {
			r.Errorf("worker-0 is %s, and the reboots are %v", r.annotation("worker-0", mco.State), r.MCO.Reboots())
		}
		release()
		r.expectReboots(map[string]int{"worker-0": 1, "worker-1": 1})
	},
	"joining a pool of equal content costs no reboot": func(r rig) {
		r.create(mco.NewPool("infra"))
		r.addRole("worker-0", "infra")
		r.expectReboots(map[string]int{})
		if current := r.annotation("worker-0", mco.CurrentConfig); !strings.HasPrefix(current, "rendered-infra-") {
			r.Errorf("worker-0 runs %s", current)
		}
	},
	"a custom pool's file wins over the worker's whatever its name": func(r rig) {
		r.create(motd("99-motd", mco.Worker, "worker"), motd("10-motd", "infra", "infra"), mco.NewPool("infra"))
		r.addRole("worker-0", "infra")
		r.settle()
		rendered := &mcfgv1.MachineConfig{}
		r.must(r.Client.Get(r.Context(), client.ObjectKey{Name: r.annotation("worker-0", mco.CurrentConfig)}, rendered))
		if files, err := mco.Files(rendered); err != nil || string(files["/etc/motd"]) != "infra" || len(files) != 2 {
			r.Errorf("the files are %q, %v", files, err)
		}
	},
	"a paused pool renders and waits": func(r rig) {
		r.patch(&mcfgv1.MachineConfigPool{}, mco.Worker, `{"spec":{"paused":true}}`)
		r.create(motd("50-motd", mco.Worker, "hello"))
		r.expectReboots(map[string]int{})
		r.patch(&mcfgv1.MachineConfigPool{}, mco.Worker, `{"spec":{"paused":false}}`)
		r.expectReboots(map[string]int{"worker-0": 1, "worker-1": 1})
	},
	"a node in two custom pools is unmanaged": func(r rig) {
		r.create(mco.NewPool("a"), mco.NewPool("b"))
		r.addRole("worker-0", "a")
		r.addRole("worker-0", "b")
		r.awaitViolation(mco.TwoCustomPools)
		r.create(motd("50-motd", mco.Worker, "hello"))
		r.expectReboots(map[string]int{"worker-1": 1})
	},
	"a pool deleted early degrades its nodes": func(r rig) {
		r.create(mco.NewPool("infra"))
		r.addRole("worker-0", "infra")
		r.settle()
		r.must(r.Client.Delete(r.Context(), &mcfgv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: "infra"}}))
		r.awaitViolation(mco.PoolDeletedEarly)
	},
	"a failed drain holds up the pool": func(r rig) {
		r.MCO.FailDrain("worker-0", "cannot evict")
		r.create(motd("50-motd", mco.Worker, "hello"))
		r.awaitCondition(mco.Worker, mcfgv1.MachineConfigPoolNodeDegraded, "cannot evict")
		r.expectReboots(map[string]int{})
		r.MCO.FailDrain("worker-0", "")
		r.await("the pool goes on", func() bool { return r.MCO.Reboots()["worker-1"] == 1 })
	},
	"what cannot be reconciled stops the rendering": func(r rig) {
		config := motd("50-link", mco.Worker, "")
		config.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.2.0"},"storage":{"links":[{"path":"/etc/a","target":"/etc/b"}]}}`)
		r.create(config)
		r.awaitCondition(mco.Worker, mcfgv1.MachineConfigPoolRenderDegraded, "50-link")
		r.awaitViolation(mco.ConfigRejected)
	},
}

// simulate runs a case on two workers and a master, once the MCO is idle.
func simulate(t *testing.T, plane *controlplane.ControlPlane, pace mco.Options, run func(rig)) {
	c, err := cluster.Simulate(t.Context(), plane, cluster.Options{MCO: pace})
	r := rig{t, c}
	r.must(err)
	defer func() {
		c.StopStandIns()
		r.must(cluster.Wipe(t.Context(), plane))
	}()
	r.must(c.Join(t.Context(), append(cluster.Workers(2), cluster.Node("master-0", mco.Master, mco.Worker))...))
	r.settle()
	run(r)
}

func TestStandInFollowsTheRealRules(t *testing.T) {
	plane, err := controlplane.Start(t.Context(), controlplane.Options{OpenShift: true})
	rig{T: t}.must(err)
	defer plane.Stop()
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			simulate(t, plane, mco.Options{RenderDelay: time.Millisecond, NodeDelay: time.Millisecond}, run)
		})
	}
	t.Run("a slow MCO is idle only when a pool's status has caught up with its nodes", func(t *testing.T) {
		simulate(t, plane, mco.Options{RenderDelay: time.Millisecond, NodeDelay: 500 * time.Millisecond}, func(r rig) {
			if status := r.status(mco.Worker); status.ReadyMachineCount != 2 {
				r.Errorf("%d of %d workers are ready, want both", status.ReadyMachineCount, status.MachineCount)
			}
		})
	})
}
