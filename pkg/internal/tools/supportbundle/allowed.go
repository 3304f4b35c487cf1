package supportbundle

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// This file lists all the text that a bundle's objects may hold. A rule covers everything
// inside its field, so give keep only to a field that can hold nothing but names.

var (
	prose           = eachText((*redactor).prose)
	address         = eachText((*redactor).address)
	sizeAndHash     = eachText((*redactor).sizeAndHash)
	tomlKeys        = eachText((*redactor).tomlKeys)
	kernelArguments = eachText((*redactor).kernelArguments)
	command         = whole((*redactor).command)
	variables       = whole((*redactor).variables)
)

func allowedFields() allowList {
	list := allowList{}
	for _, add := range []func(allowList){allowSpec, allowStatus, allowRecords, allowPods, allowCluster, allowOpenShift} {
		add(list)
	}
	return list
}

func allowSpec(l allowList) {
	allow[v1beta1.CcRuntimeSpec](l, keep, "RuntimeName InstallMethod StartupTaints InstallerImage AcceptRisks")
	allow[v1beta1.InstallConfig](l, keep, `InstallType PayloadImage RuntimeImage GuestKernelImage GuestInitrdImage
		RuntimeClassNames DefaultRuntimeClassName InstallDoneLabel UninstallDoneLabel`)
	allow[v1beta1.InstallConfig](l, address, "OSNativeRepo")
	allow[v1beta1.InstallConfig](l, command, "InstallCmd UninstallCmd CleanupCmd")
	allow[v1beta1.InstallConfig](l, variables, "EnvironmentVariables")
	allow[v1beta1.Hook](l, keep, "Image")
	allow[v1beta1.Hook](l, command, "Cmd")
	allow[v1beta1.Hook](l, variables, "EnvironmentVariables")
	allow[v1beta1.RuntimeClass](l, keep, "Name Shim Snapshotter PullType Overhead NodeSelector AllowedAnnotations CRIOAnnotations")
	allow[v1beta1.RuntimeClass](l, tomlKeys, "KataConfig")
	allow[v1beta1.Rollout](l, keep, "OnFailure")
	allow[v1beta1.Window](l, keep, "Schedule Duration TimeZone")
	allow[v1beta1.Canary](l, keep, "Image")
	allow[v1beta1.Canary](l, command, "Command")
	allow[v1beta1.CanaryClass](l, keep, "Name Limits")
	allow[v1beta1.OpenShift](l, keep, "Pool UpdateStrategy")
	allow[v1beta1.OpenShift](l, kernelArguments, "KernelArguments")
	allow[v1beta1.FileContext](l, keep, "Path Type")
	allow[v1beta1.Workload](l, keep, "Name ActivationAnnotation AllowedAnnotations")
	allow[v1beta1.SubIDRange](l, keep, "User")
	allow[v1beta1.Attestation](l, keep, "AgentPolicy CanaryResource")
	allow[v1beta1.Attestation](l, sizeAndHash, "InitData")
	allow[v1beta1.KeyBroker](l, address, "URL")
	allow[v1beta1.KeyBroker](l, sizeAndHash, "CABundle")
	allow[v1beta1.GuestImages](l, address, "PolicyURI CredentialsURI")
	allow[v1beta1.GuestImages](l, sizeAndHash, "CABundle")
	allow[v1beta1.ImageMirrors](l, keep, "Source Mirrors")
	allow[v1beta1.GuestProxy](l, address, "HTTPSProxy HTTPProxy")
	allow[v1beta1.GuestProxy](l, keep, "NoProxy")
}

func allowStatus(l allowList) {
	allow[v1beta1.CcRuntimeStatus](l, keep, "ObservedRequests RuntimeClass RuntimeName InstallMethod Revision PayloadPin CanaryNode Selection DoneLabels Placement Features")
	allow[v1beta1.CcRuntimeStatus](l, sizeAndHash, "LastRetry")
	allow[v1beta1.CcRuntimeStatus](l, prose, "Warnings")
	allow[v1beta1.InstallingNodes](l, keep, "BinariesInstallNodesList")
	allow[v1beta1.UninstallingNodes](l, keep, "BinariesUninstallNodesList")
	allow[v1beta1.CompletedNodes](l, keep, "CompletedNodesList")
	allow[v1beta1.FailedNode](l, keep, "Name")
	allow[v1beta1.FailedNode](l, prose, "Error")
	allow[v1beta1.RevisionStatus](l, keep, "Revision Config Inputs Payload Outcome")
	allow[v1beta1.RevisionFailure](l, keep, "Node Reason Attempt")
	allow[v1beta1.RevisionFailure](l, prose, "Message")
	allow[v1beta1.ClassStatus](l, keep, "Name")
	allow[v1beta1.ClassStatus](l, prose, "Message")
	allow[v1beta1.AttestationStatus](l, keep, "InitDataDigest Algorithm")
	allow[v1beta1.ClassAttestation](l, keep, "Name")
	allow[v1beta1.ClassAttestation](l, prose, "Message")
	allow[v1beta1.ClassAttestation](l, kernelArguments, "ReportedKernelCommandLine")
}

// allowRecords covers the JSON that the operator keeps in ConfigMaps and in the nodes' annotations.
func allowRecords(l allowList) {
	allow[revision.History](l, keep, "Current Down DeadPins Roles SelectorDigest Written Nodes")
	allow[revision.Revision](l, keep, "ID Name Inputs Offered Payload PinnedPayload InstallerImage Outcome Alias")
	allow[resolve.Class](l, keep, "Name Shim GPUSelector Overhead NodeSelector")
	allow[nodespec.Spec](l, keep, "PayloadImage InstallerImage RuntimeImage GuestKernelImage GuestInitrdImage NydusImage FileContexts Workloads SubIDs")
	allow[nodespec.Spec](l, kernelArguments, "KernelArguments")
	allow[nodespec.Spec](l, sizeAndHash, "InitData")
	allow[nodespec.Class](l, keep, "Name Snapshotter NoProxy AllowedAnnotations ShimName CRIOAnnotations")
	allow[nodespec.Class](l, address, "HTTPSProxy")
	allow[nodespec.Class](l, tomlKeys, "KataConfig")
	allow[result.Report](l, keep, "Owner Task DoneLabel MachineID")
	allow[result.Result](l, keep, "Action Reason BootFailure Revision BootID Runtime Distro Features "+
		"UnsafeSysctls Workloads RuntimeAnnotations StorageDriver InitData Changes")
	allow[result.Result](l, prose, "Message Warnings")
	allow[result.Undone](l, keep, "Revision")
	allow[result.Undone](l, prose, "Message")
	allow[result.Class](l, keep, "Name Shim Reason Features Annotations CRIOAnnotations RootFS Snapshotter InitData CommandLine")
	allow[result.Class](l, prose, "Message")
	allow[result.Proofs](l, keep, "Revision Before")
	allow[result.Proof](l, keep, "Class Verdict Run")
	allow[result.Proof](l, prose, "Message")
	allow[result.Proof](l, kernelArguments, "CommandLine")
	allow[result.Fetch](l, keep, "Verdict Attempt")
	allow[result.Fetch](l, prose, "Message")
}

func allowPods(l allowList) {
	allow[corev1.PodSpec](l, keep, `NodeSelector ServiceAccountName DeprecatedServiceAccount NodeName SecurityContext Affinity
		SchedulerName PriorityClassName RuntimeClassName Overhead TopologySpreadConstraints`)
	allow[corev1.Container](l, keep, "Name Image Ports Resources TerminationMessagePath SecurityContext")
	allow[corev1.Container](l, command, "Command Args")
	allow[corev1.Container](l, variables, "Env")
	allow[corev1.Container](l, drop, "LivenessProbe ReadinessProbe StartupProbe")
	allow[corev1.Toleration](l, keep, "Key Value")
	allow[corev1.LocalObjectReference](l, keep, "Name")
	allow[corev1.ObjectFieldSelector](l, keep, "APIVersion FieldPath")
	allow[corev1.ResourceFieldSelector](l, keep, "ContainerName Resource")
	allow[corev1.SecretKeySelector](l, keep, "Key")
	allow[corev1.ConfigMapKeySelector](l, keep, "Key")
	allow[corev1.Volume](l, keep, "Name")
	allow[corev1.KeyToPath](l, keep, "Key Path")
	allow[corev1.DownwardAPIVolumeFile](l, keep, "Path")
	allow[corev1.ServiceAccountTokenProjection](l, keep, "Path")
	allow[corev1.HostPathVolumeSource](l, keep, "Path")
	allow[corev1.SecretVolumeSource](l, keep, "SecretName")
	allow[corev1.VolumeMount](l, keep, "Name MountPath")
	allow[corev1.PodStatus](l, keep, "Reason NominatedNodeName HostIP HostIPs PodIP PodIPs")
	allow[corev1.PodStatus](l, prose, "Message")
	allow[corev1.PodCondition](l, prose, "Reason Message")
	allow[corev1.ContainerStatus](l, keep, "Name Image ImageID ContainerID AllocatedResources Resources VolumeMounts")
	allow[corev1.ContainerStateWaiting](l, prose, "Reason Message")
	allow[corev1.ContainerStateTerminated](l, prose, "Reason Message ContainerID")
	allow[appsv1.DaemonSetCondition](l, prose, "Reason Message")
	allow[appsv1.DeploymentCondition](l, prose, "Reason Message")
}

func allowCluster(l allowList) {
	allow[metav1.TypeMeta](l, keep, "Kind APIVersion")
	allow[metav1.ObjectMeta](l, keep, "Name GenerateName Namespace ResourceVersion Labels OwnerReferences Finalizers")
	allow[metav1.ObjectMeta](l, whole((*redactor).annotations), "Annotations")
	allow[metav1.ObjectMeta](l, drop, "ManagedFields")
	allow[metav1.LabelSelector](l, keep, "MatchLabels MatchExpressions")
	allow[metav1.Condition](l, keep, "Type Reason")
	allow[metav1.Condition](l, prose, "Message")
	allow[intstr.IntOrString](l, keep, "StrVal")
	allow[corev1.ObjectReference](l, keep, "Kind Namespace Name APIVersion ResourceVersion FieldPath")
	allow[corev1.Event](l, keep, "Reason Source Type Action ReportingController ReportingInstance")
	allow[corev1.Event](l, prose, "Message")
	allow[corev1.ConfigMap](l, whole((*redactor).configMapData), "Data")
	allow[corev1.NamespaceCondition](l, prose, "Reason Message")
	allow[corev1.NodeSpec](l, keep, "PodCIDR PodCIDRs ProviderID Taints")
	allow[corev1.NodeStatus](l, keep, "Capacity Allocatable Addresses NodeInfo RuntimeHandlers DeclaredFeatures")
	// These are most of a node's bulk, and tell of the users' applications.
	allow[corev1.NodeStatus](l, drop, "Images VolumesInUse VolumesAttached")
	allow[corev1.NodeCondition](l, prose, "Reason Message")
	allow[nodev1.RuntimeClass](l, keep, "Handler Overhead Scheduling")
	allow[coordinationv1.LeaseSpec](l, keep, "HolderIdentity PreferredHolder")
}

func allowOpenShift(l allowList) {
	allow[mcfgv1.MachineConfigSpec](l, keep, "OSImageURL BaseOSExtensionsContainerImage Extensions KernelType")
	allow[mcfgv1.MachineConfigSpec](l, kernelArguments, "KernelArguments")
	allow[mcfgv1.MachineConfigSpec](l, whole((*redactor).ignition), "Config")
	allow[mcfgv1.MachineConfigPoolSpec](l, keep, "PinnedImageSets")
	allow[mcfgv1.MachineConfigPoolStatus](l, keep, "CertExpirys PoolSynchronizersStatus")
	allow[mcfgv1.MachineConfigPoolCondition](l, prose, "Reason Message")
}
