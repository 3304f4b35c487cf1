package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Fleet is a cluster as one CcRuntime sees it. No stage changes it.
type Fleet struct {
	*Cluster
	Runtime  *v1beta1.CcRuntime
	Resolved resolve.Resolved
	Selector Selector
	// Owner is the CcRuntime's name as it stands in labels.
	Owner    string
	Deleting bool
	// Adopting is true if we take over what another installer left.
	Adopting bool
	// FromArchived is true if that installer was the archived operator.
	FromArchived bool
	// LooksAhead is true for a preview, which takes an update as tried and approved.
	LooksAhead bool
	// Members has an entry for each of the cluster's nodes, in the same order.
	Members []Member

	stageLabel string
}

// Selector says which nodes a CcRuntime is for.
type Selector struct {
	Matches func(*Node) bool
	// Terms say the same to a DaemonSet. They may match more nodes, but only for a named pool.
	Terms []corev1.NodeSelectorTerm
	// Default is empty unless the CcRuntime names neither a selector nor a pool.
	Default v1beta1.DefaultSelection
	// BesideSandboxedContainers is true if we may install on their nodes.
	BesideSandboxedContainers bool
}

// Member is a node as one CcRuntime sees it.
type Member struct {
	*Node
	Selected bool
	// Owned is true if the node is marked as this CcRuntime's.
	Owned bool
	// Abandoned is true if the admin has told us to stop waiting for the node.
	Abandoned bool
	// IsNew is true of a selected node that has never served a class, and has just joined or still has a startup taint.
	IsNew bool
	// IsShielded is true of a new node whose startup taint keeps pods off. Any class labels are then only its template's promise.
	IsShielded bool
	// Task and Report are empty unless the node is owned. A report from before the node was reimaged is left out.
	Task   string
	Report *result.Report
	// Trial is nil unless a revision is staged beside the one in Report.
	Trial *result.TrialReport
	// Pods are this CcRuntime's on the node.
	Pods []*Pod
}

// New looks at a cluster on behalf of a CcRuntime.
func New(cr *v1beta1.CcRuntime, cluster *Cluster, resolved resolve.Resolved, selector Selector) *Fleet {
	f := &Fleet{
		Cluster: cluster, Runtime: cr, Resolved: resolved, Selector: selector,
		Owner: names.Owner(cr.Name), Deleting: cr.DeletionTimestamp != nil,
		Adopting: TakesOver(cr, cluster), FromArchived: isFromArchived(cr, cluster),
		Members: make([]Member, len(cluster.Nodes)),
	}
	f.stageLabel = v1beta1.LabelPrefixStage + f.Owner
	pods := make(map[string][]*Pod, len(cluster.Pods))
	for _, pod := range cluster.Pods {
		if pod.Owner == f.Owner {
			pods[pod.Node] = append(pods[pod.Node], pod)
		}
	}
	abandoned := f.AbandonedNames()
	for i, n := range cluster.Nodes {
		m := Member{
			Node: n, Selected: selector.Matches(n), Pods: pods[n.Name],
			Abandoned: slices.Contains(abandoned, n.Name) || slices.Contains(abandoned, "*"),
		}
		// The report names its owner too, so that a node stays ours if someone removes the label.
		owner, report := n.Labels[v1beta1.LabelOwner], n.Stored.Report
		if owner == "" && report != nil {
			owner = report.Owner
		}
		if owner == f.Owner {
			m.Owned, m.Task = true, n.Labels[v1beta1.LabelTask]
			if report != nil && (report.MachineID == "" || report.MachineID == n.MachineID) {
				m.Report, m.Trial = report, n.StoredTrial.beside(report)
			}
		}
		m.IsNew, m.IsShielded = f.newness(&m)
		f.Members[i] = m
	}
	return f
}

// Attempt changes with whatever gives a failed revision another chance.
func (f *Fleet) Attempt() string {
	rollout := f.Runtime.Spec.Rollout
	return names.Digest(struct {
		Retry          string
		RestartTimeout int32
		Canary         v1beta1.Canary
	}{f.Retry(), rollout.RestartTimeoutSeconds, rollout.Canary})
}

// CanaryClass names the RuntimeClass of a class's canaries.
func (f *Fleet) CanaryClass(class string) string {
	return nodepod.DaemonSetName(f.Owner, nodepod.CanaryTask) + "-" + class
}

// IsCanaryClass reports whether a RuntimeClass is one of those.
func (f *Fleet) IsCanaryClass(name string) bool { return strings.HasPrefix(name, f.CanaryClass("")) }

// StageLabel is the key of the label that holds a custom payload's stage on a node.
func (f *Fleet) StageLabel() string { return f.stageLabel }

// Member returns nil if the cluster has no such node.
func (f *Fleet) Member(name string) *Member {
	i, found := f.findNode(name)
	if !found {
		return nil
	}
	return &f.Members[i]
}

// Any reports whether something is true of some node.
func (f *Fleet) Any(holds func(*Member) bool) bool {
	for i := range f.Members {
		if holds(&f.Members[i]) {
			return true
		}
	}
	return false
}

// OwnsAnyNode reports whether some node is marked as this CcRuntime's.
func (f *Fleet) OwnsAnyNode() bool { return f.Any(func(m *Member) bool { return m.Owned }) }

// Suspended reports whether spec.suspend is in force. It never holds up a deletion.
func (f *Fleet) Suspended() bool { return f.Runtime.Spec.Suspend && !f.Deleting }

// WantsClass reports whether the CcRuntime has a class, and is to stay.
func (f *Fleet) WantsClass(name string) bool {
	for i := range f.Resolved.Classes {
		if f.Resolved.Classes[i].Name == name {
			return !f.Deleting
		}
	}
	return false
}

// WaveSize is how many nodes may change at once, or fallback if the spec does not say.
func (f *Fleet) WaveSize(fallback int) int {
	limit := f.Runtime.Spec.Rollout.MaxUnavailable
	if limit == nil {
		return fallback
	}
	selected := 0
	for i := range f.Members {
		if f.Members[i].Selected {
			selected++
		}
	}
	return ScaleLimit(limit, selected)
}

// ScaleLimit turns a number or a percentage of some nodes, or nil, into a count of at least 1.
func ScaleLimit(limit *intstr.IntOrString, nodes int) int {
	size, err := intstr.GetScaledValueFromIntOrPercent(limit, nodes, false)
	if err != nil {
		return 1
	}
	return max(size, 1)
}

// Installer is the image that holds the node installer.
func (f *Fleet) Installer() string {
	return cmp.Or(string(f.Runtime.Spec.InstallerImage), f.InstallerImage)
}

// PodSettings are what all of the CcRuntime's node pods share.
func (f *Fleet) PodSettings() nodepod.Settings {
	return nodepod.Settings{
		Namespace: f.Namespace, Owner: f.Owner,
		PullSecret: f.Resolved.PullSecret, PullPolicy: f.Resolved.PullPolicy, Tolerations: f.Runtime.Spec.CcTolerations,
	}
}

// LivePod returns a DaemonSet's newest pod on the node, unless it is being deleted.
func (m *Member) LivePod(daemonSet string) *Pod {
	var newest *Pod
	for _, pod := range m.Pods {
		isLive := pod.DaemonSet == daemonSet && !pod.Deleting
		if isLive && (newest == nil || newest.Created.Before(pod.Created)) {
			newest = pod
		}
	}
	return newest
}

// PodTrouble says why a DaemonSet's pod, which may be nil, gives no result: it
// failed, or it was not admitted at all, as when an SCC is missing.
func (f *Fleet) PodTrouble(daemonSet string, pod *Pod) *Notice {
	if pod != nil && pod.Outcome.Reason != "" {
		return &Notice{pod.Outcome.Reason, pod.Outcome.Message}
	}
	if refusal := f.PodRefusals[daemonSet]; pod == nil && refusal != "" {
		return Noticef(v1beta1.ReasonPodFailed,
			"the node pod was not admitted: %s; check that namespace %s has the labels and RBAC that ship with the operator", refusal, f.Namespace)
	}
	return nil
}

// OfflineFor reports whether an offline node is known to have been so for some
// time. If not, it also says when that will be.
func (f *Fleet) OfflineFor(n *Node, limit time.Duration) (bool, time.Time) {
	if n.OnlineChanged.IsZero() {
		return false, time.Time{}
	}
	deadline := n.OnlineChanged.Add(limit)
	return f.HasPassed(deadline), deadline
}

// beside returns nil if the node has been switched or reimaged since it staged the revision.
func (s StoredTrial) beside(report *result.Report) *result.TrialReport {
	if s.Report == nil || s.Report.Beside != report.Proofs.Revision || s.Report.Staged.MachineID != report.MachineID {
		return nil
	}
	return s.Report
}
