package mirror

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// Places in a payload image.
const (
	artifacts     = "opt/kata-artifacts"
	manifestFile  = artifacts + "/shim-components.json"
	nydusDir      = artifacts + "/nydus-snapshotter"
	tarballPrefix = artifacts + "/tarballs/kata-static-"
	tarballSuffix = ".tar.zst"
)

// alwaysInstalled lists the files that the installer takes from a plain-tree payload for any class.
var alwaysInstalled = []string{"VERSION", "versions.yaml", "bin/kata-runtime", "bin/kata-monitor", "bin/kata-ctl", "bin/kata-collect-data.sh"}

// choose selects the files that a spec needs, and names the classes that the payload has.
func choose(files *spool, spec nodespec.Spec, arch string) (selection, []string, error) {
	chosen := selection{}
	pick := chooseFromTree
	if files.has(manifestFile) {
		pick = chooseTarballs
	}
	classes, err := pick(files, chosen, spec, arch)
	if !spec.SkipNydus && spec.UsesSnapshotter(nodespec.Nydus) {
		files.add(chosen, nydusDir, "")
	}
	files.add(chosen, artifacts+"/versions.yaml", "")
	return chosen, classes, err
}

func chooseFromTree(files *spool, chosen selection, spec nodespec.Spec, _ string) (classes []string, err error) {
	keep := func(hostPath string) { files.add(chosen, artifacts+hostPath, artifacts) }
	for _, name := range alwaysInstalled {
		keep(path.Join(hostpath.Kata, name))
	}
	for _, class := range spec.Classes {
		shim := class.Shim()
		config, ok := files.open(artifacts+shim.ShippedConfig(), artifacts)
		if !ok {
			continue
		}
		paths, err := namedPaths(config, class)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", shim.ShippedConfig(), err)
		}
		classes = append(classes, class.Name)
		// Kata's own tools read the default configuration.
		if link := files.members[path.Dir(artifacts+shim.ShippedConfig())+"/configuration.toml"].header; link != nil &&
			linkTarget(link, artifacts) == artifacts+shim.ShippedConfig() {
			chosen[link.Name] = true
		}
		for _, name := range append(paths, shim.Binary(), shim.ShippedConfig()) {
			keep(name)
			keep(dataDirOf(name))
		}
	}
	return classes, nil
}

var qemuProgram = regexp.MustCompile(`^qemu-system-[a-z0-9_]+(-.+)?$`)

// dataDirOf returns the directory that a file needs but no configuration names,
// such as QEMU's firmware. If there is none, it returns the file's own name.
func dataDirOf(name string) string {
	if match := qemuProgram.FindStringSubmatch(path.Base(name)); match != nil {
		return hostpath.Kata + "/share/kata-qemu" + match[1]
	}
	if path.Ext(name) == ".toml" {
		return path.Dir(name) + "/config.d"
	}
	return name
}

// namedPaths lists the paths under /opt/kata that are values in a configuration or in the
// class's kataConfig. It looks at every key, so keys that a newer Kata adds are covered.
func namedPaths(config io.Reader, class nodespec.Class) ([]string, error) {
	var paths []string
	var walk func(value any)
	walk = func(value any) {
		switch value := value.(type) {
		case string:
			if name := path.Clean(value); strings.HasPrefix(name, hostpath.Kata+"/") {
				paths = append(paths, name)
			}
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			sharedFSIsOff := value["shared_fs"] == "none" && !strings.Contains(class.KataConfig, "shared_fs")
			for key, item := range value {
				if !sharedFSIsOff || !strings.Contains(key, "virtio_fs_daemon") {
					walk(item)
				}
			}
		}
	}
	for _, text := range []io.Reader{config, strings.NewReader(class.KataConfig)} {
		var document any
		if err := toml.NewDecoder(text).Decode(&document); err != nil {
			return nil, err
		}
		walk(document)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// componentManifest lists components by shim, then by architecture.
type componentManifest struct {
	Shims map[string]map[string][]string `json:"shims"`
}

// chooseTarballs selects whole tarballs, and removes the other shims from the manifest.
func chooseTarballs(files *spool, chosen selection, spec nodespec.Spec, arch string) (classes []string, err error) {
	var full componentManifest
	if text, ok := files.open(manifestFile, ""); ok {
		err = json.NewDecoder(text).Decode(&full)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", manifestFile, err)
	}
	machine := strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(arch)
	slim := componentManifest{Shims: map[string]map[string][]string{}}
	index := tarballIndex{files, map[string]tarballContent{}}
	for _, class := range spec.Classes {
		listed := full.Shims[class.Shim().Name][machine]
		if len(listed) == 0 {
			continue
		}
		unlisted, err := index.unlisted(class, listed)
		if err != nil {
			return nil, err
		}
		for _, component := range slices.Concat(listed, unlisted) {
			files.add(chosen, tarballPrefix+component+tarballSuffix, "")
		}
		slim.Shims[class.Shim().Name] = map[string][]string{machine: listed}
		classes = append(classes, class.Name)
	}
	text, err := json.MarshalIndent(slim, "", "  ")
	files.replace(manifestFile, text)
	chosen[manifestFile] = true
	return classes, err
}

// tarballIndex reads each tarball once at most, and only if it has to.
type tarballIndex struct {
	files *spool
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
		component, ok := strings.CutPrefix(strings.TrimSuffix(name, tarballSuffix), tarballPrefix)
		if !ok || !strings.HasSuffix(name, tarballSuffix) || len(missing) == 0 {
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
	name := tarballPrefix + component + tarballSuffix
	compressed, ok := x.files.open(name, "")
	if !ok {
		return nil, fmt.Errorf("%s lists %s, but there is no %s", manifestFile, component, name)
	}
	archive, err := zstd.NewReader(compressed)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	content := tarballContent{}
	err = eachMember(archive, func(header *tar.Header, data io.Reader) (err error) {
		var text []byte
		if path.Ext(header.Name) == ".toml" {
			text, err = io.ReadAll(io.LimitReader(data, maxConfigSize))
		}
		content["/"+header.Name] = string(text)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	x.read[component] = content
	return content, nil
}
