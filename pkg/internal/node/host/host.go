// Package host is the installer's only way to a node. It takes paths as the
// node sees them and resolves them inside a root directory, and it passes each
// change through one function, where tests inject faults.
package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// Interceptor is called for each change. It makes the change by calling do.
type Interceptor func(op, name string, do func() error) error

// Host is a node's root filesystem.
type Host struct {
	root      string
	intercept Interceptor
}

// New returns the host whose root is the directory root. intercept may be nil.
func New(root string, intercept Interceptor) (*Host, error) {
	resolved, err := filepath.Abs(root)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", root)
	}
	return &Host{root: resolved, intercept: intercept}, nil
}

// Root is where this process sees the host's root.
func (h *Host) Root() string { return h.root }

// Do makes one change. An error names the host's path, not this process's.
func (h *Host) Do(op, name string, do func() error) error {
	if h.intercept != nil {
		return named(op, name, h.intercept(op, name, do))
	}
	return named(op, name, do())
}

func named(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// Locate returns where this process finds a host path, with every link followed.
func (h *Host) Locate(name string) (string, error) {
	located, err := securejoin.SecureJoin(h.root, name)
	return located, named("resolve", name, err)
}

// locateEntry is like Locate, but does not follow a link in the last element.
func (h *Host) locateEntry(name string) (string, error) {
	dir, err := h.Locate(path.Dir(name))
	return filepath.Join(dir, path.Base(name)), err
}

// Resolve returns a host path with every link followed.
func (h *Host) Resolve(name string) (string, error) {
	located, err := h.Locate(name)
	return path.Join("/", strings.TrimPrefix(located, h.root)), err
}

func read[T any](name string, locate func(string) (string, error), get func(string) (T, error)) (T, error) {
	located, err := locate(name)
	if err != nil {
		var none T
		return none, err
	}
	value, err := get(located)
	return value, named("read", name, err)
}

// Open opens a file for reading.
func (h *Host) Open(name string) (*os.File, error) { return read(name, h.Locate, os.Open) }

// ReadFile returns a file's content.
func (h *Host) ReadFile(name string) ([]byte, error) { return read(name, h.Locate, os.ReadFile) }

// ReadDir lists a directory in name order.
func (h *Host) ReadDir(name string) ([]fs.DirEntry, error) { return read(name, h.Locate, os.ReadDir) }

// Stat describes a file, following links.
func (h *Host) Stat(name string) (fs.FileInfo, error) { return read(name, h.Locate, os.Lstat) }

// Lstat describes a file or the link in its place.
func (h *Host) Lstat(name string) (fs.FileInfo, error) { return read(name, h.locateEntry, os.Lstat) }

// Readlink returns a link's target.
func (h *Host) Readlink(name string) (string, error) { return read(name, h.locateEntry, os.Readlink) }

// Text returns a small file's trimmed content, or "" if it cannot be read.
func (h *Host) Text(name string) string {
	data, _ := h.ReadFile(name)
	return strings.TrimSpace(string(data))
}

// Exists reports whether a path leads to something.
func (h *Host) Exists(name string) bool {
	_, err := h.Stat(name)
	return err == nil
}

// Occupied reports whether there is something at a path, even a broken link.
func (h *Host) Occupied(name string) (bool, error) {
	_, err := h.Lstat(name)
	if IsAbsent(err) {
		return false, nil
	}
	return err == nil, err
}

// IsAbsent reports whether an error means that nothing is at the path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Walk lists the files and links below a directory, and the directories from it down.
func (h *Host) Walk(dir string) (files, dirs []string) {
	entries, err := h.ReadDir(dir)
	if err != nil {
		return nil, nil
	}
	dirs = append(dirs, dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if !entry.IsDir() {
			files = append(files, name)
			continue
		}
		moreFiles, moreDirs := h.Walk(name)
		files, dirs = append(files, moreFiles...), append(dirs, moreDirs...)
	}
	return files, dirs
}

// MissingDirs lists what MkdirAll would make, resolved and parents first.
func (h *Host) MissingDirs(dir string) ([]string, error) {
	resolved, err := h.Resolve(dir)
	if err != nil {
		return nil, err
	}
	var missing []string
	for ; resolved != "/" && !h.Exists(resolved); resolved = path.Dir(resolved) {
		missing = append(missing, resolved)
	}
	slices.Reverse(missing)
	return missing, nil
}

// Space returns the free and total bytes of the filesystem that holds, or would hold, a path.
func (h *Host) Space(name string) (free, total int64, err error) {
	located, err := h.Locate(name)
	if err != nil {
		return 0, 0, err
	}
	var stat unix.Statfs_t
	for err = unix.Statfs(located, &stat); IsAbsent(err) && located != h.root; err = unix.Statfs(located, &stat) {
		located = filepath.Dir(located)
	}
	block := uint64(stat.Bsize)
	return int64(stat.Bavail * block), int64(stat.Blocks * block), named("measure", name, err)
}
