package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/test/standin/controllers"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const bootRetryInterval = time.Minute

// Host is the machine behind a Node. Tests may set its faults and the Model's, and read the rest.
type Host struct {
	Model *nodehost.Model `json:"model"`
	// Crashes holds the steps whose containers exit with an error, and their output.
	Crashes map[nodehost.Step]string `json:"-"`
	// Full has the kubelet reject every pod that names a RuntimeClass, for its overhead.
	Full bool `json:"-"`
	// NoPodNetwork fails every sandbox that does not use the host's network.
	NoPodNetwork bool `json:"-"`
	// DiskPressure has the kubelet reject every pod that is not critical.
	DiskPressure bool `json:"-"`
	// BrokerRefuses has the key broker give this machine's guests no resource.
	BrokerRefuses bool `json:"-"`
	// DrainFault is why the MCO cannot drain the node. It is empty if it can.
	DrainFault string `json:"-"`
	// FatalHandler is one whose loading by a restart takes the machine down for good, and too late for the MCO to notice.
	FatalHandler string `json:"-"`
	// StaleHandlers keeps the Node's list of handlers as it is, even over a reboot.
	StaleHandlers bool `json:"-"`
	// Runtime is the one that the machine has from its next boot. The default is CRI-O 1.33.
	Runtime string `json:"-"`
	// KubeletPulled holds the images, by digest, that the kubelet has put into the storage that the boot unit shares.
	KubeletPulled []string `json:"-"`

	// Journal lists the steps that have begun since the machine joined, or was restored.
	Journal []nodehost.Step `json:"-"`
	// Evidence holds what has earned the machine its class labels.
	Evidence nodehost.Evidence `json:"-"`

	// Machine is nil unless OpenShift's Machine API keeps labels and taints on the Node.
	Machine *Machine `json:"-"`

	// Off is true while the machine has no power.
	Off bool `json:"off,omitempty"`
	// RebootingInto names the rendered MachineConfig that the MCO is rebooting the machine into.
	RebootingInto string `json:"rebootingInto,omitempty"`
	// UpdatingTo names the one that it is taking the machine to with no reboot.
	UpdatingTo string `json:"updatingTo,omitempty"`
	// NodeSpec is the one that a MachineConfig put on the disk.
	NodeSpec []byte `json:"nodeSpec,omitempty"`
	// BootPayload is the image that the same MachineConfig has the boot unit pull.
	BootPayload string `json:"-"`
	// DropIn is that MachineConfig's for CRI-O, and LoadedDropIn the one whose handlers the runtime has.
	DropIn, LoadedDropIn string `json:"-"`
	// BootRetryAt is when the boot unit tries again, after a failure.
	BootRetryAt time.Time `json:"bootRetryAt,omitzero"`
	// PayloadHandlers are those that a custom payload has added to the runtime.
	PayloadHandlers []string `json:"payloadHandlers,omitempty"`
	// Runs holds what the kubelet knows of each pod that it has started.
	Runs map[types.UID]Run `json:"runs,omitempty"`
}

// IsUp reports whether the machine has power and has booted.
func (h *Host) IsUp() bool { return !h.Off && h.RebootingInto == "" }

// Count says how often a step has begun.
func (h *Host) Count(step nodehost.Step) (count int) {
	for _, begun := range h.Journal {
		if begun == step {
			count++
		}
	}
	return count
}

func (h *Host) begin(step nodehost.Step) { h.Journal = append(h.Journal, step) }

// Handlers lists what the running runtime offers beyond its default.
func (h *Host) Handlers() []string {
	if !h.IsUp() {
		return nil
	}
	return slices.Concat(h.Model.Handlers(), h.PayloadHandlers)
}

// Host returns a node's machine, or nil.
func (c *Cluster) Host(node string) *Host { return c.hosts[node] }

// Leave scraps a machine and deletes its Node.
func (c *Cluster) Leave(name string) {
	c.drop(Find[*corev1.Node](c, name))
	delete(c.hosts, name)
}

// Reimage gives a node a fresh disk, and boots it. Its Node object and its pods stay.
func (c *Cluster) Reimage(name string) {
	c.halt(name)
	host := c.hosts[name]
	host.Model, host.Evidence = &nodehost.Model{}, nodehost.Evidence{}
	// The files of its MachineConfigs come with the new image.
	c.check(host.Model.WriteFiles(map[string][]byte{nodehost.NodeSpecPath: host.NodeSpec}))
	Edit(c, name, func(node *corev1.Node) { node.Status.NodeInfo.MachineID = fmt.Sprint("machine-", c.nextSerial()) })
	c.boot(name)
}

// PowerOff takes a node offline. Its pods stay in the API as they were.
func (c *Cluster) PowerOff(name string) {
	c.hosts[name].Off = true
	c.halt(name)
}

// PowerOn boots a node that is off. If the MCO was rebooting it, a move ends that reboot.
func (c *Cluster) PowerOn(name string) {
	if host := c.hosts[name]; host.Off {
		host.Off = false
		if host.IsUp() {
			c.boot(name)
		}
	}
}

// Cordon marks a node as unschedulable, or as schedulable again.
func (c *Cluster) Cordon(name string, cordoned bool) {
	Edit(c, name, func(node *corev1.Node) {
		node.Spec.Unschedulable = cordoned
		node.Spec.Taints = controllers.Taints(node)
	})
}

// InstallByHand gives a node's runtime a handler, as an earlier installer would have. It counts no restart.
func (c *Cluster) InstallByHand(node, handler string) {
	spec := fmt.Appendf(nil, `{"classes":[{"name":%q}]}`, handler)
	if output, code := c.hosts[node].Model.RunInstaller(context.Background(), nodehost.Call{Action: nodehost.Apply, Spec: spec}); code != 0 {
		c.check(fmt.Errorf("installing %s on %s: %s", handler, node, output))
	}
}

func (c *Cluster) halt(name string) {
	host := c.hosts[name]
	host.Model.Halt()
	for uid, run := range host.Runs {
		host.Runs[uid] = Run{State: Interrupted, Tried: run.Tried}
	}
	Edit(c, name, func(node *corev1.Node) { c.setReady(node, corev1.ConditionUnknown) })
}

func (c *Cluster) boot(name string) {
	host, bootID := c.hosts[name], fmt.Sprint("boot-", c.nextSerial())
	arch := Find[*corev1.Node](c, name).Labels[corev1.LabelArchStable]
	runtime := cmp.Or(host.Runtime, "cri-o://1.33.0")
	c.check(host.Model.PowerOn(nodehost.Platform{Arch: arch, Runtime: runtime}, bootID))
	host.LoadedDropIn = ""
	if c.runBootUnit(host) {
		host.LoadedDropIn = host.DropIn
	}
	c.check(host.Model.RestartRuntime())
	Edit(c, name, func(node *corev1.Node) {
		node.Status.NodeInfo.BootID, node.Status.NodeInfo.ContainerRuntimeVersion = bootID, runtime
		if !host.StaleHandlers {
			node.Status.RuntimeHandlers = handlerList(host)
		}
		c.setReady(node, corev1.ConditionTrue)
	})
}

// runBootUnit installs the MachineConfig's node spec, and returns false if it must try again later.
func (c *Cluster) runBootUnit(host *Host) bool {
	host.BootRetryAt = time.Time{}
	if revision := nodehost.RevisionOf(host.NodeSpec); revision == "" || revision == host.Model.Revision() {
		return true
	}
	host.begin(nodehost.BootInstall)
	failure := c.installCarried(host)
	c.check(host.Model.SetBootError(failure))
	if failure != "" {
		host.BootRetryAt = c.now.Add(bootRetryInterval)
	}
	return failure == ""
}

// installCarried pulls the payload only if the host's trees will not do. It returns the text of the failure file, if any.
func (c *Cluster) installCarried(host *Host) string {
	call := nodehost.Call{Action: nodehost.Apply, Spec: host.NodeSpec, NoRestart: true}
	if _, code := host.Model.RunInstaller(context.Background(), call); code == 0 {
		return ""
	}
	image, err := c.Registry.Resolve(host.BootPayload)
	if err != nil {
		return nodehost.PullFailure(host.BootPayload, err.Error())
	}
	if c.needsKubeletLogin(image) && !slices.Contains(host.KubeletPulled, image) {
		return nodehost.PullFailure(host.BootPayload, "authentication required")
	}
	call.Image = image
	if output, code := host.Model.RunInstaller(context.Background(), call); code != 0 {
		return nodehost.InstallerFailure(output)
	}
	return ""
}

// needsKubeletLogin takes an image by digest.
func (c *Cluster) needsKubeletLogin(image string) bool {
	return slices.ContainsFunc(c.NeedKubeletLogin, func(private string) bool {
		digest, err := c.Registry.Resolve(private)
		return err == nil && digest == image
	})
}

func (c *Cluster) setReady(node *corev1.Node, status corev1.ConditionStatus) {
	if len(node.Status.Conditions) == 0 || node.Status.Conditions[0].Status != status {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastTransitionTime: c.timestamp()}}
	}
	node.Spec.Taints = controllers.Taints(node)
}

func handlerList(host *Host) []corev1.NodeRuntimeHandler {
	var list []corev1.NodeRuntimeHandler
	for _, name := range append([]string{"", "runc"}, host.Handlers()...) {
		list = append(list, corev1.NodeRuntimeHandler{Name: name})
	}
	return list
}

// handlerListMoves lets each Node's list of handlers catch up with its runtime.
func (c *Cluster) handlerListMoves() []Move {
	var moves []Move
	for _, node := range All[*corev1.Node](c) {
		host := c.hosts[node.Name]
		if !host.IsUp() || host.StaleHandlers {
			continue
		}
		if list := handlerList(host); !slices.Equal(list, node.Status.RuntimeHandlers) {
			moves = append(moves, Move{node.Name + " lists its handlers", func() {
				Edit(c, node.Name, func(node *corev1.Node) { node.Status.RuntimeHandlers = list })
			}})
		}
	}
	return moves
}

// bootMoves ends the MCO's reboots, and runs failed boot units again.
func (c *Cluster) bootMoves() []Move {
	var moves []Move
	for _, node := range All[*corev1.Node](c) {
		switch host := c.hosts[node.Name]; {
		case host.Off:
		case host.RebootingInto != "":
			moves = append(moves, Move{node.Name + " is back from its reboot", func() { c.endReboot(node.Name) }})
		case host.UpdatingTo != "":
			moves = append(moves, Move{node.Name + " has run the policy's actions", func() { c.endUpdate(node.Name) }})
		case !host.BootRetryAt.IsZero() && !c.now.Before(host.BootRetryAt):
			moves = append(moves, Move{node.Name + " runs its boot unit again", func() {
				if c.runBootUnit(host) {
					c.loadDropIn(node.Name)
				}
			}})
		}
	}
	return moves
}

// loadDropIn restarts the runtime, unless it has the drop-in's handlers already. The script of an earlier release always does.
func (c *Cluster) loadDropIn(node string) {
	host := c.hosts[node]
	if host.LoadedDropIn == host.DropIn && nodehost.HasTrees(host.NodeSpec) {
		return
	}
	host.LoadedDropIn = host.DropIn
	defer c.checkLostHandlers(node, c.hosts[node].Handlers())
	c.check(c.hosts[node].Model.RestartRuntime())
	c.Disruptions = append(c.Disruptions, Disruption{Restart, node})
	if slices.Contains(host.Handlers(), host.FatalHandler) {
		c.PowerOff(node)
	}
}
