package mco

import (
	"encoding/json"
	"maps"
	"slices"

	ignition "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// NewPool returns a pool as OpenShift or its manual would make it.
func NewPool(role string) *mcfgv1.MachineConfigPool {
	configs := &metav1.LabelSelector{MatchLabels: map[string]string{RoleLabel: role}}
	labels := map[string]string{PoolLabel + role: "", BuiltInLabel: ""}
	if role != Master && role != Worker {
		labels = nil
		configs = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{Worker, role}},
		}}
	}
	return &mcfgv1.MachineConfigPool{
		ObjectMeta: metav1.ObjectMeta{Name: role, Labels: labels},
		Spec: mcfgv1.MachineConfigPoolSpec{
			MachineConfigSelector: configs,
			NodeSelector:          &metav1.LabelSelector{MatchLabels: map[string]string{NodeRole + role: ""}},
		},
	}
}

// NewConfig returns a MachineConfig that writes files, given by path.
func NewConfig(name, role string, files map[string]string) *mcfgv1.MachineConfig {
	config := emptyConfig()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		config.Storage.Files = append(config.Storage.Files, ignition.File{
			Node:          ignition.Node{Path: path},
			FileEmbedded1: ignition.FileEmbedded1{Contents: ignition.Resource{Source: new("data:," + dataurl.EscapeString(files[path]))}},
		})
	}
	return &mcfgv1.MachineConfig{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{RoleLabel: role}},
		Spec:       mcfgv1.MachineConfigSpec{Config: runtime.RawExtension{Raw: encode(config)}},
	}
}

func emptyConfig() ignition.Config {
	return ignition.Config{Ignition: ignition.Ignition{Version: ignition.MaxVersion.String()}}
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	utilruntime.Must(err) // Only plain API types are passed.
	return data
}
