package payload

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// find locates a path in an image's root filesystem, whose links must not lead out of it.
func find(image, name string) (string, fs.FileInfo) {
	root, err := filepath.Abs(image)
	if err != nil {
		return "", nil
	}
	located, err := securejoin.SecureJoin(root, name)
	if err != nil {
		return "", nil
	}
	info, err := os.Stat(located)
	if err != nil {
		return "", nil
	}
	return located, info
}

// readTree indexes a directory that stands for /opt/kata.
func readTree(dir string) (index, error) {
	files := index{}
	err := filepath.WalkDir(dir, func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if len(files) >= maxMembers {
			return errTooManyMembers
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := path.Join(hostpath.Kata, filepath.ToSlash(strings.TrimPrefix(source, dir)))
		files[name], err = treeFile(name, source, info)
		return err
	})
	if err != nil {
		return nil, faultf("reading the payload: %w", err)
	}
	return files, nil
}

func treeFile(name, source string, info fs.FileInfo) (*File, error) {
	file := &File{Path: name, source: source}
	switch {
	case info.Mode().IsRegular():
		file.Mode, file.Size = modeFor(name, info.Mode()), info.Size()
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(source)
		if err != nil {
			return nil, err
		}
		file.Link, file.fault = relativeTarget(name, target)
	default:
		file.fault = faultf("%s in the payload is neither a file nor a link", name)
	}
	return file, nil
}

// addSingle indexes one file of an image under a path of our choosing, if the image has it.
func (x index) addSingle(name, image, source string, mode fs.FileMode) bool {
	located, info := find(image, source)
	if info == nil || !info.Mode().IsRegular() {
		return false
	}
	x[name] = &File{Path: name, Mode: mode, Size: info.Size(), source: located}
	return true
}

func (p *Payload) copy(ctx context.Context, file *File) error {
	if err := p.count(file.Size); err != nil {
		return err
	}
	content, err := os.Open(file.source)
	if err != nil {
		return faultf("reading the payload: %w", err)
	}
	defer content.Close()
	return p.sink(file, reader{ctx, file.Path, io.LimitReader(content, file.Size)})
}

// reader marks its errors as the payload's, and stops when the context ends.
type reader struct {
	ctx  context.Context
	name string
	from io.Reader
}

func (r reader) Read(data []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.from.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(r.name, err)
	}
	return n, err
}

func damaged(name string, cause error) error {
	return faultf("%s in the payload is truncated or damaged (%w): pull the image again, or rebuild it", name, cause)
}
