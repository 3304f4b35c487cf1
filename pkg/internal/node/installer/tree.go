package installer

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// This file says what a revision's tree holds. Each path here is a usual one.

const (
	// originFile holds the tree's payload.Origin.
	originFile = hostpath.Kata + "/origin.json"
	// qemuBundle is where QEMU looks for /opt/kata before it tries the real one. So it finds the ROMs of its own tree.
	qemuBundle = hostpath.Kata + "/bin/qemu-bundle"
)

// treeOnly are the paths that mean nothing outside a tree. reserved are those that no payload may have.
var (
	treeOnly = []string{originFile, qemuBundle, hostpath.Classes}
	reserved = append([]string{transaction.WorkDir, hostpath.Revisions, hostpath.Current, hostpath.Next}, treeOnly...)
)

func isUnder(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
}

// treeContent is all that goes in a tree.
type treeContent struct {
	// files are the payload's.
	files []*payload.File
	// configs are Kata's configurations, whose paths have yet to be moved into the tree. texts are our other files.
	configs, texts map[string][]byte
	// links holds each target by its link's path.
	links map[string]string
}

// chooseContent selects the payload's files for the usable classes, and adds our own.
func (d *draft) chooseContent(ctx context.Context, source *payload.Payload, configs []kataconfig.Config) (treeContent, error) {
	c := treeContent{configs: map[string][]byte{}, texts: map[string][]byte{}, links: d.configLinks()}
	var wanted []string
	for _, config := range configs {
		wanted = slices.Concat(wanted, config.Required, config.Optional)
		maps.Copy(c.configs, config.Files)
	}
	for s, state := range d.snapshottersOf(d.next) {
		if !state.Kept {
			wanted = slices.AppendSeq(wanted, maps.Keys(s.Programs()))
			maps.Copy(c.texts, s.ConfigFiles(state))
		}
	}
	wanted = slices.DeleteFunc(wanted, func(name string) bool { return !isUnder([]string{hostpath.Kata}, name) })
	var err error
	c.files, err = source.Select(ctx, d.shims(), wanted)
	if err != nil {
		return c, err
	}
	if err := payload.Check(c.files, reserved); err != nil {
		return c, err
	}
	for _, class := range d.usable() {
		config := d.spec.ConfigPath(class)
		c.links[hostpath.ClassShim(class.Name)] = d.binaryOf(class)
		c.links[hostpath.ClassConfig(class.Name)] = config
	}
	if slices.ContainsFunc(c.files, func(f *payload.File) bool { return katadeploy.IsQEMUData(f.Path) }) {
		c.links[qemuBundle+hostpath.Kata+"/share"] = hostpath.Kata + "/share"
	}
	c.texts[originFile], err = source.EncodeOrigin()
	return c, err
}

// configLinks returns, by path, the links that take the place of the payload's own configurations. Each leads to a
// class's, so that Kata's tools find one, and a pod that names one by annotation gets nothing that no class has.
func (d *draft) configLinks() map[string]string {
	links := map[string]string{}
	if d.spec.OSNative {
		return links
	}
	// Of the classes that could have a link, the last one gets it.
	rank := func(c nodespec.Class) (points int) {
		for _, holds := range []bool{!c.Debug, c.ShimName == "", c.Shim().Name == "qemu"} {
			points *= 2
			if holds {
				points++
			}
		}
		return points
	}
	classes := d.usable()
	slices.Reverse(classes)
	slices.SortStableFunc(classes, func(a, b nodespec.Class) int { return rank(a) - rank(b) })
	for _, class := range classes {
		links[class.Shim().ShippedConfig()] = d.spec.ConfigPath(class)
		links[class.Shim().DefaultConfig()] = d.spec.ConfigPath(class)
	}
	return links
}

// stage passes our own files to the stager, and returns all of the tree's in path order.
func (c treeContent) stage(st *stager) ([]*payload.File, error) {
	texts := maps.Clone(c.texts)
	for name, config := range c.configs {
		moved, err := tomledit.ReplaceStrings(config, c.pathsIn(st.tree))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		texts[name] = moved
	}
	files := slices.DeleteFunc(slices.Clone(c.files), func(f *payload.File) bool { return texts[f.Path] != nil })
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		f := &payload.File{Path: name, Mode: 0o644, Size: int64(len(texts[name]))}
		if err := st.put(f, bytes.NewReader(texts[name])); err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	for name, target := range c.links {
		files = append(files, payload.NewLink(name, target))
	}
	slices.SortFunc(files, func(a, b *payload.File) int { return strings.Compare(a.Path, b.Path) })
	return files, payload.Check(files, nil)
}

// pathsIn has a configuration name the tree's own files. A path that the tree lacks is the admin's, and stays.
func (c treeContent) pathsIn(tree string) func(key, value string, isInArray bool) []string {
	return func(key, value string, isInArray bool) []string {
		name := path.Clean(value)
		isIt := func(f *payload.File) bool {
			matches, _ := path.Match(name, f.Path)
			return matches || f.Path == name || (f.Link != "" && strings.HasPrefix(name, f.Path+"/"))
		}
		if !isUnder([]string{hostpath.Kata}, name) || !slices.ContainsFunc(c.files, isIt) {
			return nil
		}
		// Kata holds a pod's annotation against these lists, and a pod names the usual path.
		if isInArray && strings.HasPrefix(key, "valid_") {
			return []string{hostpath.In(tree, name), value}
		}
		return []string{hostpath.In(tree, name)}
	}
}

// isRunFromUsualPath is true of the programs that a process may be started by at their usual path. The file there is a hard link,
// so that it outlasts its tree: containerd forgets a pod whose shim's path has gone, and one nydus serves all revisions.
func (s *session) isRunFromUsualPath(name string) bool {
	for _, one := range s.snapshotters {
		if daemon := one.Service(); daemon != nil && daemon.Uses(name) {
			return true
		}
	}
	return kata.IsShimBinary(name)
}
