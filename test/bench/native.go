package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

var nativeColumns = []string{"Writes a node", "Writes at rest", memoryColumn, "CcRuntime object", "Manager's CPU time", "Install time"}

const (
	wave         = "10%"
	instanceType = "metal.24xlarge"
	// The kubelet lists this many images at most.
	imagesPerNode = 50
	// An old cluster keeps many rendered MachineConfigs that no node uses.
	oldRenders, renderBytes = 200, 256 << 10
	// growthAllowance is for noise, when a larger fleet's cost per node is held against a smaller one's.
	growthAllowance = 1.25
	// Two of the three classes can run on these nodes, and each gets a canary.
	canariesPerNode                = 2
	writesPerNode, writesPerCanary = 4, 3
	// cpuTargetNodes is the largest fleet that has a target for CPU time.
	cpuTargetNodes = 5000
)

// fleetKind is one way to install with the built-in installer.
type fleetKind struct {
	openShift bool
	// ownPool selects the nodes by a label other than the worker role, so that the manager makes a pool for them.
	ownPool   bool
	cpuTarget time.Duration
}

var (
	daemonSetFleet  = fleetKind{cpuTarget: 25 * time.Second}
	workerPoolFleet = fleetKind{openShift: true, cpuTarget: 40 * time.Second}
	ownPoolFleet    = fleetKind{openShift: true, ownPool: true, cpuTarget: 40 * time.Second}
)

// realisticNodes have the names, labels and image lists of a cloud's.
func realisticNodes(count int) []kubelet.Node {
	images := make([]corev1.ContainerImage, imagesPerNode)
	for i := range images {
		repository := fmt.Sprintf("registry.example/platform/component-%d", i)
		images[i] = corev1.ContainerImage{SizeBytes: 400 << 20, Names: []string{fmt.Sprintf("%s@sha256:%x", repository, sha256.Sum256([]byte(repository))), repository + ":v1.2.3"}}
	}
	nodes := make([]kubelet.Node, count)
	for i := range nodes {
		zone := fmt.Sprintf("region-1%c", 'a'+i%3)
		nodes[i] = cluster.Node(fmt.Sprintf("ip-10-0-%d-%d.region-1.compute.example", i/250, i%250), mco.Worker,
			"beta.kubernetes.io/arch=amd64", "beta.kubernetes.io/os=linux", "node.openshift.io/os_id=rhcos",
			"beta.kubernetes.io/instance-type="+instanceType, "node.kubernetes.io/instance-type="+instanceType,
			"failure-domain.beta.kubernetes.io/region=region-1", "failure-domain.beta.kubernetes.io/zone="+zone,
			"topology.kubernetes.io/region=region-1", "topology.kubernetes.io/zone="+zone, "topology.csi.example/zone="+zone)
		nodes[i].Images = images
	}
	return nodes
}

// addClutter adds what the manager must not hold in memory: other people's pods, and old renders.
func addClutter(ctx context.Context, c *cluster.Cluster) error {
	objects := []client.Object{}
	for i := range len(c.Fleet.Machines()) {
		objects = append(objects, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("app-", i)},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: "app", Image: "registry.example/app:1", Env: []corev1.EnvVar{{Name: "SETTINGS", Value: strings.Repeat("x", 4<<10)}},
			}}},
		})
	}
	err := c.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "default"}})
	if c.OpenShift {
		for i := range oldRenders {
			render := mco.NewConfig(fmt.Sprintf("rendered-worker-%032x", i), "", map[string]string{"/etc/bulk": strings.Repeat("x", renderBytes)})
			render.Labels = nil
			objects = append(objects, render)
		}
		pace := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"maxUnavailable":%q}}`, wave))
		err = errors.Join(err, c.Client.Patch(ctx, &mcfgv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: mco.Worker}}, pace))
	}
	return errors.Join(err, each(objects, func(object client.Object) error { return c.Client.Create(ctx, object) }))
}

type nativeFigures struct {
	nodes, writes, writesAtRest, objectBytes int
	memory                                   float64
	cpu, install                             time.Duration
}

// native measures a whole install, and holds each fleet's cost per node against the first's.
func native(kind fleetKind, canaries bool) func(context.Context, int) (row, error) {
	var first nativeFigures
	writeLimit := writesPerNode
	if canaries {
		writeLimit += writesPerCanary * canariesPerNode
	}
	return func(ctx context.Context, size int) (row, error) {
		f, err := measureNative(ctx, kind, size, canaries)
		if err != nil {
			return row{}, err
		}
		if first.nodes == 0 {
			first = f
		}
		var r row
		perNode, kibibytes, growth := float64(f.writes)/float64(size), float64(f.objectBytes)/1024, float64(size)/float64(first.nodes)
		r.add("%.2f", perNode)
		r.add("%d", f.writesAtRest)
		r.addMemory(f.memory, size)
		r.add("%.0f KiB", kibibytes)
		r.add("%.1f s", f.cpu.Seconds())
		r.add("%.0f s", f.install.Seconds())
		r.atMost("the number of writes a node", perNode, float64(writeLimit))
		r.atMost("the number of writes at rest", float64(f.writesAtRest), 0)
		r.atMost("the CcRuntime's size in KiB", kibibytes, 512)
		r.atMost("CPU time in seconds, against the first fleet's", f.cpu.Seconds(), first.cpu.Seconds()*growth*growthAllowance)
		if size <= cpuTargetNodes {
			r.atMost("CPU time in seconds", f.cpu.Seconds(), kind.cpuTarget.Seconds())
		}
		return r, nil
	}
}

func benchConfig() v1beta1.InstallConfig {
	return v1beta1.InstallConfig{
		PayloadImage:   "registry.example/kata-deploy:bench",
		RuntimeClasses: []v1beta1.RuntimeClass{{Name: "kata-qemu"}, {Name: "kata-clh"}, {Name: "kata-qemu-tdx"}},
	}
}

func measureNative(ctx context.Context, kind fleetKind, size int, canaries bool) (nativeFigures, error) {
	f := nativeFigures{nodes: size}
	// A round of the MCO stand-in visits every node, so its rounds thin out as the fleet grows.
	pace := cluster.Options{MCO: mco.Options{NodeDelay: time.Duration(size) * 200 * time.Microsecond}}
	c, stop, err := cluster.Launch(ctx, controlplane.Options{OpenShift: kind.openShift}, pace, realisticNodes(size)...)
	if err != nil {
		return f, err
	}
	defer stop()
	if !canaries {
		c.Fleet.AllowUntriedLabels()
	}
	if err := addClutter(ctx, c); err != nil {
		return f, err
	}
	t, err := startTrial(ctx, c)
	if err != nil {
		return f, err
	}
	defer t.manager.Kill()

	cr := newRuntime()
	if kind.ownPool {
		cr.Spec.CcNodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelInstanceTypeStable: instanceType}}
	}
	cr.Spec.Rollout.MaxUnavailable, cr.Spec.Rollout.Canary.Disabled = new(intstr.FromString(wave)), !canaries
	cr.Spec.Config = benchConfig()
	began := time.Now()
	if err := c.Client.Create(ctx, cr); err != nil {
		return f, err
	}
	ready, err := t.awaitReady(ctx)
	if err != nil {
		return f, err
	}
	var errs [6]error
	errs[0] = c.Client.Get(ctx, client.ObjectKeyFromObject(cr), cr)
	var object []byte
	object, errs[1] = json.Marshal(cr)
	f.writes, errs[2] = t.writesUntilRest(ctx)
	f.writesAtRest, errs[3] = t.writesForUnrelatedChanges(ctx)
	f.memory, errs[4] = t.finish()
	if kind.ownPool {
		// Without that pool, the figures would be those of the worker pool.
		errs[5] = c.Client.Get(ctx, client.ObjectKey{Name: "ccruntime-" + cr.Name}, &mcfgv1.MachineConfigPool{})
	}
	f.objectBytes, f.install, f.cpu = len(object), ready.time.Sub(began), t.manager.CPUTime()
	return f, errors.Join(errs[:]...)
}
