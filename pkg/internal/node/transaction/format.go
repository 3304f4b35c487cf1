package transaction

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// recordVersion is the format that we write. migrate.go reads what earlier releases wrote.
const recordVersion = 2

// storedRecord is a Record as it is on disk.
type storedRecord struct {
	Version int `json:"version"`
	Record
}

func encode(record Record) ([]byte, error) {
	data, err := json.Marshal(storedRecord{recordVersion, record})
	return append(data, '\n'), err
}

// decode reads either version. hasProceedFile says whether version 1's marker file exists.
func decode(data []byte, hasProceedFile bool) (storedRecord, error) {
	var stored storedRecord
	err := json.Unmarshal(data, &stored)
	if stored.Version > recordVersion {
		return storedRecord{}, refusal.New(result.HostError, "%s has format %d, and this installer reads up to %d: use the newer installer that wrote it",
			RecordPath, stored.Version, recordVersion)
	}
	if err == nil {
		err = migrate(&stored, data, hasProceedFile)
	}
	if err != nil || !stored.isValid() {
		return storedRecord{}, refusal.New(result.HostError, "%s is damaged: delete it, and run the installer again, which rebuilds it", RecordPath)
	}
	return stored, nil
}

func (s storedRecord) isValid() bool {
	hasKnownPhase := s.Pending == nil || slices.Contains(phases, s.Pending.Phase)
	return s.Version >= version1 && hasKnownPhase && s.hasSafePaths()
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
