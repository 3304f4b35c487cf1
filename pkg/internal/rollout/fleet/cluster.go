// Package fleet holds what the planner's stages share: the cluster as it was
// observed, the states that a node can be in, and the writes that a pass can make.
package fleet

import (
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
)

// Operator describes the operator that acts on the cluster.
type Operator struct {
	Namespace      string
	InstallerImage string
	// MachineConfigAPI is true where the cluster serves MachineConfigs.
	MachineConfigAPI bool
}

// Cluster is the planner's input. It may share memory with a cache, so it is never changed.
type Cluster struct {
	Operator
	Now time.Time

	CcRuntimes []v1beta1.CcRuntime
	// Unreadable holds, by name, why a CcRuntime's spec could be decoded only in part.
	Unreadable map[string]string
	// Nodes are sorted by name.
	Nodes          []*Node
	RuntimeClasses []nodev1.RuntimeClass
	Pools          []mcfgv1.MachineConfigPool
	// MachineConfigs holds those whose names could be ours.
	MachineConfigs []mcfgv1.MachineConfig
	// Rendered holds the rendered MachineConfigs that a node or pool names and that exist.
	Rendered map[string]machineconfig.Content
	// LaterWorkerConfigs are the worker role's that are merged after ours, in order. They are read only while we have a MachineConfig.
	LaterWorkerConfigs []machineconfig.Content
	// GeneratedConfigs holds the metadata of those that the MCO has written for a pool that could be ours.
	GeneratedConfigs []mcfgv1.MachineConfig
	Tunings          []Tuning
	// WorkerLatencyProfile is empty for the default one.
	WorkerLatencyProfile string
	// MachineConfiguration holds the node disruption policy. It is nil on older clusters.
	MachineConfiguration *operatorv1.MachineConfiguration

	Neighbours

	// FeatureRuleAPI is the apiVersion of FeatureRules. It is empty where there is no Node Feature Discovery.
	FeatureRuleAPI string
	FeatureRules   []featurerule.NodeFeatureRule

	// AdmissionPolicyAPI is true where the cluster serves ValidatingAdmissionPolicies.
	AdmissionPolicyAPI bool
	AdmissionPolicies  []admissionv1.ValidatingAdmissionPolicy
	AdmissionBindings  []admissionv1.ValidatingAdmissionPolicyBinding

	// SocketBalancer names Cilium's ConfigMap, if that has Services balanced where a guest's packets never pass.
	SocketBalancer string

	// DaemonSets, ConfigMaps and Pods are those in the operator's namespace.
	DaemonSets []appsv1.DaemonSet
	ConfigMaps []corev1.ConfigMap
	Pods       []*Pod
	// PodRefusals holds, by DaemonSet, why its pods could not be created.
	PodRefusals map[string]string
	// PodWarnings holds what the kubelets have said of our pods, and Hints what they have said of other pods, by node.
	PodWarnings map[types.UID]PodWarnings
	Hints       map[string][]Hint
	// SandboxFailures holds, by node, those of the pods that may name a RuntimeClass. A node with only a few is left out.
	SandboxFailures map[string][]SandboxFailure

	// ClassPods holds the live pods that name a RuntimeClass, by node. They are
	// costly to follow, so it is nil until a plan asks for them.
	ClassPods map[string][]ClassPod

	// FailedWrites holds this CcRuntime's writes that failed when they were last tried.
	FailedWrites map[ObjectKey]FailedWrite

	// Archived is read only while some CcRuntime may be the archived operator's.
	Archived Archived
	// PayloadBinding gives custom payloads' pods their API rights. It is nil if there is none.
	PayloadBinding *rbacv1.ClusterRoleBinding
}

// SocketBalancerAge is how old a Cluster's SocketBalancer may be.
const SocketBalancerAge = time.Minute

// Tuning is an object that gives settings to the pools that it selects by their labels.
type Tuning struct {
	Kind  TuningKind
	Name  string
	Pools *metav1.LabelSelector
}

// TuningKind tells a KubeletConfig from a ContainerRuntimeConfig.
type TuningKind int

// The kinds.
const (
	KubeletTuning TuningKind = iota
	RuntimeTuning
)

// HasMCO reports whether the Machine Config Operator manages the nodes. A cluster may serve its API without that.
func (c *Cluster) HasMCO() bool {
	return Find(c.Pools, names.Worker) != nil || Find(c.Pools, names.Master) != nil
}

// ClassPod is a pod that names a RuntimeClass.
type ClassPod struct {
	Namespace, Name, Class string
	Created                time.Time
}

// FailedWrite is a write to one object that has failed at every try since some time.
type FailedWrite struct {
	// Message names the write and gives the Cause, which is the API server's answer.
	Message, Cause string
	Since          time.Time
	// Denied is true if the API server said no, and false if it was in trouble itself.
	Denied bool
}

// LastsFrom is when the failure stops counting as a passing one. Even a denial
// gets some time, because a restarted API server denies everything at first.
func (w FailedWrite) LastsFrom() time.Time {
	if w.Denied {
		return w.Since.Add(10 * time.Second)
	}
	return w.Since.Add(2 * time.Minute)
}

// Node returns nil if the cluster has none of that name.
func (c *Cluster) Node(name string) *Node {
	if at, found := c.findNode(name); found {
		return c.Nodes[at]
	}
	return nil
}

func (c *Cluster) findNode(name string) (at int, found bool) {
	return slices.BinarySearchFunc(c.Nodes, name, func(n *Node, name string) int { return strings.Compare(n.Name, name) })
}

// DaemonSet returns nil if the operator's namespace has none of that name.
func (c *Cluster) DaemonSet(name string) *appsv1.DaemonSet { return Find(c.DaemonSets, name) }

// ConfigMap returns nil if the operator's namespace has none of that name.
func (c *Cluster) ConfigMap(name string) *corev1.ConfigMap { return Find(c.ConfigMaps, name) }

// RuntimeClass returns nil if there is none of that name.
func (c *Cluster) RuntimeClass(name string) *nodev1.RuntimeClass { return Find(c.RuntimeClasses, name) }

// MachineConfig returns nil if there is none of that name.
func (c *Cluster) MachineConfig(name string) *mcfgv1.MachineConfig {
	return Find(c.MachineConfigs, name)
}

// HasPassed reports whether a time has come.
func (c *Cluster) HasPassed(deadline time.Time) bool { return !c.Now.Before(deadline) }

// Client is the program that this cluster's admin has, for advice that can be pasted.
func (c *Cluster) Client() string {
	if c.MachineConfigAPI {
		return "oc"
	}
	return "kubectl"
}

// Earliest returns the first of some times. A zero time stands for never.
func Earliest(times ...time.Time) (first time.Time) {
	for _, next := range times {
		if first.IsZero() || (!next.IsZero() && next.Before(first)) {
			first = next
		}
	}
	return first
}

// Doubled is an interval that has been doubled so many times, up to a limit.
func Doubled(first time.Duration, times int, longest time.Duration) time.Duration {
	const mostDoublings = 10
	return min(first<<min(max(times, 0), mostDoublings), longest)
}
