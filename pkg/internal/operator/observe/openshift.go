package observe

import (
	"context"
	"errors"
	"reflect"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// AddOpenShiftKinds registers those that a snapshot reads.
func AddOpenShiftKinds(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(configv1.GroupVersion, &configv1.Node{}, &configv1.NodeList{})
	// Only `ccruntime plan` reads the mirror sets.
	scheme.AddKnownTypes(configv1.GroupVersion,
		&configv1.ImageDigestMirrorSet{}, &configv1.ImageDigestMirrorSetList{}, &configv1.ImageTagMirrorSet{}, &configv1.ImageTagMirrorSetList{})
	scheme.AddKnownTypes(operatorv1.GroupVersion, &operatorv1.MachineConfiguration{}, &operatorv1.MachineConfigurationList{})
	metav1.AddToGroupVersion(scheme, configv1.GroupVersion)
	metav1.AddToGroupVersion(scheme, operatorv1.GroupVersion)
	addNeighbourKinds(scheme)
	return mcfgv1.Install(scheme)
}

// OptionalKind is one that a cluster need not serve.
type OptionalKind struct {
	Object client.Object
	List   client.ObjectList
}

// MCOSettingKinds are those that a cluster with MachineConfigs may serve too.
func MCOSettingKinds() []OptionalKind {
	return []OptionalKind{
		{&mcfgv1.KubeletConfig{}, &mcfgv1.KubeletConfigList{}},
		{&mcfgv1.ContainerRuntimeConfig{}, &mcfgv1.ContainerRuntimeConfigList{}},
		{&configv1.Node{}, &configv1.NodeList{}},
		{&operatorv1.MachineConfiguration{}, &operatorv1.MachineConfigurationList{}},
	}
}

func (o *Observer) isUnserved(list client.ObjectList) bool {
	return slices.ContainsFunc(o.Unserved, func(kind OptionalKind) bool { return reflect.TypeOf(kind.List) == reflect.TypeOf(list) })
}

// listIfServed leaves the list empty for a kind that is not served, or that the CLI's user has no right to.
func (o *Observer) listIfServed(ctx context.Context, into client.ObjectList) error {
	if o.isUnserved(into) {
		return nil
	}
	if err := o.list(ctx, into); !isOutOfReach(err) {
		return err
	}
	return nil
}

// readMCOSettings reads what the admin has told the MCO, other than by MachineConfigs and pools.
func (o *Observer) readMCOSettings(ctx context.Context, cluster *fleet.Cluster) error {
	var (
		kubelets       mcfgv1.KubeletConfigList
		runtimes       mcfgv1.ContainerRuntimeConfigList
		nodeSettings   configv1.NodeList
		configurations operatorv1.MachineConfigurationList
	)
	err := errors.Join(o.listIfServed(ctx, &kubelets), o.listIfServed(ctx, &runtimes), o.listIfServed(ctx, &nodeSettings), o.listIfServed(ctx, &configurations))
	for _, config := range byName(kubelets.Items) {
		cluster.Tunings = append(cluster.Tunings, fleet.Tuning{Kind: fleet.KubeletTuning, Name: config.Name, Pools: config.Spec.MachineConfigPoolSelector})
	}
	for _, config := range byName(runtimes.Items) {
		cluster.Tunings = append(cluster.Tunings, fleet.Tuning{Kind: fleet.RuntimeTuning, Name: config.Name, Pools: config.Spec.MachineConfigPoolSelector})
	}
	for _, settings := range nodeSettings.Items {
		if profile := settings.Spec.WorkerLatencyProfile; profile != configv1.DefaultUpdateDefaultReaction {
			cluster.WorkerLatencyProfile = string(profile)
		}
	}
	cluster.MachineConfiguration = fleet.Find(configurations.Items, machineconfig.ConfigurationName)
	return err
}
