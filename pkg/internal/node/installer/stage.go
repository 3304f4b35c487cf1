package installer

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// maxReserve is the most space that we leave free, so that an install never fills a node's disk.
const maxReserve = 512 << 20

// stager writes the files that differ from those installed into the staging directory.
// In a read-only action it only counts them.
type stager struct {
	*session
	// current holds the installed files that are intact.
	current map[string]transaction.File
	// begin makes the staging directory, the first time that it is called.
	begin func() error

	mutex        sync.Mutex
	staged       map[*payload.File]string
	room, needed int64
	// limit says why there is no more room, unless the disk would simply be full.
	limit string
}

func (d *draft) newStager() (*stager, error) {
	free, total, err := d.host.Space(hostpath.Kata)
	if err != nil {
		return nil, err
	}
	st := &stager{session: d.session, current: map[string]transaction.File{}, staged: map[*payload.File]string{}, room: max(free-min(total/50, maxReserve), 0)}
	// If the disk is already below a threshold that we only assume, the kubelet must have another.
	threshold := probe.EvictionThreshold(d.host, d.node, hostpath.Kata, total)
	applies := threshold.Bytes > 0 && (!threshold.Assumed || free >= threshold.Bytes)
	room := max(free-threshold.Bytes-d.runner.OwnSize(), 0)
	if applies && room < st.room {
		st.room, st.limit = room, " before the kubelet evicts pods ("+threshold.Rule+")"
	}
	for _, f := range d.previous.Files {
		if f.Condition(d.host) == transaction.Intact {
			st.current[f.Path] = f
		}
	}
	st.begin = sync.OnceValue(func() error { return d.runner.BeginStaging(d.tx.Key) })
	return st, nil
}

// reserve returns a path for the file in the staging directory, if the disk has room for it.
func (st *stager) reserve(f *payload.File, size int64) (string, error) {
	st.mutex.Lock()
	defer st.mutex.Unlock()
	st.needed += size
	if st.needed > st.room {
		return "", refusal.New(result.NoSpace, "no space for Kata: the filesystem of %s can spare %d MiB%s, and at least %d MiB are needed: "+
			"free some space, or choose fewer classes", hostpath.Kata, st.room>>20, st.limit, st.needed>>20+1)
	}
	st.staged[f] = path.Join(transaction.StagingDir, strconv.Itoa(len(st.staged)))
	if st.readOnly() {
		return st.staged[f], nil
	}
	return st.staged[f], st.begin()
}

// put stages a file, unless the installed one is the same. It is a payload.Sink.
func (st *stager) put(f *payload.File, content io.Reader) error {
	old, found := st.current[f.Path]
	looksTheSame := old.Link == "" && old.Size == f.Size && old.Mode == f.Mode
	if found && looksTheSame {
		installed, err := st.host.Open(f.Path)
		if err != nil {
			return err
		}
		defer installed.Close()
		content, err = host.Differing(installed, content)
		if content == nil {
			return err
		}
	}
	name, err := st.reserve(f, f.Size)
	if err != nil || st.readOnly() {
		return err
	}
	return st.host.Create(name, f.Mode, transaction.FileTime, content)
}

// generate adds files and links of our own to the payload's, in path order.
func (st *stager) generate(files []*payload.File, generated map[string][]byte, links map[string]string) ([]*payload.File, error) {
	files = slices.DeleteFunc(files, func(f *payload.File) bool { return generated[f.Path] != nil })
	for _, name := range slices.Sorted(maps.Keys(generated)) {
		f := &payload.File{Path: name, Mode: 0o644, Size: int64(len(generated[name]))}
		if err := st.put(f, bytes.NewReader(generated[name])); err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	for name, target := range links {
		link, err := payload.NewLink(name, target)
		if err != nil {
			return nil, err
		}
		files = append(files, link)
	}
	slices.SortFunc(files, func(a, b *payload.File) int { return strings.Compare(a.Path, b.Path) })
	return files, payload.Check(files, transaction.WorkDir)
}

// complete makes a file's staged copy durable and returns it, or "" if the installed one stays.
func (st *stager) complete(f *payload.File) (string, error) {
	old, installed := st.current[f.Path]
	switch {
	case f.Link != "":
		if old.Link == f.Link {
			return "", nil
		}
		return st.stageLink(f, func(name string) error { return st.host.Symlink(f.Link, name) })
	case f.SameAs != nil:
		target := st.staged[f.SameAs]
		if target == "" {
			target = f.SameAs.Path
			if installed && st.sameFile(f.Path, target) {
				return "", nil
			}
		}
		return st.stageLink(f, func(name string) error {
			if err := st.host.Link(target, name); err != nil {
				return err
			}
			return st.host.Sync(name)
		})
	case st.staged[f] == "" || st.readOnly():
		return st.staged[f], nil
	}
	return st.staged[f], st.host.Sync(st.staged[f])
}

func (st *stager) stageLink(f *payload.File, link func(name string) error) (string, error) {
	name, err := st.reserve(f, 0)
	if err != nil || st.readOnly() {
		return name, err
	}
	return name, link(name)
}

func (st *stager) sameFile(a, b string) bool {
	first, errA := st.host.Lstat(a)
	second, errB := st.host.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// isOurs reports whether we installed a file, or took it over.
func (d *draft) isOurs(name string) bool {
	_, installed := d.previous.File(name)
	return installed || slices.Contains(d.next.Adopted, name)
}

// planFile adds a file to the next install and, if it is staged, its move to the transaction.
func (d *draft) planFile(f *payload.File, staged string) error {
	old, _ := d.previous.File(f.Path)
	entry := transaction.File{Path: f.Path, Mode: f.Mode, Size: f.Size, Link: f.Link, Replaced: old.Replaced}
	if staged != "" {
		if err := d.checkPlace(f.Path); err != nil {
			return err
		}
		step := transaction.Move{Path: f.Path, Staged: staged}
		occupied, err := d.host.Occupied(f.Path)
		switch {
		case err != nil:
			return err
		case occupied && d.isOurs(f.Path):
			step.Backup = staged + ".old"
		case occupied:
			step.Backup, entry.Replaced = transaction.ReplacedPath(f.Path), true
			d.warn("%s was already there; it is set aside, and removal puts it back", f.Path)
		}
		d.tx.Moves = append(d.tx.Moves, step)
	}
	d.next.Files = append(d.next.Files, entry)
	return nil
}

// checkPlace refuses to turn a directory into a file, or the reverse, which no rename can do atomically.
func (d *draft) checkPlace(name string) error {
	if info, err := d.host.Lstat(name); err == nil && info.IsDir() {
		return refusal.New(result.HostError, "the payload has a file %s, where the host has a directory: move that away, or remove Kata first", name)
	}
	for dir := path.Dir(name); dir != hostpath.Kata; dir = path.Dir(dir) {
		if _, installed := d.previous.File(dir); installed {
			return refusal.New(result.HostError, "the payload has a directory %s, where the installed one has a file: remove Kata first", dir)
		}
	}
	return nil
}
