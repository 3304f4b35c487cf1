// Package payloadarchive reads a payload image on the user's machine. It picks the
// files of a slim payload.
package payloadarchive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
)

// Archive is a tar with random access. All contents are stored in one temporary
// file, so no name or link from an image is ever used as a path on this machine.
type Archive struct {
	// members holds each under its clean, absolute path.
	members map[string]member
}

type member struct {
	header  *tar.Header
	content *io.SectionReader
}

// Read reads a tar to its end, and appends it to file, which must stay open.
func Read(archive io.Reader, file *os.File) (*Archive, error) {
	a := &Archive{members: map[string]member{}}
	offset, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	err = eachMember(archive, func(header *tar.Header, content io.Reader) error {
		n, err := io.Copy(file, content)
		a.members[header.Name] = member{header, io.NewSectionReader(file, offset, n)}
		offset += n
		return err
	})
	return a, err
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
		if header.Name == "/" {
			continue
		}
		if err := visit(header, reader); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
}

func cleanName(name string) string { return path.Clean("/" + name) }

// inTar is the reverse of cleanName.
func inTar(name string) string { return strings.TrimPrefix(name, "/") }

func (a *Archive) has(name string) bool { return a.members[name].header != nil }

const maxLinks = 40

// open returns a file's content. It follows links; an absolute one starts at base.
func (a *Archive) open(name, base string) (io.Reader, bool) {
	file, found := a.follow(name, base)
	if !found {
		return nil, false
	}
	return io.NewSectionReader(file.content, 0, file.content.Size()), true
}

// follow returns the regular file that a name leads to.
func (a *Archive) follow(name, base string) (member, bool) {
	for range maxLinks {
		found, ok := a.members[name]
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
func (a *Archive) replace(name string, content []byte) {
	size := int64(len(content))
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: size}
	a.members[name] = member{header, io.NewSectionReader(bytes.NewReader(content), 0, size)}
}

// manifest is empty if the archive has none.
func (a *Archive) manifest() (manifest katadeploy.Manifest, err error) {
	content, found := a.open(katadeploy.ManifestPath, "")
	if !found {
		return manifest, nil
	}
	data, err := io.ReadAll(content)
	if err == nil {
		manifest, err = katadeploy.ParseManifest(data)
	}
	if err != nil {
		return manifest, fmt.Errorf("%s: %w", katadeploy.ManifestPath, err)
	}
	return manifest, nil
}

// readComponent passes a component's tar to read, decompressed.
func (a *Archive) readComponent(component string, read func(io.Reader) error) error {
	name := katadeploy.TarballPath(component)
	compressed, found := a.open(name, "")
	if !found {
		return fmt.Errorf("%s lists %s, but there is no %s", inTar(katadeploy.ManifestPath), component, inTar(name))
	}
	decoder, err := zstd.NewReader(compressed)
	if err != nil {
		return err
	}
	defer decoder.Close()
	if err := read(decoder); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
