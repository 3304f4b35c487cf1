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
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
)

const (
	chunkSize = 256 << 10
	// maxReserve is the most that is left free, so that an install never fills a node's disk.
	maxReserve = 512 << 20
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// stager writes the files that differ from those installed into stagingDir.
// In a read-only action it only counts them.
type stager struct {
	*session
	// current holds the installed files that are intact.
	current map[string]file
	begin   func() error

	mutex        sync.Mutex
	staged       map[*payload.File]string
	room, needed int64
}

func (d *draft) newStager() (*stager, error) {
	free, total, err := d.host.Space(hostpath.Kata)
	if err != nil {
		return nil, err
	}
	st := &stager{session: d.session, current: map[string]file{}, staged: map[*payload.File]string{}, room: max(free-min(total/50, maxReserve), 0)}
	for _, f := range d.previous.Files {
		if d.conditionOf(f) == intact {
			st.current[f.Path] = f
		}
	}
	// An empty transaction tells the next run to clear the staging directory.
	st.begin = sync.OnceValue(func() error {
		d.record.Pending = &transaction{Key: d.tx.Key}
		if err := d.claimDirs(stagingDir); err != nil {
			return err
		}
		if err := d.save(); err != nil {
			return err
		}
		return d.host.MkdirAll(stagingDir)
	})
	return st, nil
}

// allot names the file's place in the staging directory, if there is room for it.
func (st *stager) allot(f *payload.File, size int64) (string, error) {
	st.mutex.Lock()
	defer st.mutex.Unlock()
	if st.needed += size; st.needed > st.room {
		return "", refuse(result.NoSpace, "no space for Kata: the filesystem of %s can spare %d MiB, and at least %d MiB are needed: free some space, or choose fewer classes",
			hostpath.Kata, st.room>>20, st.needed>>20+1)
	}
	st.staged[f] = path.Join(stagingDir, strconv.Itoa(len(st.staged)))
	if st.readOnly() {
		return st.staged[f], nil
	}
	return st.staged[f], st.begin()
}

// put is a payload.Sink.
func (st *stager) put(f *payload.File, content io.Reader) error {
	buffer := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buffer)
	if old, found := st.current[f.Path]; found && old.Link == "" && old.Size == f.Size && old.Mode == f.Mode {
		installed, err := st.host.Open(f.Path)
		if err != nil {
			return err
		}
		defer installed.Close()
		if content, err = differing(installed, content); content == nil {
			return err
		}
	}
	name, err := st.allot(f, f.Size)
	if err != nil || st.readOnly() {
		return err
	}
	return st.host.Create(name, f.Mode, fileTime, content, buffer[:])
}

// differing compares a stream with a file of its size. It returns nil if they
// are equal, and otherwise the whole stream again, its start taken from the file.
func differing(installed *os.File, stream io.Reader) (io.Reader, error) {
	ours, theirs := chunks.Get().(*[chunkSize]byte), chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(ours)
	defer chunks.Put(theirs)
	for equal := int64(0); ; {
		n, err := stream.Read(theirs[:])
		if err != nil && err != io.EOF {
			return nil, err
		}
		if m, _ := installed.ReadAt(ours[:n], equal); !bytes.Equal(ours[:m], theirs[:n]) {
			return io.MultiReader(io.NewSectionReader(installed, 0, equal), bytes.NewReader(bytes.Clone(theirs[:n])), stream), nil
		}
		if equal += int64(n); err == io.EOF {
			return nil, nil
		}
	}
}

// generate adds files of our own to the payload's, in path order.
func (st *stager) generate(files []*payload.File, generated map[string][]byte) ([]*payload.File, error) {
	files = slices.DeleteFunc(files, func(f *payload.File) bool { return generated[f.Path] != nil })
	for _, name := range slices.Sorted(maps.Keys(generated)) {
		f := &payload.File{Path: name, Mode: 0o644, Size: int64(len(generated[name]))}
		if err := st.put(f, bytes.NewReader(generated[name])); err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b *payload.File) int { return strings.Compare(a.Path, b.Path) })
	return files, payload.Check(files, workDir)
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
			if target = f.SameAs.Path; installed && st.sameFile(f.Path, target) {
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
	name, err := st.allot(f, 0)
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

func (d *draft) previousFile(name string) (file, bool) {
	i, found := slices.BinarySearchFunc(d.previous.Files, name, func(f file, name string) int { return strings.Compare(f.Path, name) })
	if !found {
		return file{}, false
	}
	return d.previous.Files[i], true
}

// isOurs reports whether we installed a file, or took it over.
func (d *draft) isOurs(name string) bool {
	_, installed := d.previousFile(name)
	return installed || slices.Contains(d.next.Adopted, name)
}

// replacedPath is where another's file waits while ours has its place.
func replacedPath(name string) string {
	return path.Join(replacedDir, nodespec.RevisionOf([]byte(name))+"-"+path.Base(name[:min(len(name), 200)]))
}

// planFile adds a file to the next install and, if it is staged, its move to the transaction.
func (d *draft) planFile(f *payload.File, staged string) error {
	old, _ := d.previousFile(f.Path)
	entry := file{Path: f.Path, Mode: f.Mode, Size: f.Size, Link: f.Link, Replaced: old.Replaced}
	if staged != "" {
		if err := d.checkPlace(f.Path); err != nil {
			return err
		}
		step := move{Path: f.Path, Staged: staged}
		switch occupied, err := d.host.Occupied(f.Path); {
		case err != nil:
			return err
		case occupied && d.isOurs(f.Path):
			step.Backup = staged + ".old"
		case occupied:
			step.Backup, entry.Replaced = replacedPath(f.Path), true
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
		return refuse(result.HostError, "the payload has a file %s, where the host has a directory: move that away, or remove Kata first", name)
	}
	for dir := path.Dir(name); dir != hostpath.Kata; dir = path.Dir(dir) {
		if _, installed := d.previousFile(dir); installed {
			return refuse(result.HostError, "the payload has a directory %s, where the installed one has a file: remove Kata first", dir)
		}
	}
	return nil
}
