package payload

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Entry is a file, a symbolic link or a hard link. Directories are implied.
type Entry struct {
	Name string
	Mode fs.FileMode
	Data []byte
	// Padding is the number of incompressible bytes that follow Data.
	Padding int64
	Symlink string
	// HardLink is the name of an earlier entry.
	HardLink string
}

// File returns a plain file.
func File(name, content string) Entry { return Entry{Name: name, Mode: 0o644, Data: []byte(content)} }

// Program returns an executable file.
func Program(name string, content []byte) Entry { return Entry{Name: name, Mode: 0o755, Data: content} }

// Symlink returns a symbolic link.
func Symlink(name, target string) Entry { return Entry{Name: name, Mode: 0o777, Symlink: target} }

func (e Entry) content() io.Reader {
	noise := rand.NewChaCha8(sha256.Sum256(e.Data))
	return io.MultiReader(bytes.NewReader(e.Data), io.LimitReader(noise, e.Padding))
}

// WriteEntries writes entries into dir.
func WriteEntries(dir string, entries []Entry) error {
	for _, entry := range entries {
		if err := entry.create(dir); err != nil {
			return err
		}
	}
	return nil
}

func (e Entry) create(dir string) error {
	name := filepath.Join(dir, e.Name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	switch {
	case e.Symlink != "":
		return os.Symlink(e.Symlink, name)
	case e.HardLink != "":
		return os.Link(filepath.Join(dir, e.HardLink), name)
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, e.content())
	return errors.Join(err, file.Chmod(e.Mode), file.Close())
}

// WriteTar writes entries as a tar, each directory before its first entry.
func WriteTar(w io.Writer, entries []Entry) error {
	archive := tar.NewWriter(w)
	written := map[string]bool{}
	for _, entry := range entries {
		dir := ""
		for part := range strings.SplitAfterSeq(entry.Name, "/") {
			dir += part
			if !strings.HasSuffix(dir, "/") || written[dir] {
				continue
			}
			written[dir] = true
			if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755, ModTime: built}); err != nil {
				return err
			}
		}
		if err := archive.WriteHeader(entry.header()); err != nil {
			return err
		}
		if _, err := io.Copy(archive, entry.content()); err != nil {
			return err
		}
	}
	return archive.Close()
}

// built is fixed, so that equal options give equal digests.
var built = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func (e Entry) header() *tar.Header {
	header := &tar.Header{Name: e.Name, Mode: int64(e.Mode), ModTime: built}
	switch {
	case e.Symlink != "":
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.Symlink
	case e.HardLink != "":
		header.Typeflag, header.Linkname = tar.TypeLink, e.HardLink
	default:
		header.Typeflag, header.Size = tar.TypeReg, int64(len(e.Data))+e.Padding
	}
	return header
}
