package installer

import (
	"io"
	"os"
	"path"
	"strconv"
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

// stager puts new files in the staging directory, and shares those that the node has already.
// In a read-only action, or once the disk has no room, it only counts them.
type stager struct {
	host     *host.Host
	readOnly bool
	// installed is the present install, and tree the directory that the new files are for.
	installed *transaction.Install
	tree      string
	// begin makes the staging directory, the first time that it is called.
	begin func() error
	room  room

	mutex sync.Mutex
	// copies says where each file's content is: in the staging directory, or in an installed file.
	copies map[*payload.File]string
	// taken holds the staged copies that are to be moved somewhere already. Any other place gets a hard link.
	taken  map[string]bool
	staged int
	needed int64
}

// room is how much an install may write.
type room struct {
	bytes int64
	// limit says why there is no more, unless the disk would simply be full.
	limit string
}

func (s *session) roomForKata() (room, error) {
	free, total, err := s.host.Space(hostpath.Kata)
	if err != nil {
		return room{}, err
	}
	onDisk := max(free-min(total/50, maxReserve), 0)
	// If the disk is already below a threshold that we only assume, the kubelet must have another.
	threshold := probe.EvictionThreshold(s.host, s.node, hostpath.Kata, total)
	applies := threshold.Bytes > 0 && (!threshold.Assumed || free >= threshold.Bytes)
	beforeEviction := max(free-threshold.Bytes-s.runner.OwnSize(), 0)
	if applies && beforeEviction < onDisk {
		return room{beforeEviction, " before the kubelet evicts pods (" + threshold.Rule + ")"}, nil
	}
	return room{bytes: onDisk}, nil
}

func (d *draft) newStager() (*stager, error) {
	room, err := d.roomForKata()
	return &stager{
		host: d.host, readOnly: d.readOnly(), installed: d.previous, tree: hostpath.Tree(d.tx.Key),
		begin:  sync.OnceValue(func() error { return d.runner.BeginStaging(d.tx.Key) }),
		room:   room,
		copies: map[*payload.File]string{}, taken: map[string]bool{},
	}, err
}

// checkRoom refuses once all the files have been counted, so that it can say how much they need.
func (st *stager) checkRoom() error {
	if st.needed <= st.room.bytes {
		return nil
	}
	return refusal.New(result.NoSpace, "no space for Kata: the filesystem of %s can spare %d MiB%s, and %d MiB are needed: "+
		"free some space, or choose fewer classes", hostpath.Kata, st.room.bytes>>20, st.room.limit, st.needed>>20+1)
}

// stage returns a new path in the staging directory, where it has create put a file.
func (st *stager) stage(size int64, create func(name string) error) (string, error) {
	st.mutex.Lock()
	name := path.Join(transaction.StagingDir, strconv.Itoa(st.staged))
	st.staged++
	st.needed += size
	onlyCounts := st.readOnly || st.needed > st.room.bytes
	st.mutex.Unlock()
	if onlyCounts {
		return name, nil
	}
	if err := st.begin(); err != nil {
		return "", err
	}
	return name, create(name)
}

// intact returns the record's entry for a file that is still as it was installed.
func (st *stager) intact(name string) (transaction.File, bool) {
	f, found := st.installed.File(name)
	return f, found && f.Condition(st.host) == transaction.Intact
}

// put stages a file's content, unless an installed file has the same. It is a payload.Sink.
func (st *stager) put(f *payload.File, content io.Reader) error {
	twin, hasTwin := st.intact(hostpath.In(st.tree, f.Path))
	if !hasTwin {
		twin, hasTwin = st.intact(st.installed.InService(f.Path))
	}
	looksTheSame := twin.Link == "" && twin.Size == f.Size && twin.Mode == f.Mode
	if hasTwin && looksTheSame {
		installed, err := st.host.Open(twin.Path)
		if err != nil {
			return err
		}
		defer installed.Close()
		content, err = host.Differing(installed, content)
		if content == nil {
			st.noteCopy(f, twin.Path)
			return err
		}
	}
	name, err := st.stage(f.Size, func(name string) error { return st.host.Create(name, f.Mode, transaction.FileTime, content) })
	st.noteCopy(f, name)
	return err
}

func (st *stager) noteCopy(f *payload.File, name string) {
	st.mutex.Lock()
	defer st.mutex.Unlock()
	st.copies[f] = name
}

// copyOf says where a regular file's content is.
func (st *stager) copyOf(f *payload.File) string {
	switch {
	case f.Kept != "":
		return f.Kept
	case f.SameAs != nil:
		return st.copies[f.SameAs]
	default:
		return st.copies[f]
	}
}

// stageAs returns a durable file in the staging directory that is to be moved to name. It returns "" if the installed one stays.
func (st *stager) stageAs(name string, f *payload.File) (string, error) {
	old, isIntact := st.intact(name)
	if f.Link != "" {
		if isIntact && old.Link == f.Link {
			return "", nil
		}
		return st.stage(0, func(staged string) error { return st.host.Symlink(f.Link, staged) })
	}
	source := st.copyOf(f)
	if isIntact && st.areSameFile(name, source) {
		return "", nil
	}
	isNew := path.Dir(source) == transaction.StagingDir
	if !isNew || st.taken[source] {
		return st.stage(0, func(staged string) error { return st.host.Link(source, staged) })
	}
	st.taken[source] = true
	if st.readOnly {
		return source, nil
	}
	return source, st.host.Sync(source)
}

func (st *stager) areSameFile(a, b string) bool {
	first, errA := st.host.Lstat(a)
	second, errB := st.host.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
