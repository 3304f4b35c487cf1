package host

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// OpSync is the operation that makes earlier ones durable.
const OpSync = "sync"

const (
	labelAttribute = "security.selinux"
	// writeBehind is how much of a file may wait in memory before we start writing it to disk.
	writeBehind = 8 << 20
)

func (h *Host) change(op, name string, do func(located string) error) error {
	located, err := h.locateEntry(name)
	if err != nil {
		return err
	}
	return h.Do(op, name, func() error { return do(located) })
}

func (h *Host) changeFrom(op, from, to string, do func(from, to string) error) error {
	source, err := h.locateEntry(from)
	if err != nil {
		return err
	}
	return h.change(op, to, func(target string) error { return do(source, target) })
}

// MkdirAll durably makes a directory and its parents, with mode 0755 whatever the umask.
func (h *Host) MkdirAll(dir string) error {
	missing, err := h.MissingDirs(dir)
	if err != nil {
		return err
	}
	for _, name := range missing {
		err := h.change("mkdir", name, func(located string) error {
			if err := os.Mkdir(located, 0o755); err != nil {
				return err
			}
			return os.Chmod(located, 0o755)
		})
		if err == nil {
			err = h.Sync(path.Dir(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Rename moves a file or link over another.
func (h *Host) Rename(from, to string) error { return h.changeFrom("replace", from, to, os.Rename) }

// Link gives a file or link a second name.
func (h *Host) Link(from, to string) error { return h.changeFrom("link", from, to, os.Link) }

// Symlink makes a new symbolic link.
func (h *Host) Symlink(target, name string) error {
	return h.change("link", name, func(located string) error { return os.Symlink(target, located) })
}

// Remove deletes a file, link or empty directory, if it is there.
func (h *Host) Remove(name string) error { return h.remove(name, os.Remove) }

// RemoveAll deletes a directory and its content, if it is there.
func (h *Host) RemoveAll(name string) error { return h.remove(name, os.RemoveAll) }

func (h *Host) remove(name string, do func(string) error) error {
	if there, err := h.Occupied(name); !there {
		return err
	}
	return h.change("remove", name, do)
}

// Sync makes a file's content, or a directory's entries, durable. A missing path is not an error.
func (h *Host) Sync(name string) error {
	file, err := h.Open(name)
	if IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	return h.Do(OpSync, name, file.Sync)
}

// SetLabel sets the SELinux context of a file, link or directory.
func (h *Host) SetLabel(name, context string) error {
	return h.change("label", name, func(located string) error {
		return unix.Lsetxattr(located, labelAttribute, []byte(context+"\x00"), 0)
	})
}

// Create streams a new file, which is durable only after Sync. A zero modified time is left alone.
func (h *Host) Create(name string, mode fs.FileMode, modified time.Time, content io.Reader) error {
	var file *os.File
	err := h.change("create", name, func(located string) (err error) {
		file, err = os.OpenFile(located, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		return err
	})
	if err != nil {
		return err
	}
	defer file.Close()
	buffer := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buffer)
	// Hiding WriteTo makes the copy use the buffer.
	if _, err := io.CopyBuffer(&writer{host: h, name: name, file: file}, struct{ io.Reader }{content}, buffer[:]); err != nil {
		return err
	}
	return h.Do("close", name, func() error {
		return errors.Join(file.Chmod(mode), os.Chtimes(file.Name(), modified, modified), file.Close())
	})
}

type writer struct {
	host             *Host
	name             string
	file             *os.File
	written, flushed int64
}

func (w *writer) Write(data []byte) (n int, err error) {
	err = w.host.Do("write", w.name, func() (err error) {
		n, err = w.file.Write(data)
		return err
	})
	w.written += int64(n)
	if w.written-w.flushed >= writeBehind {
		// Only a hint: Sync reports errors.
		_ = unix.SyncFileRange(int(w.file.Fd()), w.flushed, w.written-w.flushed, unix.SYNC_FILE_RANGE_WRITE)
		w.flushed = w.written
	}
	return n, err
}

// TempFor names the file in which a replacement is prepared. CRI-O and others
// read every file in a directory named *.d, so for those it lies one level up.
func (h *Host) TempFor(name string) string {
	dir := path.Dir(name)
	if strings.HasSuffix(dir, ".d") && h.sameMount(dir, path.Dir(dir)) {
		dir = path.Dir(dir)
	}
	return path.Join(dir, ".ccruntime-new")
}

func (h *Host) sameMount(a, b string) bool {
	identify := func(located string) ([3]uint64, error) {
		var stat unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, located, 0, unix.STATX_MNT_ID, &stat)
		return [3]uint64{stat.Mnt_id, uint64(stat.Dev_major), uint64(stat.Dev_minor)}, err
	}
	first, errA := read(a, h.Locate, identify)
	second, errB := read(b, h.Locate, identify)
	return errA != nil || errB != nil || first == second
}

// WriteFile replaces a file atomically and durably, keeping its owner and SELinux label.
func (h *Host) WriteFile(name string, mode fs.FileMode, content io.Reader) error {
	return h.replace(name, func(temp string) error {
		if err := h.Create(temp, mode, time.Time{}, content); err != nil {
			return err
		}
		if old, err := h.Lstat(name); err == nil && old.Mode().IsRegular() {
			if err := h.changeFrom("chown", name, temp, inherit); err != nil {
				return err
			}
		}
		return h.Sync(temp)
	})
}

// WriteLink replaces a file or link with a symbolic link, atomically and durably.
func (h *Host) WriteLink(name, target string) error {
	return h.replace(name, func(temp string) error { return h.Symlink(target, temp) })
}

func (h *Host) replace(name string, prepare func(temp string) error) error {
	if err := h.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	temp := h.TempFor(name)
	err := h.Remove(temp)
	if err == nil {
		err = prepare(temp)
	}
	if err == nil {
		err = h.Rename(temp, name)
	}
	if err != nil {
		_ = h.Remove(temp) // the first error is the one to report
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == temp {
			failed.Path = name
		}
		return err
	}
	return h.Sync(path.Dir(name))
}

func inherit(from, to string) error {
	var old syscall.Stat_t
	if err := syscall.Lstat(from, &old); err != nil {
		return err
	}
	label := make([]byte, 256)
	if n, err := unix.Lgetxattr(from, labelAttribute, label); err == nil {
		// If the policy forbids this, the file keeps its directory's type.
		_ = unix.Lsetxattr(to, labelAttribute, label[:n], 0)
	}
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Lchown(to, int(old.Uid), int(old.Gid))
}
