package transaction

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

// Transaction takes the host from the record's Install to Next.
type Transaction struct {
	Phase Phase `json:"phase"`
	// Key names the change, and Retry is the token that it is tried with.
	Key   string `json:"key"`
	Retry string `json:"retry,omitempty"`
	// Next is nil for a removal.
	Next  *Install `json:"next,omitempty"`
	Moves []Move   `json:"moves,omitempty"`
	Edits []Edit   `json:"edits,omitempty"`
	// Drop lists the files to delete after the commit, when nothing refers to them.
	Drop []File `json:"drop,omitempty"`
	// Dirs are adopted directories, which become ours at the commit.
	Dirs []string `json:"dirs,omitempty"`

	// Socket is the runtime's, and Restart is set if the runtime must restart.
	Socket  string `json:"socket,omitempty"`
	Restart bool   `json:"restart,omitempty"`
	// Snapshotters names those whose service must be started, restarted or stopped.
	Snapshotters []string `json:"snapshotters,omitempty"`
	// Service is nil if no service manager takes part.
	Service *RuntimeService `json:"service,omitempty"`

	// Instance is the cri.Instance of the runtime when the phase became Restarting.
	Instance string `json:"instance,omitempty"`
	// Failure is the cause of a rollback. It is nil if there was none, or if it could not be saved.
	Failure *Failure `json:"failure,omitempty"`
}

// Changes lists the paths that the transaction changes.
func (tx *Transaction) Changes() []string {
	return slices.Concat(Paths(tx.Moves), Paths(tx.Edits), Paths(tx.Drop))
}

// EditsRuntime reports whether the transaction changes the runtime's configuration.
func (tx *Transaction) EditsRuntime() bool {
	return slices.ContainsFunc(tx.Edits, func(e Edit) bool { return e.Restart })
}

// ChangesUnits reports whether the transaction changes a snapshotter's service, or our drop-in for the runtime's unit.
func (tx *Transaction) ChangesUnits() bool {
	return len(tx.Snapshotters) > 0 || slices.ContainsFunc(tx.Edits, Edit.isOfUnit)
}

func (e Edit) isOfUnit() bool { return path.Base(e.Path) == distro.UnitDropIn }

// OrderEdits has that drop-in go first and come last, because it may name a configuration that other edits make.
func (tx *Transaction) OrderEdits() {
	rank := func(e Edit) int {
		switch {
		case !e.isOfUnit():
			return 0
		case e.After == nil:
			return -1
		}
		return 1
	}
	slices.SortStableFunc(tx.Edits, func(a, b Edit) int { return rank(a) - rank(b) })
}

// Move puts a staged file in place. Backup is where the old file is kept, if there is one.
type Move struct {
	Path   string `json:"path"`
	Staged string `json:"staged"`
	Backup string `json:"backup,omitempty"`
}

// RuntimeService is the service that runs the container runtime.
type RuntimeService struct {
	Name string      `json:"name"`
	Init distro.Init `json:"init"`
	// WatchesConfig is set if the distribution restarts the runtime itself when the configuration changes.
	WatchesConfig bool `json:"watchesConfig,omitempty"`
	// Timeout is how long a restart may take.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Log is the runtime's log file, if it does not write to its service's log.
	Log string `json:"log,omitempty"`
	// Dependents are services that stop with the runtime, and stay stopped if it fails to start.
	Dependents []string `json:"dependents,omitempty"`
}

func (r *RuntimeService) timeout() time.Duration { return cmp.Or(r.Timeout, DefaultRestartTimeout) }

func (m Move) hostPath() string { return m.Path }
func (e Edit) hostPath() string { return e.Path }
func (f File) hostPath() string { return f.Path }

// Paths lists the paths of moves, edits or files.
func Paths[T interface{ hostPath() string }](items []T) (names []string) {
	for _, item := range items {
		names = append(names, item.hostPath())
	}
	return names
}
