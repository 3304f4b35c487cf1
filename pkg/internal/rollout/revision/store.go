package revision

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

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

// Load reads the history, and adds what the status knows. It returns a problem if the record
// is damaged or a newer operator wrote it, so that nothing overwrites it.
func (s Store) Load(f *fleet.Fleet) (History, *fleet.Notice) {
	history, problem := s.read(f)
	// The status may still tell of another method, which was chosen before and touched no node.
	statuses := slices.DeleteFunc(slices.Clone(f.Runtime.Status.History), func(r v1beta1.RevisionStatus) bool { return (r.Config != "") != (s == MachineConfigStore) })
	return history.withStatus(statuses), problem
}

// read returns an empty history if the ConfigMap is absent.
func (s Store) read(f *fleet.Fleet) (History, *fleet.Notice) {
	stored := f.ConfigMap(s.Name(f))
	if stored == nil {
		return History{}, nil
	}
	history, err := decode([]byte(stored.Data[dataKey]))
	if newer, isNewer := errors.AsType[newerFormatError](err); isNewer {
		return History{}, fleet.Noticef(v1beta1.ReasonConflict,
			"ConfigMap %s/%s has format %d, from a newer operator; this one reads up to %d. Upgrade the operator",
			stored.Namespace, stored.Name, newer.version, formatVersion)
	}
	if err != nil {
		return History{}, fleet.Noticef(v1beta1.ReasonRecordDamaged,
			"the key %s of ConfigMap %s/%s should hold the record of revisions, and is damaged: %v. It was left as it is, and no node is changed. "+
				"Restore it from a backup. Or have the operator rebuild it from the nodes, with `%s delete configmap -n %[2]s %[3]s`",
			dataKey, stored.Namespace, stored.Name, err, f.Client())
	}
	return history, nil
}

type newerFormatError struct{ version int }

func (e newerFormatError) Error() string { return fmt.Sprintf("it has format %d", e.version) }

func decode(data []byte) (History, error) {
	// A newer format may not fit our types, so the version is read by itself.
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return History{}, err
	}
	switch {
	case header.Version < 1:
		return History{}, errors.New("it names no format version")
	case header.Version > formatVersion:
		return History{}, newerFormatError{header.Version}
	case header.Version == 1:
		return fromVersion1(data)
	}
	var history History
	if err := json.Unmarshal(data, &history); err != nil {
		return History{}, err
	}
	return history, history.check()
}

// check finds damage that has left the JSON readable.
func (h History) check() error {
	if h.Current != "" && h.index(h.Current) < 0 {
		return fmt.Errorf("it lacks the current revision, %s", h.Current)
	}
	for _, r := range h.Revisions {
		if !slices.Contains(outcomes, r.Outcome) {
			return fmt.Errorf("revision %s has the unknown outcome %q", r.Name, r.Outcome)
		}
		if !r.matchesItsID() {
			return fmt.Errorf("the content of revision %s does not match its hash", r.Name)
		}
	}
	return nil
}

func (r Revision) matchesItsID() bool {
	if r.Config == nil {
		return r.Spec == nil || r.Spec.Revision() == r.ID
	}
	carried, err := OfConfig(*r.Config, r.InstallerImage)
	if err != nil || carried.ID != r.ID {
		return false
	}
	// Either spec is absent if the release that looked could not read it.
	return r.Spec == nil || carried.Spec == nil || r.Spec.Revision() == carried.Spec.Revision()
}

var outcomes = []v1beta1.Outcome{v1beta1.OutcomeUntested, v1beta1.OutcomeGood, v1beta1.OutcomeNotProved, v1beta1.OutcomeFailed}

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
