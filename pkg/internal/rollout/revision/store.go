package revision

import (
	"encoding/json"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const (
	// formatVersion is the format that this release writes, and the newest that it reads.
	formatVersion = 2
	dataKey       = "record.json"
)

// Store is the ConfigMap in which one install method keeps its history.
type Store string

// The stores.
const (
	MachineConfigStore Store = "machineconfig"
	DaemonSetStore     Store = "daemonset"
	CustomStore        Store = "custom"
)

// Name is the ConfigMap's.
func (s Store) Name(f *fleet.Fleet) string { return "ccruntime-" + f.Owner + "-" + string(s) }

// Exists reports whether the ConfigMap is there.
func (s Store) Exists(f *fleet.Fleet) bool { return f.ConfigMap(s.Name(f)) != nil }

// Load reads the history, and adds what the status knows. It returns a problem if a newer operator wrote it.
func (s Store) Load(f *fleet.Fleet) (History, *fleet.Notice) {
	history, problem := s.read(f)
	// The status may still tell of another method, which was chosen before and touched no node.
	statuses := slices.DeleteFunc(slices.Clone(f.Runtime.Status.History), func(r v1beta1.RevisionStatus) bool { return (r.Config != "") != (s == MachineConfigStore) })
	return history.withStatus(statuses), problem
}

// read returns an empty history if the ConfigMap is absent or damaged.
func (s Store) read(f *fleet.Fleet) (History, *fleet.Notice) {
	stored := f.ConfigMap(s.Name(f))
	if stored == nil {
		return History{}, nil
	}
	data := []byte(stored.Data[dataKey])
	var history History
	// A newer format may not fit our types, but its version is read all the same.
	err := json.Unmarshal(data, &history)
	switch {
	case history.Version > formatVersion:
		return History{}, fleet.Noticef(v1beta1.ReasonConflict,
			"ConfigMap %s/%s has format %d, from a newer operator; this one reads up to %d. Upgrade the operator",
			stored.Namespace, stored.Name, history.Version, formatVersion)
	case err != nil:
		return History{}, nil
	case history.Version == 1:
		return fromVersion1(data), nil
	default:
		return history, nil
	}
}

// fromVersion1 reads the format that held one MachineConfig, and only the names of the earlier ones.
func fromVersion1(data []byte) History {
	var old struct {
		Config         mcfgv1.MachineConfigSpec `json:"config"`
		InstallerImage string                   `json:"installerImage"`
		Roles          []string                 `json:"roles"`
		Basis          string                   `json:"basis"`
		History        []string                 `json:"history"`
	}
	if json.Unmarshal(data, &old) != nil {
		return History{}
	}
	history := History{Written: old.History}
	if current, err := OfConfig(old.Config, old.InstallerImage); err == nil {
		history.Revisions, history.Current = []Revision{current}, current.ID
		history.Roles, history.Basis = old.Roles, old.Basis
		history = history.WithWritten(current.Name)
	}
	return history
}

// Save returns the step, if any, that stores a history.
func (s Store) Save(f *fleet.Fleet, history History) []fleet.Step {
	return f.KeepConfigMap(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: s.Name(f)},
		Data:       map[string]string{dataKey: string(encode(history.trimmed()))},
	})
}

func encode(history History) []byte {
	history.Version = formatVersion
	data, err := json.Marshal(history)
	if err != nil {
		panic(fmt.Sprintf("a history holds only values that were parsed as JSON: %v", err))
	}
	return data
}
