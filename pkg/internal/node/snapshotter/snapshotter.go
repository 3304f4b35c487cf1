// Package snapshotter knows how to set up the containerd snapshotters that
// Kata's classes can use. It only describes what is needed: the installer plans
// the changes, and a transaction makes them.
package snapshotter

import (
	"context"
	"path"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// All lists the snapshotters that the installer sets up. Register a new one here.
func All() Set { return Set{nydus{}, erofs{}} }

// Snapshotter is one kind of snapshotter. No method changes the host.
type Snapshotter interface {
	// Name is what a class's snapshotter field says.
	Name() string
	// Programs maps each program's path on the node to its path in the payload image.
	Programs() map[string]string
	// Plan is called if a class asks for the snapshotter. It returns nil if the
	// spec leaves the snapshotter to the admin. A refusal with the reason
	// NoSnapshotter leaves out those classes; any other error stops the install.
	Plan(node Node, payloadHasPrograms bool) (*State, error)
	// ConfigFiles returns the files to generate under /opt/kata, by path.
	ConfigFiles(state State) map[string][]byte
	// HostFiles returns what is needed outside /opt/kata. state is nil if we do not set the snapshotter up.
	HostFiles(node Node, state *State) HostFiles
	// Configure adds the snapshotter to what we want of containerd.
	Configure(state State, want *containerd.Want)
	// Find returns the state of a service that we set up, for an install whose record is lost. It is nil if there is none.
	Find(h *host.Host) *State
	// Service returns nil for a snapshotter with no daemon.
	Service() *Service
	// Check says why the snapshotter cannot serve pods now, or returns nil.
	Check(ctx context.Context, h *host.Host, state State) error
}

// Set is a list of snapshotters.
type Set []Snapshotter

// Node is the host that an install is being planned for.
type Node struct {
	Host   *host.Host
	Distro distro.Host
	Spec   nodespec.Spec
	// Adopt and NoRestart are the installer's flags.
	Adopt, NoRestart bool
	// Classes ask for this snapshotter, and have not been left out so far.
	Classes []string
	// Loaded are the snapshotters that the running containerd has; nil if that is unknown.
	Loaded []string
	// Installed is the state from the previous install, or nil.
	Installed *State
}

// State is what the install record keeps about a snapshotter that we set up.
type State struct {
	// Root is its data directory. We never delete it, because containerd's database refers to it.
	Root   string `json:"root"`
	Socket string `json:"socket"`
	// Kept is set if we adopted its service and left it unchanged, because the
	// payload has no replacement. Programs and ConfigFiles are then not installed.
	Kept bool `json:"kept,omitempty"`
	// Classes are those that use it.
	Classes []string `json:"classes"`
}

// HostFiles is what a snapshotter needs outside /opt/kata.
type HostFiles struct {
	Files []File
	// Modules are the kernel modules to load before containerd starts.
	Modules  []string
	Takeover Takeover
	Warnings []string
}

// File is a small file or, if Link is set, a symbolic link.
type File struct {
	Path string
	Data []byte
	Link string
	// Keep leaves the present content as it is, in place of Data or Link.
	Keep bool
}

// Takeover lists what an earlier installer left of the snapshotter.
type Takeover struct {
	// Files become ours, and so do Trees with all that is in them. Removal deletes both.
	Files, Trees []string
	// Dirs become ours without their content, and are removed once they are empty.
	Dirs []string
	// Delete are deleted by the install itself.
	Delete []string
}

// Service is a snapshotter's systemd service.
type Service struct {
	Name string
	// Dir holds its programs and configuration.
	Dir string
}

// Unit is the name of the service's unit.
func (s Service) Unit() string { return s.Name + ".service" }

// UnitFile is the path of the service's unit.
func (s Service) UnitFile() string { return path.Join(hostpath.SystemdUnits, s.Unit()) }

// Uses reports whether the service must restart when a path changes.
func (s Service) Uses(name string) bool {
	return strings.HasPrefix(name, s.Dir+"/") || path.Base(name) == s.Unit()
}
