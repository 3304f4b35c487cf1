package mirror

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// spool is an archive with random access. All contents are stored in one temporary
// file, so no name or link from an image is ever used as a path on this machine.
type spool struct {
	members map[string]member
}

type member struct {
	header  *tar.Header
	content *io.SectionReader
}

// newSpool reads a tar to its end, and appends it to file. Members' names are cleaned and have no leading slash.
func newSpool(archive io.Reader, file *os.File) (*spool, error) {
	s := &spool{members: map[string]member{}}
	offset, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	err = eachMember(archive, func(header *tar.Header, content io.Reader) error {
		n, err := io.Copy(file, content)
		s.members[header.Name] = member{header, io.NewSectionReader(file, offset, n)}
		offset += n
		return err
	})
	return s, err
}

func eachMember(archive io.Reader, visit func(*tar.Header, io.Reader) error) error {
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			// Read to the end: a failed download or checksum is reported only after the last member.
			_, err = io.Copy(io.Discard, archive)
			return err
		}
		if err != nil {
			return err
		}
		header.Name = cleanName(header.Name)
		if err := visit(header, reader); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
}

func cleanName(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

func (s *spool) has(name string) bool { return s.members[name].header != nil }

const maxLinks = 40

// open returns a file's content. It follows links; an absolute one starts at base.
func (s *spool) open(name, base string) (io.Reader, bool) {
	file, found := s.follow(name, base)
	if !found {
		return nil, false
	}
	return io.NewSectionReader(file.content, 0, file.content.Size()), true
}

// follow returns the regular file that a name leads to.
func (s *spool) follow(name, base string) (member, bool) {
	for range maxLinks {
		found, ok := s.members[name]
		if !ok {
			break
		}
		if found.header.Typeflag == tar.TypeReg {
			return found, true
		}
		name = linkTarget(found.header, base)
	}
	return member{}, false
}

// linkTarget returns the member that a link points to. It is empty if the header is not a link.
func linkTarget(header *tar.Header, base string) string {
	switch {
	case header.Typeflag == tar.TypeLink:
		return cleanName(header.Linkname)
	case header.Typeflag != tar.TypeSymlink:
		return ""
	case path.IsAbs(header.Linkname):
		return cleanName(path.Join(base, header.Linkname))
	}
	return cleanName(path.Join(path.Dir(header.Name), header.Linkname))
}

// replace gives a member new content.
func (s *spool) replace(name string, content []byte) {
	size := int64(len(content))
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: size}
	s.members[name] = member{header, io.NewSectionReader(bytes.NewReader(content), 0, size)}
}

// selection is a set of a spool's members.
type selection map[string]bool

// add selects the members that match a name or a pattern, everything below them, and the targets of their links.
func (s *spool) add(chosen selection, name, base string) {
	if name == "" || chosen[name] {
		return
	}
	chosen[name] = true
	for other, found := range s.members {
		switch matches, _ := path.Match(name, other); {
		case matches || other == name || strings.HasPrefix(other, name+"/"):
			chosen[other] = true
			s.add(chosen, linkTarget(found.header, base), base)
		case found.header.Typeflag == tar.TypeSymlink && strings.HasPrefix(name, other+"/"):
			s.add(chosen, other, base)
		}
	}
}

// writeLayer writes the chosen members and their directories. Its bytes depend
// on their names, modes and contents alone.
func (s *spool) writeLayer(w io.Writer, chosen selection, level int) error {
	buffered := bufio.NewWriterSize(w, 1<<20)
	compressor, err := gzip.NewWriterLevel(buffered, level)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressor)
	for _, one := range s.inLayerOrder(chosen) {
		header := &tar.Header{
			Typeflag: one.header.Typeflag, Name: one.header.Name, Linkname: one.header.Linkname,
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
func (s *spool) inLayerOrder(chosen selection) []member {
	layer := map[string]member{}
	for name := range chosen {
		if !s.has(name) {
			continue
		}
		layer[name] = s.members[name]
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if layer[dir] = s.members[dir]; !s.has(dir) {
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
