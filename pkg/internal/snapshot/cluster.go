// Package snapshot holds what the planner knows of a cluster at one moment.
package snapshot

import (
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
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
	// Nodes are sorted by name.
	Nodes          []corev1.Node
	RuntimeClasses []nodev1.RuntimeClass
	Pools          []mcfgv1.MachineConfigPool
	// MachineConfigs holds those with a name or label of ours.
	MachineConfigs []mcfgv1.MachineConfig
	// Rendered holds the rendered MachineConfigs that a node or pool names and that exist.
	Rendered map[string]Content

	// DaemonSets, ConfigMaps and Pods are those in the operator's namespace.
	DaemonSets []appsv1.DaemonSet
	ConfigMaps []corev1.ConfigMap
	Pods       []corev1.Pod
	// PodRefusals holds, by DaemonSet, why its pods could not be created.
	PodRefusals map[string]string
	// SandboxFailures holds the kubelets' complaints about missing handlers, by node.
	SandboxFailures map[string][]SandboxFailure

	// ClassPods holds the live pods that name a RuntimeClass, by node. They are
	// costly to follow, so it is nil until a plan asks for them.
	ClassPods map[string][]ClassPod

	// ArchivedAccount is true while the archived operator's ServiceAccount exists.
	ArchivedAccount bool
	// PayloadBinding is true while custom payloads' pods have API rights.
	PayloadBinding bool
}

// ClassPod is a pod that names a RuntimeClass.
type ClassPod struct{ Namespace, Name, Class string }

// SandboxFailure is a kubelet's report that its runtime lacks a handler.
type SandboxFailure struct {
	Handler string
	At      time.Time
}

// Node annotations of the Machine Config Operator.
const (
	MCOPrefix        = "machineconfiguration.openshift.io/"
	MCOCurrentConfig = MCOPrefix + "currentConfig"
	MCODesiredConfig = MCOPrefix + "desiredConfig"
	MCOState         = MCOPrefix + "state"
	MCOReason        = MCOPrefix + "reason"
)

// The extended resources by which Node Feature Discovery counts TEE keys.
const (
	TDXKeys corev1.ResourceName = "tdx.intel.com/keys"
	SNPKeys corev1.ResourceName = "sev-snp.amd.com/esids"
)

// ArchivedAccountName is the ServiceAccount of the archived operator and of its node pods.
const ArchivedAccountName = "cc-operator-controller-manager"
