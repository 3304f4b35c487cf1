package transaction

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
)

// The record has two formats. Version 2 differs only in Pending, which has a phase.
//
// An older installer may run on a node after a newer one, and reads only
// version 1. So we write version 2 only while a transaction is changing the
// host, when an older installer would misread it and must refuse.
const (
	version1 = 1
	version2 = 2
)

// storedRecord is a Record as it is on disk.
type storedRecord struct {
	Version int `json:"version"`
	Record
}

func encode(record Record) ([]byte, error) {
	stored := storedRecord{version2, record}
	// A version 1 installer ignores the phase. It sees a transaction that may not go forward, and drops it, as we do.
	if tx := record.Pending; tx == nil || tx.Phase == Staging || tx.Phase == Prepared {
		stored.Version = version1
	}
	data, err := json.Marshal(stored)
	return append(data, '\n'), err
}

// decode reads either version. hasProceedFile says whether version 1's marker file exists.
func decode(data []byte, hasProceedFile bool) (storedRecord, error) {
	var stored storedRecord
	err := json.Unmarshal(data, &stored)
	if stored.Version > version2 {
		return storedRecord{}, refusal.New(result.HostError, "%s has format %d, and this installer reads up to %d: use the newer installer that wrote it", RecordPath, stored.Version, version2)
	}
	if err == nil && stored.Version == version1 && stored.Pending != nil {
		err = migrate(stored.Pending, data, hasProceedFile)
	}
	if err != nil || stored.Version < version1 || !stored.hasSafePaths() || stored.Pending != nil && !slices.Contains(phases, stored.Pending.Phase) {
		return storedRecord{}, refusal.New(result.HostError, "%s is damaged: delete it, and run the installer again, which rebuilds it", RecordPath)
	}
	return stored, nil
}

// hasSafePaths reports whether all paths are clean, and Kata's files are in /opt/kata.
// A damaged record must not make a removal delete other files.
func (r Record) hasSafePaths() bool {
	inKata, anywhere := Paths(r.Install.OrEmpty().Files), slices.Concat(r.Dirs, r.Install.OrEmpty().Adopted)
	if tx := r.Pending; tx != nil {
		inKata, anywhere = slices.Concat(inKata, Paths(tx.Moves), Paths(tx.Next.OrEmpty().Files)), append(anywhere, tx.Changes()...)
	}
	return !slices.ContainsFunc(inKata, func(name string) bool { return !strings.HasPrefix(name, hostpath.Kata+"/") }) &&
		!slices.ContainsFunc(append(anywhere, inKata...), func(name string) bool { return name != path.Join("/", name) })
}

// installFields is an Install without its JSON methods.
type installFields Install

// storedInstall keeps nydus under the key where version 1 installers look for it.
type storedInstall struct {
	installFields
	Nydus *snapshotter.State `json:"nydus,omitempty"`
}

// MarshalJSON writes a storedInstall.
func (in *Install) MarshalJSON() ([]byte, error) {
	stored := storedInstall{installFields: installFields(*in)}
	if state, found := in.Snapshotters[version1Snapshotter]; found {
		stored.Nydus, stored.Snapshotters = &state, maps.Clone(in.Snapshotters)
		delete(stored.Snapshotters, version1Snapshotter)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads a storedInstall.
func (in *Install) UnmarshalJSON(data []byte) error {
	var stored storedInstall
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if *in = Install(stored.installFields); stored.Nydus != nil {
		in.SetSnapshotter(version1Snapshotter, stored.Nydus)
	}
	return nil
}
