package kata

import (
	"path"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// OSNativeBinary and OSNativeConfig are where the RHCOS extension puts Kata.
const (
	OSNativeBinary = "/usr/bin/containerd-shim-kata-v2"
	OSNativeConfig = "/usr/share/kata-containers/defaults/configuration.toml"
)

// DefaultsDir holds the payload's configurations, and ours below it.
const DefaultsDir = hostpath.Kata + "/share/defaults/kata-containers"

// GuestDir holds the guests' kernels and images.
const GuestDir = hostpath.Kata + "/share/kata-containers"

// Where the guest files of the override images go on a node.
const (
	GuestKernel = GuestDir + "/override-kernel"
	GuestInitrd = GuestDir + "/override-initrd"
)

// Binary is the shim's program on a node.
func (s Shim) Binary() string {
	if s.Rust {
		return hostpath.Kata + "/runtime-rs/bin/containerd-shim-kata-v2"
	}
	return hostpath.Kata + "/bin/containerd-shim-kata-v2"
}

// IsShimBinary reports whether a path is the program of the Go shim or of runtime-rs.
func IsShimBinary(name string) bool {
	return name == Shim{}.Binary() || name == Shim{Rust: true}.Binary()
}

// ShippedConfig is where the payload has the shim's configuration.
func (s Shim) ShippedConfig() string {
	return path.Join(s.defaultsDir(), "configuration-"+s.Name+".toml")
}

// DefaultConfig is what the shim and Kata's tools read if nobody names a configuration.
func (s Shim) DefaultConfig() string { return path.Join(s.defaultsDir(), "configuration.toml") }

func (s Shim) defaultsDir() string {
	if s.Rust {
		return DefaultsDir + "/runtime-rs"
	}
	return DefaultsDir
}

// IsShippedConfig reports whether a path is where a payload has some shim's configuration, or a default one.
func IsShippedConfig(name string) bool {
	isConfig, _ := path.Match("configuration*.toml", path.Base(name))
	return isConfig && (path.Dir(name) == Shim{}.defaultsDir() || path.Dir(name) == Shim{Rust: true}.defaultsDir())
}
