package installer

import (
	"fmt"
	"path"
	"regexp"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	criostandin "github.com/ccruntime/ccruntime/test/standin/crio"
)

// servedHandler is what a pod of one handler gets. It holds the content of files and
// not their paths, so two hosts that keep Kata in different places can be compared.
type servedHandler struct {
	Shim string
	// Config is Kata's configuration and its drop-ins. Each file that they name is replaced by its content.
	Config      string
	Snapshotter string
	Annotations map[string]string
}

// served follows the runtime's configuration as the runtime and the shims do. It reads no record of the installer's.
func (n *node) served() map[string]servedHandler {
	n.t.Helper()
	if n.isCRIO() {
		return n.servedByCRIO()
	}
	texts, err := n.containerdTexts()
	must(n.t, err)
	handlers := map[string]servedHandler{}
	for _, text := range texts {
		var file struct {
			Plugins map[string]struct {
				Containerd struct{ Runtimes map[string]containerdHandler }
			}
		}
		must(n.t, toml.Unmarshal([]byte(text), &file))
		for _, plugin := range file.Plugins {
			for name, h := range plugin.Containerd.Runtimes {
				handlers[name] = servedHandler{Shim: n.follow(h.Path), Config: n.kataConfigAt(h.Options.ConfigPath), Snapshotter: h.Snapshotter}
			}
		}
	}
	return handlers
}

type containerdHandler struct {
	Path        string `toml:"runtime_path"`
	Snapshotter string
	Options     struct{ ConfigPath string }
}

func (n *node) servedByCRIO() map[string]servedHandler {
	config, _, err := criostandin.Load(n.root)
	must(n.t, err)
	handlers := map[string]servedHandler{}
	for name, h := range config.Runtimes {
		handlers[name] = servedHandler{Shim: n.follow(h.Path), Config: n.kataConfigAt(h.ConfigPath), Annotations: h.DefaultAnnotations}
	}
	return handlers
}

// follow returns the content of a file that a configuration names, if it names one.
func (n *node) follow(name string) string {
	if name == "" {
		return ""
	}
	data, err := distro.Root(n.root).ReadFile(name)
	must(n.t, err)
	return string(data)
}

var pathInKata = regexp.MustCompile(`(?m)^(\w+) = ['"](/opt/kata/[^'"\s]+)['"]`)

func (n *node) kataConfigAt(name string) string {
	if name == "" {
		return ""
	}
	root := distro.Root(n.root)
	resolved, err := root.Resolve(name)
	must(n.t, err)
	text := n.follow(resolved)
	for _, dropIn := range root.Glob(path.Dir(resolved) + "/config.d/*") {
		text += n.follow(dropIn)
	}
	return pathInKata.ReplaceAllStringFunc(text, func(setting string) string {
		parts := pathInKata.FindStringSubmatch(setting)
		content, err := root.ReadFile(parts[2])
		return fmt.Sprint(parts[1], " = ", string(content), err)
	})
}
