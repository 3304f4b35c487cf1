package payload

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
)

// maxWindow is the same as the zstd program's default limit.
const maxWindow = 128 << 20

func (p *Payload) unpack(ctx context.Context, component string, threads int) (index, error) {
	name := path.Base(katadeploy.TarballPath(component))
	located, _ := find(p.dir, katadeploy.TarballPath(component))
	compressed, err := os.Open(located)
	if err != nil {
		return nil, faultf("reading %s: %w", name, err)
	}
	defer compressed.Close()
	decoder, err := zstd.NewReader(bufio.NewReaderSize(compressed, 256<<10),
		zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderLowmem(false), zstd.WithDecoderConcurrency(threads))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return p.readTar(reader{ctx, name, decoder})
}

func (p *Payload) readTar(stream reader) (index, error) {
	files, archive := index{}, tar.NewReader(stream.from)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, damaged(stream.name, err)
		}
		if err := p.count(header.Size); err != nil {
			return nil, err
		}
		file, err := member(header, files)
		if err != nil {
			return nil, faultf("%s: %w", stream.name, err)
		}
		if file == nil {
			continue
		}
		files[file.Path] = file
		if file.Link == "" && file.SameAs == nil {
			if err := p.deliver(file, reader{stream.ctx, stream.name, archive}); err != nil {
				return nil, err
			}
		}
	}
	if len(files) == 0 {
		return nil, faultf("%s holds nothing under %s: pull the image again, or rebuild it", stream.name, hostpath.Kata)
	}
	// The checksum comes after the archive's end.
	padding, err := io.Copy(io.Discard, io.LimitReader(stream, maxPadding))
	if err == nil && padding == maxPadding {
		err = damaged(stream.name, errors.New("data follows the archive"))
	}
	if err != nil {
		return nil, err
	}
	return files, files.check()
}

func (p *Payload) deliver(file *File, content io.Reader) error {
	if !isConfig(file) {
		return p.sink(file, content)
	}
	if p.textSize.Add(file.Size) > maxText {
		return faultf("the payload's Kata configurations are larger than %d MiB together", maxText>>20)
	}
	file.text = make([]byte, file.Size)
	if _, err := io.ReadFull(content, file.text); err != nil {
		return err
	}
	return p.sink(file, bytes.NewReader(file.text))
}

func isConfig(file *File) bool {
	return strings.HasPrefix(file.Path, hostpath.Kata+"/share/defaults/") && strings.HasSuffix(file.Path, ".toml")
}

// member describes a tar member. It returns nil for one that is not Kata's, and for a directory.
func member(header *tar.Header, earlier index) (*File, error) {
	name, err := memberPath(header.Name)
	if err != nil || !inKata(name) || header.Typeflag == tar.TypeDir {
		return nil, err
	}
	file := &File{Path: name}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		file.Mode, file.Size = modeFor(name, header.FileInfo().Mode()), header.Size
	case tar.TypeSymlink:
		file.Link, err = relativeTarget(name, header.Linkname)
	case tar.TypeLink:
		targetPath, _ := memberPath(header.Linkname)
		target := earlier[targetPath]
		if target == nil || target.Link != "" {
			return nil, faultf("the hard link %s points to %q, which is not a file under %s in this tarball", name, header.Linkname, hostpath.Kata)
		}
		if target.SameAs != nil {
			target = target.SameAs
		}
		file.SameAs, file.Mode, file.Size, file.text = target, target.Mode, target.Size, target.text
	default:
		err = faultf("the member %q is neither a file, a link nor a directory", header.Name)
	}
	return file, err
}

func memberPath(name string) (string, error) {
	clean := path.Join("/", name)
	isFileElsewhere := path.IsAbs(name) && !inKata(clean) && !strings.HasSuffix(name, "/")
	if slices.Contains(strings.Split(name, "/"), "..") || isFileElsewhere {
		return "", faultf("the member %q leaves %s", name, hostpath.Kata)
	}
	if len(name) > maxPath {
		return "", faultf("the member %.80q has a path longer than %d bytes", name, maxPath)
	}
	return clean, nil
}
