package payloadarchive

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// kataFiles are Kata's files, in a plain tree or in some tarballs. Its methods take paths on the node.
type kataFiles struct {
	members index
	// root is what the members' names have before /opt/kata.
	root string
}

// reach lists the members that a path needs, with those that go with it but that no configuration names.
func (k kataFiles) reach(name string) []string {
	names := k.members.reach(k.root+name, k.root)
	if dir, hasOne := katadeploy.DataDir(name); hasOne {
		names = append(names, k.members.reach(k.root+dir, k.root)...)
	}
	if isConfig(name) {
		names = append(names, k.members.reach(k.root+kataconfig.DropInDir(name), k.root)...)
	}
	return names
}

func isConfig(name string) bool { return path.Ext(name) == ".toml" }

func (k kataFiles) has(name string) bool { return k.members.follow(k.root+name, k.root) != nil }

// usedBy lists a class's shim and configuration, and the paths and patterns that this, its drop-ins or the class's kataConfig name.
func (k kataFiles) usedBy(class nodespec.Class) ([]string, error) {
	shipped := class.Shim().ShippedConfig()
	used := append(namedByKataConfig(class), class.Shim().Binary(), shipped)
	for _, name := range k.reach(shipped) {
		if !isConfig(name) || k.members.follow(name, k.root) == nil {
			continue
		}
		config, err := k.members.readFile(name, k.root)
		if err != nil {
			return nil, err
		}
		named, err := namedPaths(config, class)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", inTar(name), err)
		}
		used = append(used, named...)
	}
	return used, nil
}

func namedByKataConfig(class nodespec.Class) []string {
	named, _ := namedPaths([]byte(class.KataConfig), class) // The resolver has refused one that is not TOML.
	return named
}

// namedPaths lists the paths under /opt/kata that are values in a configuration.
// It looks at every key, so keys that a newer Kata adds are covered. It leaves out the daemon of a shared filesystem that is off.
func namedPaths(config []byte, class nodespec.Class) ([]string, error) {
	maySetSharedFS := strings.Contains(class.KataConfig+strings.Join(class.AllowedAnnotations, " "), "shared_fs")
	var paths []string
	var walk func(value any)
	walk = func(value any) {
		switch value := value.(type) {
		case string:
			if name := path.Clean(value); isBelow(name, hostpath.Kata) {
				paths = append(paths, name)
			}
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			sharedFSIsOff := value["shared_fs"] == "none" && !maySetSharedFS
			for key, item := range value {
				if !sharedFSIsOff || !strings.Contains(key, "virtio_fs_daemon") {
					walk(item)
				}
			}
		}
	}
	var document any
	err := toml.Unmarshal(config, &document)
	walk(document)
	slices.Sort(paths)
	return paths, err
}
