package installer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// This file reads the hosts in testdata. Each folder there is named after a released
// commit, and holds what that commit's installer wrote. Never rewrite those files.

var releasedCommits = []string{"a662d4f", "3dd39c2"}

// savedRun is one run of a released installer. A folder's runs.json lists them by name.
type savedRun struct {
	Runtime          string
	Action           result.Action
	Adopt, NoRestart bool
	// Spec is the node spec's text, and Payload names a saved tree. A removal has neither.
	Spec, Payload string
	// BreaksOn is a word in the configuration with which the runtime does not start.
	BreaksOn string
	// These name the host before the run, after it, and after a removal that followed it.
	Before, After, Removed string
	// Unplanned names the hosts on which the run left no plan to go on with, so that a rerun makes its own.
	Unplanned []string

	release string
}

// savedHost is a host as a released installer left it, when it finished or when it was killed.
type savedHost struct {
	// Action names the savedRun. It is empty for a payload, and for a host that no run left.
	Action string
	// KilledAt is the change that the installer was about to make.
	KilledAt                                    string
	RuntimeRestarted, RuntimeDown, NydusRunning bool
	// RerunReason and RerunRestarts are what that installer did when it was run again.
	RerunReason   result.Reason
	RerunRestarts int
	// A host with a Base has that host's files too, except for those in Lacks.
	Base  string
	Lacks []string
	Files []savedFile

	name string
	run  savedRun
}

// savedFile is a file, a directory or a symbolic link.
type savedFile struct {
	Path string
	Mode fs.FileMode
	// Content is a file's text or a link's target. Data takes its place in a file that is not text.
	Content string
	Data    []byte
	// Undated is set if the file does not have the date that the installer gives to its files.
	Undated bool
	// SameAs is an earlier path, of which this file is a hard link.
	SameAs string
}

func loadJSON[T any](t testing.TB, release, name string) (value T) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", release, name+".json"))
	must(t, err)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(&value))
	return value
}

func loadHost(t testing.TB, release, name string) savedHost {
	t.Helper()
	saved := loadJSON[savedHost](t, release, name)
	saved.name = name
	saved.run = loadJSON[map[string]savedRun](t, release, "runs")[saved.Action]
	saved.run.release = release
	if saved.Base == "" {
		return saved
	}
	for _, f := range loadHost(t, release, saved.Base).Files {
		differs := slices.ContainsFunc(saved.Files, func(own savedFile) bool { return own.Path == f.Path })
		if !differs && !slices.Contains(saved.Lacks, f.Path) {
			saved.Files = append(saved.Files, f)
		}
	}
	slices.SortFunc(saved.Files, func(a, b savedFile) int { return strings.Compare(a.Path, b.Path) })
	return saved
}

// savedHosts returns the hosts that the runs of every release left.
func savedHosts(t testing.TB) (all []savedHost) {
	for _, release := range releasedCommits {
		entries, err := os.ReadDir(filepath.Join("testdata", release))
		must(t, err)
		for _, entry := range entries {
			if name := strings.TrimSuffix(entry.Name(), ".json"); name != "runs" {
				all = append(all, loadHost(t, release, name))
			}
		}
	}
	return slices.DeleteFunc(all, func(saved savedHost) bool { return saved.Action == "" })
}

func (s savedHost) String() string { return s.run.release + "/" + s.name }

func (s savedHost) content(name string) string {
	for _, f := range s.Files {
		if f.Path == name {
			return f.Content
		}
	}
	return ""
}

// writeTo writes the files under root. A record names the runtime's process that ran when its transaction began, which is instance.
func (s savedHost) writeTo(t *testing.T, root, instance string) {
	for _, f := range s.Files {
		name := root + f.Path
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		switch {
		case f.Mode.IsDir():
			must(t, os.Mkdir(name, f.Mode))
			must(t, os.Chmod(name, f.Mode))
		case !f.Mode.IsRegular():
			must(t, os.Symlink(f.Content, name))
		case f.SameAs != "":
			must(t, os.Link(root+f.SameAs, name))
		default:
			text := strings.ReplaceAll(f.Content, "FIRST-INSTANCE", instance)
			must(t, os.WriteFile(name, []byte(cmp.Or(text, string(f.Data))), f.Mode))
			must(t, os.Chmod(name, f.Mode))
			if !f.Undated {
				must(t, os.Chtimes(name, transaction.FileTime, transaction.FileTime))
			}
		}
	}
}

// start returns a node with another saved host's files, whose daemons have just read them.
// With NoRestart the run is that of a boot, so the node has no daemons yet.
func (r savedRun) start(t *testing.T, name string) *node {
	saved, n := loadHost(t, r.release, name), emptyNode(t, r.Runtime)
	n.self = writeTemp(t, "a newer installer")
	saved.writeTo(t, n.root, "")
	if r.BreaksOn != "" {
		n.breaks = breaksOn(r.BreaksOn)
	}
	if !r.NoRestart {
		n.boot()
	}
	if saved.NydusRunning {
		n.start(nydusService)
	}
	return n
}

// restore returns a node with the saved files. Its runtime has the configuration from before the run, unless the run restarted it.
func (s savedHost) restore(t *testing.T) *node {
	n := s.run.start(t, s.run.Before)
	h, err := host.New(n.root, nil)
	must(t, err)
	for name := range n.snapshot() {
		if path.Dir(name) == "/" {
			must(t, os.RemoveAll(n.root+name))
		}
	}
	s.writeTo(t, n.root, cri.Instance(h, n.socket()))
	if s.RuntimeDown {
		n.halt(n.service())
	} else if s.RuntimeRestarted {
		n.start(n.service())
	}
	if !s.NydusRunning {
		n.halt(nydusService)
	} else if n.stop[nydusService] == nil {
		n.start(nydusService)
	}
	return n
}

// input gives the run's spec, payload and flags.
func (r savedRun) input(t *testing.T) func(*Options) {
	spec, payload := writeTemp(t, r.Spec), t.TempDir()
	if r.Payload != "" {
		loadHost(t, r.release, r.Payload).writeTo(t, payload, "")
	}
	return func(o *Options) {
		o.Spec, o.Payload = spec, payload
		o.Adopt, o.NoRestart = r.Adopt, r.NoRestart
	}
}
