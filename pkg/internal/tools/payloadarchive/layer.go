package payloadarchive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// Layer is one component of a slim payload.
type Layer struct {
	Name    string
	members index
}

// oftenChanged lists how the names of some layers start, with the one that changes most often last. Other layers come before
// them. A runtime that discards a layer once it is unpacked can reuse only those that come before the first change.
var oftenChanged = []string{"kernel", "rootfs", "shim", toolsLayer, settingsLayer}

func layers(members index, layerOf map[string]string) []Layer {
	byName := map[string]index{}
	for name := range layerOf {
		// A hard link cannot reach into another layer.
		holder := name
		if members[name].header.Typeflag == tar.TypeLink {
			holder = linkTarget(members[name].header, "")
		}
		layer := cmp.Or(layerOf[holder], layerOf[name])
		if byName[layer] == nil {
			byName[layer] = index{}
		}
		byName[layer][name] = members[name]
	}
	var all []Layer
	for name, members := range byName {
		all = append(all, Layer{name, members})
	}
	rank := func(l Layer) int {
		return slices.IndexFunc(oftenChanged, func(start string) bool { return strings.HasPrefix(l.Name, start) })
	}
	slices.SortFunc(all, func(a, b Layer) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name)) })
	return all
}

// MoveTo writes the layer as a gzipped tar, and deletes its stored files. Its bytes depend on its members' names, modes
// and contents alone, so a component that has not changed gives the same layer in another release, and for other classes.
func (l Layer) MoveTo(w io.Writer) error {
	level := gzip.DefaultCompression
	for name := range l.members {
		if path.Ext(name) == ".zst" {
			level = gzip.NoCompression
		}
	}
	buffered := bufio.NewWriterSize(w, 1<<20)
	compressor, err := gzip.NewWriterLevel(buffered, level)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressor)
	for _, one := range l.inTarOrder() {
		header := &tar.Header{
			Typeflag: one.header.Typeflag, Name: inTar(one.header.Name), Linkname: one.header.Linkname,
			Mode: one.header.Mode, Size: one.header.Size, ModTime: time.Unix(0, 0),
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeReg {
			if err := one.moveTo(archive); err != nil {
				return err
			}
		}
	}
	return errors.Join(archive.Close(), compressor.Close(), buffered.Flush())
}

// inTarOrder adds the members' directories, and sorts by name. Hard links come last, as they must follow their targets.
func (l Layer) inTarOrder() []*member {
	all := maps.Clone(l.members)
	for name := range l.members {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			all[dir] = &member{header: &tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}}
		}
	}
	var first, last []*member
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name].header.Typeflag == tar.TypeLink {
			last = append(last, all[name])
		} else {
			first = append(first, all[name])
		}
	}
	return append(first, last...)
}
