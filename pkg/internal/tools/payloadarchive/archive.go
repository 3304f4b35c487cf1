// Package payloadarchive reads a payload image as a stream, on the user's machine,
// and makes the layers of a slim payload from it.
package payloadarchive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// Stream passes an image's root filesystem to read, as a tar. Each call downloads the image.
type Stream func(read func(io.Reader) error) error

// archive knows every member of an image, but stores only the contents that it is asked for. Their files
// have random names, so no name or link from an image is ever used as a path on this machine.
type archive struct {
	members index
	stream  Stream
	dir     string
}

// read goes through the image once. It notes every member, and stores the files that are wanted.
func (a *archive) read(isWanted func(name string) bool) error {
	return a.stream(func(image io.Reader) error {
		return eachMember(image, func(header *tar.Header, content io.Reader) error {
			if a.members[header.Name] == nil {
				a.members[header.Name] = &member{header: header}
			}
			file := a.members[header.Name]
			if !file.lacksContent() || !isWanted(header.Name) {
				return nil
			}
			return file.store(a.dir, content)
		})
	})
}

// fetch makes sure that some members are stored. If one has gone by already, it reads the image again.
func (a *archive) fetch(names []string) error {
	lacking := map[string]bool{}
	for _, name := range names {
		if a.members[name].lacksContent() {
			lacking[name] = true
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return a.read(func(name string) bool { return lacking[name] })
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
