package payloadarchive

import (
	"archive/tar"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// index holds the members of a tar, each under its clean, absolute path.
// Its methods take a root, which is where an absolute link starts.
type index map[string]*member

const maxLinks = 40

// follow returns the regular file that a name leads to, or nil.
func (x index) follow(name, root string) *member {
	for range maxLinks {
		found := x[name]
		if found == nil || found.header.Typeflag == tar.TypeReg {
			return found
		}
		name = linkTarget(found.header, root)
	}
	return nil
}

// open returns the stored content that a name leads to.
func (x index) open(name, root string) (io.ReadCloser, error) {
	file := x.follow(name, root)
	if file == nil || file.lacksContent() {
		return nil, fmt.Errorf("the payload has no readable %s", inTar(name))
	}
	return file.open()
}

func (x index) readFile(name, root string) ([]byte, error) {
	content, err := x.open(name, root)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// reach lists the members that match a name or a pattern, everything below them, and the targets of their links.
func (x index) reach(pattern, root string) []string {
	reached, visited := map[string]bool{}, map[string]bool{}
	var visit func(pattern string)
	visit = func(pattern string) {
		if pattern == "" || visited[pattern] {
			return
		}
		visited[pattern] = true
		for name, found := range x {
			matches, _ := path.Match(pattern, name)
			isLinkOnTheWay := found.header.Typeflag == tar.TypeSymlink && isBelow(pattern, name)
			if matches || name == pattern || isBelow(name, pattern) || isLinkOnTheWay {
				reached[name] = true
				visit(linkTarget(found.header, root))
			}
		}
	}
	visit(pattern)
	return slices.Sorted(maps.Keys(reached))
}

func isBelow(name, dir string) bool { return strings.HasPrefix(name, dir+"/") }

// linkTarget returns the member that a link points to. It is empty if the header is not a link.
func linkTarget(header *tar.Header, root string) string {
	switch {
	case header.Typeflag == tar.TypeLink:
		return cleanName(header.Linkname)
	case header.Typeflag != tar.TypeSymlink:
		return ""
	case path.IsAbs(header.Linkname):
		return cleanName(path.Join(root, header.Linkname))
	}
	return cleanName(path.Join(path.Dir(header.Name), header.Linkname))
}
