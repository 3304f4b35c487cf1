package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
)

// Node is all that the planner knows of a Node. To read another field, add it
// here and in observe.Node, which the manager, the CLI and the tests all use.
type Node struct {
	Name, ResourceVersion string
	Labels                map[string]string
	Taints                []corev1.Taint
	UID                   types.UID
	BootID, MachineID     string
	// Joined is when the Node was created.
	Joined time.Time
	// Cordoned is true if the node is marked as unschedulable.
	Cordoned bool
	// UnselectedSince holds, by owner, when the node stopped matching a CcRuntime, as its annotations say.
	UnselectedSince map[string]string
	// Online is the Ready condition, and OnlineChanged is when that last changed.
	Online        bool
	OnlineChanged time.Time
	// Runtime reads like cri-o://1.33.0.
	Runtime string
	// Handlers are those that the kubelet lists. With older runtimes it lists none.
	Handlers []string
	// Allocatable is what the node has for pods. It is empty until the kubelet has said.
	Allocatable Amounts
	// TEEKeys are the key resources of which the node has some.
	TEEKeys []corev1.ResourceName
	// HasPeerPodAdaptor is true if the node has some PeerPodVMs.
	HasPeerPodAdaptor bool
	Stored            StoredReport
	StoredTrial       StoredTrial
	Removals          Removals
	MCO               MCOProgress
}

// Amounts is a resource list in 16 bytes a resource, because the manager keeps one for every node.
type Amounts []amount

type amount struct {
	name  unique.Handle[corev1.ResourceName]
	milli int64
}

// AmountsOf sorts by name, so that equal lists give equal values.
func AmountsOf(list corev1.ResourceList) Amounts {
	amounts := make(Amounts, 0, len(list))
	for name, quantity := range list {
		amounts = append(amounts, amount{unique.Make(name), quantity.MilliValue()})
	}
	slices.SortFunc(amounts, func(a, b amount) int { return cmp.Compare(a.name.Value(), b.name.Value()) })
	return amounts
}

// IsLessThan reports whether there is known to be less of a resource than is needed. An empty list tells nothing.
func (a Amounts) IsLessThan(name corev1.ResourceName, needed resource.Quantity) bool {
	for _, have := range a {
		if have.name.Value() == name {
			return have.milli < needed.MilliValue()
		}
	}
	return len(a) > 0 && needed.Sign() > 0
}

// StoredReport is a node's report annotation.
type StoredReport struct {
	Present bool
	// Report is nil if the annotation is absent or cannot be read.
	Report *result.Report
	// Fingerprint is that of the report's result.
	Fingerprint string
}

// StoredTrial is a node's trial annotation.
type StoredTrial struct {
	Present bool
	// Report is nil if the annotation is absent or cannot be read.
	Report *result.TrialReport
}

// MCOProgress is what the Machine Config Operator (MCO) says in a node's annotations.
type MCOProgress struct {
	// Current and Desired name rendered MachineConfigs.
	Current, Desired string
	State, Reason    string
	// Image is empty unless the node has, or is getting, an OS image that was built on the cluster.
	Image string
}

// IsIdle reports whether the MCO is doing nothing to the node.
func (p MCOProgress) IsIdle() bool {
	return p.Current != "" && p.Current == p.Desired && p.State == "Done"
}

// IsWorking reports whether the MCO is draining, changing or rebooting the node.
func (p MCOProgress) IsWorking() bool { return p.State == "Working" }

// IsDegraded reports whether the MCO has failed to bring the node to its desired config.
func (p MCOProgress) IsDegraded() bool { return p.State == "Degraded" || p.State == "Unreconcilable" }

// HasLabel reports whether the node has a label, with any value.
func (n *Node) HasLabel(key string) bool {
	_, ok := n.Labels[key]
	return ok
}

// HasLabelValue reports whether the node has a label with exactly this value.
func (n *Node) HasLabelValue(key, value string) bool {
	got, ok := n.Labels[key]
	return ok && got == value
}

// HasClassLabel reports whether the node has the label of some class.
func (n *Node) HasClassLabel() bool {
	for key := range n.Labels {
		if strings.HasPrefix(key, v1beta1.LabelPrefixClass) {
			return true
		}
	}
	return false
}

// ClassLabels are the classes whose labels the node has, sorted.
func (n *Node) ClassLabels() (classes []string) {
	for key := range n.Labels {
		if class, ok := strings.CutPrefix(key, v1beta1.LabelPrefixClass); ok {
			classes = append(classes, class)
		}
	}
	slices.Sort(classes)
	return classes
}

// IsLinux takes a node with no OS label for a Linux one.
func (n *Node) IsLinux() bool { return n.Labels[corev1.LabelOSStable] != string(corev1.Windows) }

// LacksHandler is true only if the kubelet lists handlers, and not this one.
func (n *Node) LacksHandler(handler string) bool {
	return len(n.Handlers) > 0 && !slices.Contains(n.Handlers, handler)
}

// Pod is all that the planner knows of a pod in the operator's namespace.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	// Node is set for a DaemonSet's pod even before it is scheduled.
	Node string
	// Owner, DaemonSet and Task come from the pod's labels.
	Owner, DaemonSet, Task string
	Created                time.Time
	Deleting               bool
	// A canary has Canary and Probe, and any other pod Outcome.
	Outcome nodepod.Outcome
	Canary  nodepod.CanaryProgress
	Probe   nodepod.ProbeOutcome
}

// OutcomeOn returns how far the pod has come in the node's present boot. The pod may be nil.
func (p *Pod) OutcomeOn(n *Node) nodepod.Outcome {
	if p == nil {
		return nodepod.Outcome{}
	}
	return p.Outcome.InBoot(n.BootID)
}

// Delete returns the step that deletes the pod.
func (p *Pod) Delete() Step {
	return Step{Before: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, UID: p.UID}}}
}
