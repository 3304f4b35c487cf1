// Package outfile writes the files that a command produces: all of them, or none.
package outfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	publicMode  = 0o644
	privateMode = 0o600
)

// File is the content that a path is to have.
type File struct {
	Path string
	Data []byte
}

// Write creates or replaces the files. After an error they are all as they were.
// A file that exists keeps its owner, group and permissions, and a symbolic link keeps pointing at it.
func Write(files ...File) error {
	var changes []change
	defer func() {
		for _, c := range changes {
			c.discard()
		}
	}()
	pathOf := map[string]string{}
	for _, file := range files {
		c, err := prepare(file)
		changes = append(changes, c)
		if err != nil {
			return describe(file.Path, err)
		}
		if other, isTaken := pathOf[c.target]; isTaken {
			return fmt.Errorf("%s and %s are the same file: remove the link between them", other, file.Path)
		}
		pathOf[c.target] = file.Path
	}
	return commit(changes)
}

// CreatePrivate writes a new file that only its owner may read. If the path is taken, the error is fs.ErrExist.
func CreatePrivate(file File) error { return create(file.Path, file.Data, privateMode) }

// change is a file's replacement, which is on the disk already and needs only a rename.
type change struct {
	target string
	// next and previous are hidden files beside the target. previous is a copy of it, or empty if the target is new.
	next, previous string
}

func prepare(file File) (change, error) {
	if _, err := os.Lstat(file.Path); errors.Is(err, fs.ErrNotExist) {
		c := change{target: file.Path, next: hiddenBeside(file.Path)}
		return c, create(c.next, file.Data, publicMode)
	}
	target, err := filepath.EvalSymlinks(file.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return change{}, errors.New("is a symbolic link to nothing: remove it, or create the file that it names")
	}
	if err != nil {
		return change{}, err
	}
	return prepareReplacement(target, file.Data)
}

func prepareReplacement(target string, data []byte) (change, error) {
	info, err := os.Stat(target)
	if err != nil {
		return change{}, err
	}
	if !info.Mode().IsRegular() {
		return change{}, errors.New("is not a regular file: move it out of the way")
	}
	old, err := os.ReadFile(target)
	if err != nil {
		return change{}, err
	}
	c := change{target: target, next: hiddenBeside(target), previous: hiddenBeside(target)}
	for name, content := range map[string][]byte{c.next: data, c.previous: old} {
		if err := create(name, content, privateMode); err != nil {
			return c, err
		}
		if err := copyAccess(target, info, name); err != nil {
			return c, err
		}
	}
	return c, nil
}

func hiddenBeside(path string) string {
	return filepath.Join(filepath.Dir(path), ".ccruntime-"+rand.Text())
}

// create writes a whole file through to the disk, or leaves none.
func create(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Sync(), file.Close())
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func copyAccess(from string, info fs.FileInfo, to string) error {
	if err := copyOwner(info, to); err != nil {
		return fmt.Errorf("its owner and group cannot be kept (%w): run this as its owner, or write to another place", errors.Unwrap(err))
	}
	if err := copyACL(from, to); err != nil {
		return fmt.Errorf("its access control list cannot be kept: %w", err)
	}
	return os.Chmod(to, info.Mode())
}

// commit can still fail, for example on a file that is immutable or a mount point.
func commit(changes []change) error {
	for i, c := range changes {
		if err := os.Rename(c.next, c.target); err != nil {
			err = describe(c.target, errors.Unwrap(err))
			for _, done := range changes[:i] {
				err = errors.Join(err, done.undo())
			}
			return err
		}
	}
	return nil
}

func (c change) undo() error {
	if c.previous == "" {
		return os.Remove(c.target)
	}
	return os.Rename(c.previous, c.target)
}

// discard removes those of the hidden files that no rename has used.
func (c change) discard() {
	_ = os.Remove(c.next)
	_ = os.Remove(c.previous)
}

// describe names the user's file, where the system's error would name a hidden one.
func describe(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
