package payloadarchive

import (
	"archive/tar"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// tarballIndex reads each tarball once at most, and only if it has to.
type tarballIndex struct {
	files *Archive
	read  map[string]tarballContent
}

// tarballContent maps each file's path on the host to its text. Only TOML files have text.
type tarballContent map[string]string

// unlisted finds the components that a class's configuration uses but the manifest omits.
// Kata's manifest has been incomplete before, and the user may name any file of the payload.
func (x tarballIndex) unlisted(class nodespec.Class, listed []string) ([]string, error) {
	have := tarballContent{}
	for _, component := range listed {
		content, err := x.content(component)
		if err != nil {
			return nil, err
		}
		maps.Copy(have, content)
	}
	config := class.Shim().ShippedConfig()
	missing, err := namedPaths(strings.NewReader(have[config]), class)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config, err)
	}
	missing = have.lacks(missing)
	var found []string
	for _, name := range slices.Sorted(maps.Keys(x.files.members)) {
		component, isTarball := katadeploy.ComponentAt(name)
		if !isTarball || len(missing) == 0 {
			continue
		}
		content, err := x.content(component)
		if err != nil {
			return nil, err
		}
		if rest := content.lacks(missing); len(rest) < len(missing) {
			found, missing = append(found, component), rest
		}
	}
	return found, nil
}

func (c tarballContent) lacks(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		_, ok := c[name]
		return ok
	})
}

const maxConfigSize = 1 << 20

func (x tarballIndex) content(component string) (tarballContent, error) {
	if content, ok := x.read[component]; ok {
		return content, nil
	}
	content := tarballContent{}
	note := func(header *tar.Header, data io.Reader) (err error) {
		var text []byte
		if path.Ext(header.Name) == ".toml" {
			text, err = io.ReadAll(io.LimitReader(data, maxConfigSize))
		}
		content[header.Name] = string(text)
		return err
	}
	err := x.files.readComponent(component, func(archive io.Reader) error { return eachMember(archive, note) })
	if err != nil {
		return nil, err
	}
	x.read[component] = content
	return content, nil
}
