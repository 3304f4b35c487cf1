package revision

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const (
	// formatVersion is the format that this release writes, and the newest that it reads.
	formatVersion = 3
	dataKey       = "record.json"
)

// Store is the ConfigMap in which one install method keeps its history.
type Store string

// The stores.
const (
	MachineConfigStore Store = "machineconfig"
	DaemonSetStore     Store = "daemonset"
	CustomStore        Store = "custom"
	// ExternalStore holds no revision. It only says that the nodes' Kata is not ours to remove.
	ExternalStore Store = "external"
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
	isOfAnotherMethod := func(r v1beta1.RevisionStatus) bool { return (r.Config != "") != (s == MachineConfigStore) }
	statuses := slices.DeleteFunc(slices.Clone(f.Runtime.Status.History), isOfAnotherMethod)
	return history.withStatus(statuses), problem
}

// read returns an empty history if the ConfigMap is absent.
func (s Store) read(f *fleet.Fleet) (History, *fleet.Notice) {
	stored := f.ConfigMap(s.Name(f))
	if stored == nil {
		return History{}, nil
	}
	history, err := decodeOnce(stored.Data[dataKey])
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

// decoded remembers the last few records, because reading their MachineConfigs takes longer than the rest of a small fleet's pass.
var decoded = lru.New(16)

func decodeOnce(record string) (History, error) {
	if known, ok := decoded.Get(record); ok {
		return known.(History), nil
	}
	history, err := decode([]byte(record))
	if err == nil {
		decoded.Add(record, history)
	}
	return history, err
}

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
	// Format 2 is format 3 without the inputs and the classes, which Load then fills in.
	var history History
	if err := json.Unmarshal(data, &history); err != nil {
		return History{}, err
	}
	if history.Current != "" && history.index(history.Current) < 0 {
		return History{}, fmt.Errorf("it lacks the current revision, %s", history.Current)
	}
	for i, stored := range history.Revisions {
		whole, err := stored.checked()
		if err != nil {
			return History{}, err
		}
		history.Revisions[i] = whole
	}
	return history, nil
}

// checked finds damage that has left the JSON readable. It also takes the node spec out of a stored MachineConfig.
func (r Revision) checked() (Revision, error) {
	if !slices.Contains(outcomes, r.Outcome) {
		return r, fmt.Errorf("revision %s has the unknown outcome %q", r.Name, r.Outcome)
	}
	matches := r.Spec == nil || r.Spec.Revision() == r.ID
	if r.Config != nil {
		carried, err := OfConfig(*r.Config, r.InstallerImage)
		matches = err == nil && carried.ID == cmp.Or(r.PinnedID, r.ID)
		r.Spec, r.PinnedID = carried.Spec, ""
	}
	if !matches {
		return r, fmt.Errorf("the content of revision %s does not match its hash", r.Name)
	}
	for _, class := range r.Classes {
		if r.Spec != nil && r.Lacks(class.Name) {
			return r, fmt.Errorf("revision %s has the class %s, and no handler for it", r.Name, class.Name)
		}
	}
	return r, nil
}

var outcomes = []v1beta1.Outcome{v1beta1.OutcomeUntested, v1beta1.OutcomeGood, v1beta1.OutcomeNotProved, v1beta1.OutcomeFailed}

// Save returns the step, if any, that stores a history.
func (s Store) Save(f *fleet.Fleet, history History) []fleet.Step {
	return f.KeepConfigMap(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: s.Name(f)},
		Data:       map[string]string{dataKey: string(encode(history.trimmed(f)))},
	})
}

func encode(history History) []byte {
	history.Version, history.Revisions = formatVersion, slices.Clone(history.Revisions)
	for i := range history.Revisions {
		r := &history.Revisions[i]
		if r.Config == nil {
			continue
		}
		r.Spec = nil // The MachineConfig holds it.
		if digest := ConfigDigest(*r.Config); digest != r.ID {
			r.PinnedID = digest
		}
	}
	data, err := json.Marshal(history)
	if err != nil {
		panic(fmt.Sprintf("a history holds only values that were parsed as JSON: %v", err))
	}
	return data
}
