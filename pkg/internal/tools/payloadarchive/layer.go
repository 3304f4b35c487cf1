package payloadarchive

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
)

// WriteLayer writes the chosen members and their directories. Its bytes depend
// on their names, modes and contents alone.
func (s *Slim) WriteLayer(w io.Writer) error {
	level := gzip.DefaultCompression
	if s.full.has(katadeploy.ManifestPath) {
		level = gzip.NoCompression // The tarballs are compressed already.
	}
	buffered := bufio.NewWriterSize(w, 1<<20)
	compressor, err := gzip.NewWriterLevel(buffered, level)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressor)
	for _, one := range s.inLayerOrder() {
		header := &tar.Header{
			Typeflag: one.header.Typeflag, Name: inTar(one.header.Name), Linkname: one.header.Linkname,
			Mode: one.header.Mode, Size: one.header.Size, ModTime: time.Unix(0, 0),
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeReg {
			if _, err := io.Copy(archive, io.NewSectionReader(one.content, 0, header.Size)); err != nil {
				return err
			}
		}
	}
	return errors.Join(archive.Close(), compressor.Close(), buffered.Flush())
}

// inLayerOrder sorts by name, with hard links last, as they must follow their targets.
func (s *Slim) inLayerOrder() []member {
	layer := map[string]member{}
	for name := range s.chosen {
		if !s.full.has(name) {
			continue
		}
		layer[name] = s.full.members[name]
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			layer[dir] = s.full.members[dir]
			if !s.full.has(dir) {
				layer[dir] = member{header: &tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}}
			}
		}
	}
	var first, last []member
	for _, name := range slices.Sorted(maps.Keys(layer)) {
		if layer[name].header.Typeflag == tar.TypeLink {
			last = append(last, layer[name])
		} else {
			first = append(first, layer[name])
		}
	}
	return append(first, last...)
}
