package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// Machine is one node: its host, its kubelet and its pods.
type Machine struct {
	Node
	fleet *Fleet
	// power orders boots and halts, and reporting the writes of the Node's status.
	power, reporting sync.Mutex

	mu        sync.Mutex
	up        bool
	switched  metav1.Time
	bootID    string
	machineID string
	// carried is the MachineConfig's node spec, and carriedPayload the image that it has the boot unit pull.
	carried        []byte
	carriedPayload string
	// dropIn is the MachineConfig's, and loadedDropIn the one whose handlers the runtime has.
	dropIn, loadedDropIn string
	// sandboxes holds the handler with which each pod's sandbox was started.
	sandboxes map[types.UID]string
	// handlers are the runtime's as last seen, and foreign those that the installer did not add.
	handlers, foreign []string
	evidence          nodehost.Evidence
	images            map[string]string
	workers           map[types.UID]*podWorker
	endBootRetries    context.CancelFunc
	revisions         []string
	journal           []nodehost.Step
	holds             map[nodehost.Step]chan struct{}
}

func newMachine(fleet *Fleet, node Node) *Machine {
	return &Machine{
		Node: node, fleet: fleet, endBootRetries: func() {}, machineID: string(uuid.NewUUID()),
		images: map[string]string{}, workers: map[types.UID]*podWorker{},
		holds: map[nodehost.Step]chan struct{}{}, sandboxes: map[types.UID]string{},
	}
}

func (m *Machine) with(work func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	work()
}

// Model returns the machine's host, which must be a Model.
func (m *Machine) Model() *nodehost.Model { return m.Host.(*nodehost.Model) }

// Journal lists the steps that have begun, in order.
func (m *Machine) Journal() (steps []nodehost.Step) {
	m.with(func() { steps = slices.Clone(m.journal) })
	return steps
}

// Revisions lists the node specs that the host has ever had installed.
func (m *Machine) Revisions() (revisions []string) {
	m.with(func() { revisions = slices.Clone(m.revisions) })
	return revisions
}

func (m *Machine) noteRevision() {
	if revision := m.Host.Revision(); revision != "" {
		m.with(func() {
			if !slices.Contains(m.revisions, revision) {
				m.revisions = append(m.revisions, revision)
			}
		})
	}
}

// Count says how often a step has begun.
func (m *Machine) Count(step nodehost.Step) int {
	return len(slices.DeleteFunc(m.Journal(), func(other nodehost.Step) bool { return other != step }))
}

// Hold stops a step just after it has begun, until the returned function is called.
func (m *Machine) Hold(step nodehost.Step) (release func()) {
	gate := make(chan struct{})
	m.with(func() { m.holds[step] = gate })
	return sync.OnceFunc(func() { close(gate) })
}

// begin journals a step and waits out its hold.
func (m *Machine) begin(ctx context.Context, step nodehost.Step) error {
	var gate chan struct{}
	m.with(func() { m.journal, gate = append(m.journal, step), m.holds[step] })
	if gate != nil {
		select {
		case <-gate:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// PowerOff takes the node offline. Its pods stay in the API as they were.
func (m *Machine) PowerOff(ctx context.Context) error {
	m.halt()
	return m.Heartbeat(ctx)
}

// PowerOn boots the node. Its pods' init containers run again.
func (m *Machine) PowerOn(ctx context.Context) error {
	if m.isUp() {
		return nil
	}
	if err := m.begin(ctx, nodehost.Boot); err != nil {
		return err
	}
	if err := m.boot(ctx); err != nil {
		return err
	}
	m.fleet.syncs.Add(m.Name)
	return m.Heartbeat(ctx)
}

// Reboot takes the node down and up again. One that is offline waits to be powered on first.
func (m *Machine) Reboot(ctx context.Context) error {
	for !m.isUp() {
		if err := sim.Sleep(ctx, m.fleet.options.BootTime); err != nil {
			return err
		}
	}
	if err := m.PowerOff(ctx); err != nil {
		return err
	}
	if err := sim.Sleep(ctx, m.fleet.options.BootTime); err != nil {
		return err
	}
	return m.PowerOn(ctx)
}

func (m *Machine) isUp() (up bool) {
	m.with(func() { up = m.up })
	return up
}

func (m *Machine) halt() {
	m.power.Lock()
	defer m.power.Unlock()
	var workers map[types.UID]*podWorker
	m.with(func() {
		m.up, m.switched, workers, m.workers = false, metav1.Now(), m.workers, map[types.UID]*podWorker{}
		m.endBootRetries()
	})
	for _, worker := range workers {
		worker.kill()
		<-worker.ended
	}
	m.Host.Halt()
}

func (m *Machine) boot(ctx context.Context) error {
	m.power.Lock()
	defer m.power.Unlock()
	if m.isUp() {
		return nil
	}
	bootID := string(uuid.NewUUID())
	if err := m.Host.PowerOn(nodehost.Platform{Arch: m.Arch, Runtime: m.Runtime}, bootID); err != nil {
		return err
	}
	if err := m.runBootUnit(ctx); err != nil {
		return err
	}
	m.with(func() { m.up, m.switched, m.bootID = true, metav1.Now(), bootID })
	return nil
}

func (m *Machine) restartRuntime(ctx context.Context) error {
	defer m.noteHandlers(ctx)
	return m.Host.RestartRuntime()
}

// noteHandlers checks that no handler left too early, and has the Node's status follow.
func (m *Machine) noteHandlers(ctx context.Context) {
	var before []string
	now := m.Host.Handlers()
	m.with(func() { before, m.handlers = m.handlers, now })
	if slices.Equal(before, now) {
		return
	}
	for _, handler := range before {
		if !slices.Contains(now, handler) {
			m.checkUnused(ctx, handler)
		}
	}
	m.fleet.world.Go(func(ctx context.Context) {
		if sim.Sleep(ctx, m.fleet.options.StatusLag) == nil && m.fleet.Machine(m.Name) == m {
			m.fleet.world.Check(m.Heartbeat(ctx))
		}
	})
}

func (m *Machine) checkUnused(ctx context.Context, handler string) {
	world := m.fleet.world
	if node, err := m.fleet.cachedNode(ctx, m.Name); err == nil && node.Labels[ClassLabel+handler] == "true" {
		world.Violate(LabelOutlived, "%s on %s", handler, m.Name)
	}
	// The cache may still show a pod that the manager has rightly seen go.
	var pods corev1.PodList
	world.Check(sim.Persist(ctx, func() error {
		return world.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": m.Name})
	}))
	for _, pod := range pods.Items {
		if m.handlerOf(pod.UID) == handler && pod.Status.Phase == corev1.PodRunning {
			world.Violate(HandlerPulledOut, "%s on %s, under %s", handler, m.Name, pod.Name)
		}
	}
}

// handlerOf is the handler that a pod's sandbox was started with, whatever its RuntimeClass says now.
func (m *Machine) handlerOf(pod types.UID) (handler string) {
	m.with(func() { handler = m.sandboxes[pod] })
	return handler
}

// pull returns an image's ID. Podman and the kubelet share the node's storage.
func (m *Machine) pull(image string, policy corev1.PullPolicy) (id string, err error) {
	m.with(func() {
		id = m.images[image]
		if id != "" && policy != corev1.PullAlways {
			return
		}
		id, err = m.fleet.Registry.Resolve(image)
		if err == nil {
			m.images[image], m.images[id] = id, id
		}
	})
	return id, err
}

func (m *Machine) nodeStatus() corev1.NodeStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
	if !m.up {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	status := corev1.NodeStatus{Images: m.Images, Conditions: []corev1.NodeCondition{ready}, NodeInfo: corev1.NodeSystemInfo{
		MachineID: m.machineID, BootID: m.bootID,
		Architecture: m.Arch, OperatingSystem: operatingSystem, ContainerRuntimeVersion: m.Runtime, KubeletVersion: "v1.34.0",
	}}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: pressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNo" + string(pressure)})
	}
	for i := range status.Conditions {
		status.Conditions[i].LastHeartbeatTime, status.Conditions[i].LastTransitionTime = metav1.Now(), m.switched
	}
	for _, name := range append([]string{"", "runc"}, m.handlers...) {
		status.RuntimeHandlers = append(status.RuntimeHandlers, corev1.NodeRuntimeHandler{Name: name})
	}
	return status
}

// Heartbeat writes the Node's status anew.
func (m *Machine) Heartbeat(ctx context.Context) error {
	m.reporting.Lock()
	defer m.reporting.Unlock()
	status := m.nodeStatus()
	status.Images = nil // They never change, and the patch leaves them be.
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":%s}`, encoded))
	return sim.Persist(ctx, func() error {
		return m.fleet.world.Client.Status().Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}, patch)
	})
}

// syncPods gives each of the node's pods a worker.
func (m *Machine) syncPods(ctx context.Context) error {
	pods, err := m.fleet.world.PodsOn(ctx, m.Name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil || !m.up {
		return err
	}
	for i := range pods {
		pod := &pods[i]
		if m.workers[pod.UID] == nil {
			m.workers[pod.UID] = startPodWorker(m, pod.DeepCopy())
		}
		if pod.DeletionTimestamp != nil {
			m.workers[pod.UID].terminate()
		}
	}
	for uid, worker := range m.workers {
		if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.UID == uid }) {
			worker.terminate()
			delete(m.workers, uid)
			delete(m.sandboxes, uid)
		}
	}
	return nil
}
