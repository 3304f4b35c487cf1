package transaction

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
)

const (
	// RecordPath is where the install record is.
	RecordPath = hostpath.StateDir + "/record.json"

	// WorkDir is inside /opt/kata because a rename cannot cross filesystems.
	WorkDir = hostpath.Kata + "/.ccruntime"
	// StagingDir holds new files until they are moved into place.
	StagingDir  = WorkDir + "/staging"
	replacedDir = WorkDir + "/replaced"
)

// FileTime is the modification time of every installed file, so that an edit shows without reading the file.
var FileTime = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

// Record is all the installer's state on a host. It is one file, so each change to it is atomic.
type Record struct {
	// Dirs are the directories that we made, to be removed once empty.
	Dirs    []string     `json:"dirs,omitempty"`
	Install *Install     `json:"install,omitempty"`
	Failure *Failure     `json:"failure,omitempty"`
	Pending *Transaction `json:"pending,omitempty"`
}

// Install is what we have put on a host.
type Install struct {
	Revision string `json:"revision"`
	Retry    string `json:"retry,omitempty"`
	Runtime  string `json:"runtime"`
	// Managed is set if a MachineConfig configured the runtime.
	Managed bool `json:"managed,omitempty"`
	// Classes are Ready if they are installed.
	Classes []result.Class `json:"classes"`
	// Setups are by class.
	Setups map[string]Setup `json:"setups,omitempty"`
	// InitData is nil unless the spec has some.
	InitData *result.InitData `json:"initData,omitempty"`
	// Previous is the revision that the classes ran before this one. Its tree stays, for a rollback.
	Previous string `json:"previous,omitempty"`
	// Notes are the warnings of the run that installed the revision, which a later run could not work out again.
	Notes []string `json:"notes,omitempty"`
	// Files are under /opt/kata, in every tree and outside them, and Owned are the small ones elsewhere.
	Files []File      `json:"files"`
	Owned []OwnedFile `json:"owned,omitempty"`
	// Tables names the tables that we added to containerd's configuration.
	Tables []string `json:"tables,omitempty"`
	// Containerd is what package startup puts back into its configuration. It is nil on a host that has no drop-in for that.
	Containerd *containerd.Want `json:"containerd,omitempty"`
	// Adopted are a former installer's files. Running pods may need them, so they stay until removal.
	Adopted []string `json:"adopted,omitempty"`
	// Labels are all the SELinux rules, and Registered those that we added to the policy.
	Labels     []selinux.Rule `json:"labels,omitempty"`
	Registered []selinux.Rule `json:"registered,omitempty"`
	// Snapshotters are those that we set up, by name. Change it only with SetSnapshotter.
	Snapshotters map[string]snapshotter.State `json:"snapshotters,omitempty"`
	// StaleRuntime is the cri.Instance of a runtime that still has to restart to read this configuration.
	StaleRuntime string `json:"staleRuntime,omitempty"`
}

// Setup is what was decided for a class when its files were installed. It holds
// until the next revision, so that a newer installer does not restart the runtime.
type Setup struct {
	// Config is the usual path of its Kata configuration.
	Config string `json:"config"`
	// Next names its handler for a staged revision, if it has one.
	Next string `json:"next,omitempty"`
	// PodAnnotations are the patterns of those that containerd passes to the shim.
	PodAnnotations []string `json:"podAnnotations,omitempty"`
	// Unlinked is set if the host could not have containerd's link to the shim.
	Unlinked bool `json:"unlinked,omitempty"`
	// CreateTimeout is the seconds that Kata waits for a container, and CRIOCreateTimeout what CRI-O was told.
	CreateTimeout     int64 `json:"createTimeout,omitempty"`
	CRIOCreateTimeout int64 `json:"crioCreateTimeout,omitempty"`
	// Warnings are about its configuration.
	Warnings []string `json:"warnings,omitempty"`
}

// File finds an installed file. They are sorted by path.
func (in *Install) File(name string) (File, bool) {
	i, found := slices.BinarySearchFunc(in.Files, name, func(f File, name string) int { return strings.Compare(f.Path, name) })
	if !found {
		return File{}, false
	}
	return in.Files[i], true
}

// OrEmpty returns an empty Install in place of nil.
func (in *Install) OrEmpty() *Install {
	if in == nil {
		return &Install{}
	}
	return in
}

// Handlers names the installed classes.
func (in *Install) Handlers() []string {
	var names []string
	for _, class := range in.OrEmpty().Classes {
		if class.Ready {
			names = append(names, class.Name)
		}
	}
	return names
}

// AllHandlers names the installed classes and their next handlers.
func (in *Install) AllHandlers() []string {
	names := in.Handlers()
	for _, class := range in.Handlers() {
		if next := in.Setups[class].Next; next != "" {
			names = append(names, next)
		}
	}
	return names
}

// HandlersNotIn names the handlers that another install lacks.
func (in *Install) HandlersNotIn(other *Install) []string {
	return slices.DeleteFunc(in.AllHandlers(), func(name string) bool { return slices.Contains(other.AllHandlers(), name) })
}

// InContainerd says what is ours in containerd's configuration.
func (in *Install) InContainerd() containerd.Ours {
	ours := containerd.Ours{Tables: in.Tables, Handlers: in.AllHandlers()}
	for _, state := range in.Snapshotters {
		ours.Sockets = append(ours.Sockets, state.Socket)
	}
	return ours
}

// NotOffered names the installed classes that a running runtime does not offer.
func (in *Install) NotOffered(status cri.Status) []string {
	return slices.DeleteFunc(in.Handlers(), status.Offers)
}

// Snapshotter returns a copy of a snapshotter's state, or nil if we have not set it up.
func (in *Install) Snapshotter(name string) *snapshotter.State {
	if state, found := in.OrEmpty().Snapshotters[name]; found {
		return &state
	}
	return nil
}

// SetSnapshotter sets a snapshotter's state, or deletes it if state is nil. Copies of the Install stay as they are.
func (in *Install) SetSnapshotter(name string, state *snapshotter.State) {
	all := map[string]snapshotter.State{}
	maps.Copy(all, in.Snapshotters)
	delete(all, name)
	if state != nil {
		all[name] = *state
	}
	in.Snapshotters = all
	if len(all) == 0 {
		in.Snapshotters = nil // This is how an empty map reads back from the record.
	}
}

// MissingFiles lists the files that the classes need, and that the host no longer has.
func (in *Install) MissingFiles(h *host.Host) (names []string) {
	for _, f := range in.FilesInService() {
		if f.Condition(h) == Missing {
			names = append(names, f.Path)
		}
	}
	for _, owned := range in.Owned {
		if there, _ := h.Occupied(owned.Path); !there && !owned.SetAside {
			names = append(names, owned.Path)
		}
	}
	return names
}

// File is an installed file or link under /opt/kata.
type File struct {
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode,omitempty"`
	Size int64       `json:"size,omitempty"`
	Link string      `json:"link,omitempty"`
	// Replaced is set if someone else's file was here. It is kept at ReplacedPath.
	Replaced bool `json:"replaced,omitempty"`
}

// MustStay reports whether deleting the file would take an input from containerd. The path of a Replaced file is never left empty.
func (f File) MustStay(inputs containerd.Inputs) bool { return !f.Replaced && inputs.Has(f.Path) }

// ReplacedPath is where we keep someone else's file while ours takes its place.
func ReplacedPath(name string) string {
	return path.Join(replacedDir, nodespec.RevisionOf([]byte(name))+"-"+path.Base(name[:min(len(name), 200)]))
}

// Condition is how an installed file compares with its entry in the record.
type Condition int

// The conditions.
const (
	Intact Condition = iota
	Edited
	Missing
)

// Condition compares the file on the host with this entry, without reading its content.
func (f File) Condition(h *host.Host) Condition {
	info, err := h.Lstat(f.Path)
	if err != nil {
		return Missing
	}
	if f.Link != "" {
		if target, _ := h.Readlink(f.Path); target != f.Link {
			return Edited
		}
	} else if info.Mode() != f.Mode || info.Size() != f.Size || !info.ModTime().Equal(FileTime) {
		return Edited
	}
	return Intact
}

// OwnedFile is a small file or link outside /opt/kata that is entirely ours.
type OwnedFile struct {
	Path string `json:"path"`
	// Replaced is what removal puts back.
	Replaced *Content `json:"replaced,omitempty"`
	// SetAside is set if we keep the path empty.
	SetAside bool `json:"setAside,omitempty"`
	// Restart is set if the runtime reads the file when it starts.
	Restart bool `json:"restart,omitempty"`
}

// Failure is why the last transaction was rolled back.
type Failure struct {
	refusal.Error
	// Key names the change, and Retry is the token that it was tried with.
	Key   string `json:"key"`
	Retry string `json:"retry,omitempty"`
	// Final is set if the attempt cost a restart, so it is repeated only when a retry is asked for.
	Final bool `json:"final,omitempty"`
}
