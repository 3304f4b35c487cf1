package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// The lists of the other OpenShift operators that we must not disturb.
var (
	tunedList      = schema.GroupVersionKind{Group: "tuned.openshift.io", Version: "v1", Kind: "TunedList"}
	profileList    = schema.GroupVersionKind{Group: "performance.openshift.io", Version: "v2", Kind: "PerformanceProfileList"}
	kataConfigList = schema.GroupVersionKind{Group: "kataconfiguration.openshift.io", Version: "v1", Kind: fleet.KataConfigKind + "List"}
)

// tuningNamespace is the only one in which the Node Tuning Operator looks for Tuneds.
const tuningNamespace = "openshift-cluster-node-tuning-operator"

type tuned struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Recommend []struct {
			MachineConfigLabels map[string]string `json:"machineConfigLabels"`
		} `json:"recommend"`
	} `json:"spec"`
}

type performanceProfile struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MachineConfigLabel map[string]string `json:"machineConfigLabel"`
		NodeSelector       map[string]string `json:"nodeSelector"`
	} `json:"spec"`
}

// configLabels are those of the profile's Tuned. By default, the one key of its node selector gives the role.
func (p performanceProfile) configLabels() map[string]string {
	if len(p.Spec.MachineConfigLabel) > 0 {
		return p.Spec.MachineConfigLabel
	}
	for key := range p.Spec.NodeSelector {
		_, role, _ := strings.Cut(key, "/")
		return map[string]string{names.RoleLabel: role}
	}
	return nil
}

type kataConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		WaitingForMcoToStart bool `json:"waitingForMcoToStart"`
	} `json:"status"`
}

// listOf is a list of another operator's objects, with only the fields that we read.
type listOf[T any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []T `json:"items"`
}

// DeepCopyObject implements runtime.Object. The items share their maps, which nothing changes.
func (l *listOf[T]) DeepCopyObject() runtime.Object {
	return &listOf[T]{l.TypeMeta, *l.DeepCopy(), slices.Clone(l.Items)}
}

func addNeighbourKinds(scheme *runtime.Scheme) {
	for kind, list := range map[schema.GroupVersionKind]runtime.Object{
		tunedList: &listOf[tuned]{}, profileList: &listOf[performanceProfile]{}, kataConfigList: &listOf[kataConfig]{},
	} {
		scheme.AddKnownTypeWithName(kind, list)
		metav1.AddToGroupVersion(scheme, kind.GroupVersion())
	}
}

func (o *Observer) readNeighbours(ctx context.Context, cluster *fleet.Cluster) error {
	err := o.neighbours.refresh(PollInterval, func() (fleet.Neighbours, error) { return listNeighbours(ctx, o.Live) })
	cluster.Neighbours = o.neighbours.value
	return err
}

func listNeighbours(ctx context.Context, live client.Reader) (found fleet.Neighbours, err error) {
	profiles, profilesErr := listIfAny[performanceProfile](ctx, live, profileList)
	for _, profile := range profiles {
		found.NodeTunings = append(found.NodeTunings, fleet.NodeTuning{Name: "PerformanceProfile " + profile.Name, ConfigLabels: profile.configLabels()})
	}
	tuneds, tunedsErr := listIfAny[tuned](ctx, live, tunedList, client.InNamespace(tuningNamespace))
	for _, tuned := range tuneds {
		for _, recommendation := range tuned.Spec.Recommend {
			found.NodeTunings = append(found.NodeTunings, fleet.NodeTuning{Name: "Tuned " + tuned.Name, ConfigLabels: recommendation.MachineConfigLabels})
		}
	}
	configs, configsErr := listIfAny[kataConfig](ctx, live, kataConfigList)
	// That operator allows only one.
	for _, config := range configs {
		found.KataConfig = &fleet.KataConfig{Name: config.Name, Deleting: config.DeletionTimestamp != nil, AwaitsMCO: config.Status.WaitingForMcoToStart}
	}
	return found, errors.Join(profilesErr, tunedsErr, configsErr)
}

func listIfAny[T any](ctx context.Context, live client.Reader, kind schema.GroupVersionKind, options ...client.ListOption) ([]T, error) {
	var list listOf[T]
	list.SetGroupVersionKind(kind)
	if err := live.List(ctx, &list, options...); err != nil && !isOutOfReach(err) {
		return nil, fmt.Errorf("reading the %s: %w", kind.Kind, err)
	}
	return list.Items, nil
}
