package installer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

const (
	recordVersion = 1
	recordPath    = hostpath.StateDir + "/record.json"
	// proceedPath exists while the pending transaction may go forward. Turning
	// back is thus an unlink, which works on a full disk.
	proceedPath = hostpath.StateDir + "/proceed"

	// workDir is inside /opt/kata because a rename cannot cross filesystems.
	workDir     = hostpath.Kata + "/.ccruntime"
	stagingDir  = workDir + "/staging"
	replacedDir = workDir + "/replaced"
)

// fileTime is the modification time of every installed file, so that an edit shows without reading it.
var fileTime = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

// record is all the installer's state. It is one file, so each change to it is atomic.
type record struct {
	Version int `json:"version"`
	// Dirs are the directories that we made, to be removed once empty.
	Dirs    []string     `json:"dirs,omitempty"`
	Install *install     `json:"install,omitempty"`
	Failure *failure     `json:"failure,omitempty"`
	Pending *transaction `json:"pending,omitempty"`
}

// install is what a host has from us.
type install struct {
	Revision string `json:"revision"`
	Retry    string `json:"retry,omitempty"`
	Runtime  string `json:"runtime"`
	// Managed is set if a MachineConfig configured the runtime.
	Managed bool `json:"managed,omitempty"`
	// Classes are Ready if they are installed.
	Classes []result.Class `json:"classes"`
	// Files are under /opt/kata, and Owned are the small ones elsewhere.
	Files []file      `json:"files"`
	Owned []ownedFile `json:"owned,omitempty"`
	// Tables are ours within containerd's configuration.
	Tables []string `json:"tables,omitempty"`
	// Adopted are a former installer's files. Running pods may need them, so they stay until removal.
	Adopted []string `json:"adopted,omitempty"`
	// Labels are all the SELinux rules, and Registered those that we added to the policy.
	Labels     []selinux.Rule `json:"labels,omitempty"`
	Registered []selinux.Rule `json:"registered,omitempty"`
	Nydus      *nydus         `json:"nydus,omitempty"`
	// StaleRuntime is the instance of the runtime that has not read this configuration.
	StaleRuntime string `json:"staleRuntime,omitempty"`
}

type file struct {
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode,omitempty"`
	Size int64       `json:"size,omitempty"`
	Link string      `json:"link,omitempty"`
	// Replaced is set if another's file was here, and waits in replacedDir.
	Replaced bool `json:"replaced,omitempty"`
}

type ownedFile struct {
	Path string `json:"path"`
	// Replaced is what removal puts back.
	Replaced *content `json:"replaced,omitempty"`
	// SetAside is set if we keep the path empty.
	SetAside bool `json:"setAside,omitempty"`
	Restart  bool `json:"restart,omitempty"`
}

// failure is why the last transaction was rolled back.
type failure struct {
	refusal
	// Key names the change, and Retry is the token that it was tried with.
	Key   string `json:"key"`
	Retry string `json:"retry,omitempty"`
	// Final is set if the attempt cost a restart, and so is not repeated unasked.
	Final bool `json:"final,omitempty"`
}

// transaction takes the host from the record's Install to Next.
type transaction struct {
	Key   string `json:"key"`
	Retry string `json:"retry,omitempty"`
	// Next is nil for a removal.
	Next  *install `json:"next,omitempty"`
	Moves []move   `json:"moves,omitempty"`
	Edits []edit   `json:"edits,omitempty"`
	// Drop are deleted last, when nothing refers to them.
	Drop []file `json:"drop,omitempty"`
	// Dirs are adopted ones, which become ours at the commit.
	Dirs []string `json:"dirs,omitempty"`

	Socket  string `json:"socket,omitempty"`
	Restart bool   `json:"restart,omitempty"`
	// Nydus is set if the snapshotter's service must be started, restarted or stopped.
	Nydus bool `json:"nydus,omitempty"`
	// Service is nil if no service manager takes part.
	Service *runtimeService `json:"service,omitempty"`

	// Configured is set once the edits are made; Instance is the runtime that ran then.
	Configured bool     `json:"configured,omitempty"`
	Instance   string   `json:"instance,omitempty"`
	Committed  bool     `json:"committed,omitempty"`
	Failure    *failure `json:"failure,omitempty"`
}

// move puts a staged file in place. Backup is where the old one is kept, if there is one.
type move struct {
	Path   string `json:"path"`
	Staged string `json:"staged"`
	Backup string `json:"backup,omitempty"`
}

type runtimeService struct {
	Name          string      `json:"name"`
	Init          distro.Init `json:"init"`
	WatchesConfig bool        `json:"watchesConfig,omitempty"`
	// Timeout is how long a restart may take.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Log is where the runtime writes, if not to its service's log.
	Log string `json:"log,omitempty"`
	// Dependents go down with the runtime, and do not come back if it fails once.
	Dependents []string `json:"dependents,omitempty"`
}

func (r *runtimeService) timeout() time.Duration { return cmp.Or(r.Timeout, DefaultRestartTimeout) }

// orEmpty spares callers the case of a host with nothing installed.
func (in *install) orEmpty() *install {
	if in == nil {
		return &install{}
	}
	return in
}

func (in *install) handlers() []string {
	var names []string
	for _, class := range in.orEmpty().Classes {
		if class.Ready {
			names = append(names, class.Name)
		}
	}
	return names
}

func decodeRecord(data []byte) (record, error) {
	var r record
	err := json.Unmarshal(data, &r)
	if r.Version > recordVersion {
		return record{}, refuse(result.HostError, "%s has format %d, and this installer reads up to %d: use the newer installer that wrote it", recordPath, r.Version, recordVersion)
	}
	if err != nil || r.Version < 1 || !r.pathsAreSound() {
		return record{}, refuse(result.HostError, "%s is damaged: delete it, and run apply with --adopt to take the files back", recordPath)
	}
	return r, nil
}

// pathsAreSound keeps a damaged record from turning a removal on other files.
func (r record) pathsAreSound() bool {
	inKata, anywhere := pathsOf(r.Install.orEmpty().Files), slices.Concat(r.Dirs, r.Install.orEmpty().Adopted)
	if tx := r.Pending; tx != nil {
		inKata, anywhere = slices.Concat(inKata, pathsOf(tx.Moves), pathsOf(tx.Next.orEmpty().Files)), append(anywhere, tx.changes()...)
	}
	return !slices.ContainsFunc(inKata, func(name string) bool { return !strings.HasPrefix(name, hostpath.Kata+"/") }) &&
		!slices.ContainsFunc(append(anywhere, inKata...), func(name string) bool { return name != path.Join("/", name) })
}

func (s *session) load() error {
	data, err := s.host.ReadFile(recordPath)
	if host.IsAbsent(err) {
		s.record = record{Version: recordVersion}
		return nil
	} else if err != nil {
		return err
	}
	s.record, err = decodeRecord(data)
	return err
}

// save writes the record, or deletes the state directory if nothing needs keeping.
func (s *session) save() error {
	r := &s.record
	if r.Install == nil && r.Failure == nil && r.Pending == nil {
		if err := s.host.RemoveAll(hostpath.StateDir); err != nil {
			return err
		}
		return s.removeEmptyDirs()
	}
	if err := s.claimDirs(hostpath.StateDir); err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.host.WriteFile(recordPath, 0o600, bytes.NewReader(append(data, '\n')))
}

// claimDirs notes the directories that making these would add. The next save makes that durable.
func (s *session) claimDirs(dirs ...string) error {
	state, err := s.host.Resolve(hostpath.StateDir)
	if err != nil {
		return err
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		missing, err := s.host.MissingDirs(dir)
		if err != nil {
			return err
		}
		s.addDirs(slices.DeleteFunc(missing, func(dir string) bool { return dir == state }))
	}
	return nil
}

func (s *session) addDirs(dirs []string) {
	all := slices.Concat(s.record.Dirs, dirs)
	slices.Sort(all)
	s.record.Dirs = slices.Compact(all)
}

func (s *session) removeEmptyDirs() error {
	for i, dir := range slices.Backward(s.record.Dirs) {
		if entries, err := s.host.ReadDir(dir); len(entries) > 0 || err != nil && !host.IsAbsent(err) {
			continue
		}
		// What is no longer a directory is no longer ours.
		if info, err := s.host.Lstat(dir); err == nil && info.IsDir() {
			if err := s.host.Remove(dir); err != nil {
				return err
			}
		}
		s.record.Dirs = slices.Delete(s.record.Dirs, i, i+1)
	}
	return nil
}

// condition is how an installed file compares with its record.
type condition int

const (
	intact condition = iota
	edited
	missing
)

func (s *session) conditionOf(f file) condition {
	info, err := s.host.Lstat(f.Path)
	if err != nil {
		return missing
	}
	if f.Link != "" {
		if target, _ := s.host.Readlink(f.Path); target != f.Link {
			return edited
		}
	} else if info.Mode() != f.Mode || info.Size() != f.Size || !info.ModTime().Equal(fileTime) {
		return edited
	}
	return intact
}
