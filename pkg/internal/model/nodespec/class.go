package nodespec

import (
	"cmp"
	"path"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

// Class is one runtime handler.
type Class struct {
	// Name is the handler's name, which starts with kata-.
	Name string `json:"name"`
	// Snapshotter concerns containerd, and GuestPull CRI-O.
	Snapshotter string `json:"snapshotter,omitempty"`
	GuestPull   bool   `json:"guestPull,omitempty"`
	// ForceGuestPull has Kata pull in the guest with no help from the runtime.
	ForceGuestPull bool   `json:"forceGuestPull,omitempty"`
	HTTPSProxy     string `json:"httpsProxy,omitempty"`
	NoProxy        string `json:"noProxy,omitempty"`
	// AllowedAnnotations are short names, added to the payload's enable_annotations.
	AllowedAnnotations []string `json:"allowedAnnotations,omitempty"`
	KataConfig         string   `json:"kataConfig,omitempty"`
	// ShimName is empty if the class is named kata-<shim>.
	ShimName string `json:"shim,omitempty"`
	Debug    bool   `json:"debug,omitempty"`
	// CRIOAnnotations are the handler's allowed_annotations.
	CRIOAnnotations []string `json:"crioAnnotations,omitempty"`
	// KataCreateTimeout and CRIOCreateTimeout are the seconds that each waits for a container. Zero leaves its default.
	KataCreateTimeout int64 `json:"kataCreateTimeout,omitempty"`
	CRIOCreateTimeout int64 `json:"crioCreateTimeout,omitempty"`
	// Locked has a guest that boots an image refuse every request until it has initdata.
	Locked bool `json:"locked,omitempty"`
}

// Shim describes the class's Kata shim.
func (c Class) Shim() kata.Shim { return kata.Lookup(cmp.Or(c.ShimName, c.Name)) }

// The names of the snapshotters that decide how a container gets its root filesystem.
const (
	Nydus     = "nydus"
	EROFS     = "erofs"
	Devmapper = "devmapper"
)

// IsNydus also knows the names that other installers give to nydus, such as nydus-for-kata-tee.
func IsNydus(snapshotter string) bool { return strings.Contains(snapshotter, Nydus) }

// ConfigPath is the configuration that a class's handler uses. Each class has a
// directory of its own, because classes in one directory would share config.d.
func (s Spec) ConfigPath(c Class) string {
	if s.Version > firstVersion && c.needsShortConfigPath() {
		// This is 127 bytes for the longest class name.
		return path.Join(kata.DefaultsDir, "runtimes", strings.TrimPrefix(c.Name, "kata-"), "configuration.toml")
	}
	return c.UsualConfigPath()
}

// UsualConfigPath is the ConfigPath of most classes, and of all in a version 1 spec.
func (c Class) UsualConfigPath() string {
	dir, file := path.Split(c.Shim().ShippedConfig())
	return path.Join(dir, "runtimes", strings.TrimPrefix(c.Name, "kata-"), file)
}

// needsShortConfigPath is true where runtime-rs before 3.27 would misread the usual
// path: it takes the length that the runtime sends before the path to be one byte.
func (c Class) needsShortConfigPath() bool { return c.Shim().Rust && len(c.UsualConfigPath()) >= 128 }
