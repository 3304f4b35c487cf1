// Package containerd works out the edits that give a host's containerd our
// runtime handlers, or take them away. It changes no configuration itself.
//
// It keeps no state: it marks the lines that it adds to someone else's file, so removal
// restores the original bytes and keeps the edits that were made since.
package containerd

import "fmt"

// Handler is a runtime handler. The install record stores it, within a Want.
type Handler struct {
	Name string `json:"name"`
	// Binary is the shim, and Config Kata's configuration file.
	Binary string `json:"binary"`
	Config string `json:"config"`
	// Unlinked is set if the host cannot have the ShimLink. The handler's type is then the shim's path.
	Unlinked bool `json:"unlinked,omitempty"`
	// Snapshotter is empty for the host's default.
	Snapshotter string `json:"snapshotter,omitempty"`
	// PodAnnotations are the patterns of those that containerd passes to the shim.
	PodAnnotations []string `json:"podAnnotations,omitempty"`
}

// KataAnnotations matches Kata's settings, but not io.katacontainers.config_path. With that, a shim before 4.0 reads any file that the pod names.
var KataAnnotations = []string{"io.katacontainers.config.*", "io.katacontainers.container.*"}

// CDIAnnotations matches the annotations by which a pod names its devices.
const CDIAnnotations = "cdi.k8s.io/*"

// Proxy is a snapshotter that we run as a service.
type Proxy struct {
	Name   string `json:"name"`
	Socket string `json:"socket"`
	Root   string `json:"root"`
}

// Want is what we want in containerd's configuration.
type Want struct {
	Handlers []Handler `json:"handlers"`
	Proxies  []Proxy   `json:"proxies,omitempty"`
	Debug    bool      `json:"debug,omitempty"`
	// EROFS sets the erofs snapshotter up, if some handler uses it.
	EROFS bool `json:"erofs,omitempty"`
	// Adopt takes others' entries out of the way instead of refusing them.
	Adopt bool `json:"-"`
	Ours  Ours `json:"-"`
}

// Ours finds the present install's tables where they have no marks: after a tool has dropped our comments, or has copied them.
type Ours struct {
	// Tables is the last Plan's Owned.
	Tables []string
	// Handlers names the installed handlers, and Sockets are those of the installed snapshotters.
	Handlers, Sockets []string
}

// Edit replaces or deletes a file. Path is the host's, with no symbolic link in it.
type Edit struct {
	Path    string
	Content []byte
	Delete  bool
}

// Plan is a validated change.
type Plan struct {
	// Edits are in an order that leaves containerd able to start after each.
	Edits    []Edit
	Warnings []string
	// Unavailable gives the cause and the fix for each handler that was left out.
	Unavailable map[string]string
	// Owned names the tables that are ours once the edits are made.
	Owned []string
	// Snapshotters are those that the host's own configuration sets up. DefaultSnapshotter serves a handler that names none.
	Snapshotters       []string
	DefaultSnapshotter string
	// Inputs are the files that containerd reads once the edits are made.
	Inputs Inputs
	// Fault is why containerd would not start as the host has it. Only a removal with no edits goes on despite one.
	Fault error
}

// ConfigError is a configuration that cannot be read or safely changed.
type ConfigError struct{ Path, Problem string }

func (e *ConfigError) Error() string { return e.Path + ": " + e.Problem }

// ForeignError is another installer's entry that conflicts with ours.
type ForeignError struct{ Path, Entry string }

func (e *ForeignError) Error() string {
	return fmt.Sprintf("%s has %s, which the platform or another installer, such as kata-deploy, put there: "+
		"uninstall that first, give the class another name, or take it over with --adopt", e.Path, e.Entry)
}

// ShimLinkDir is on containerd's PATH.
const ShimLinkDir = "/usr/local/bin"

// ShimLink is where containerd looks for a handler's shim. It needs the link
// beside runtime_path: 1.6 to start a pod, and 2.x to find it after a restart.
func ShimLink(handler string) string { return ShimLinkDir + "/containerd-shim-" + handler + "-v2" }
