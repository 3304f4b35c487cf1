// Package distro finds the container runtime that a node's kubelet uses, from
// the node's root directory alone.
package distro

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// Runtime is a kind of container runtime, spelt as in a Node's status.
type Runtime string

// The runtimes that we configure.
const (
	Containerd Runtime = "containerd"
	CRIO       Runtime = "cri-o"
)

// Init is a host's service manager.
type Init string

// The service managers.
const (
	Systemd Init = "systemd"
	OpenRC  Init = "openrc"
	NoInit  Init = "none"
)

// Layout says how a runtime's configuration is produced.
type Layout int

// The layouts.
const (
	// PlainFile means that the runtime reads Config as the admin wrote it.
	PlainFile Layout = iota
	// DropInDirectory means that Config is a directory of files. Source is the file that is read before them, if the service names one.
	DropInDirectory
	// GoTemplate means that each start renders Config from a Go template beside it.
	GoTemplate
	// MergedSnippets means that the distribution merges the directory Source into Config.
	MergedSnippets
	// VariableTemplate means that each start copies Source to Config, filling in ${variables}.
	VariableTemplate
	// ReadOnlyFile means that Source cannot be written, so the runtime has to be started with a copy, which is Config.
	ReadOnlyFile
)

const (
	// ConfigCopy is the Config of a ReadOnlyFile.
	ConfigCopy = "/etc/containerd/ccruntime-config.toml"
	// UnitDropIn is the name of our drop-in for the runtime's unit. Detection leaves it out, and so sees the host's own command.
	UnitDropIn = "zz-ccruntime.conf"
)

// Host describes a node's runtime. Its paths are as the host sees them.
type Host struct {
	// Name is that of the distribution, or else of the runtime.
	Name    string
	Runtime Runtime
	Version Version
	Socket  string
	// Binary is empty if the root has none.
	Binary string
	Layout Layout
	Config string
	Source string
	Init   Init
	// Service is the one to restart for the runtime, without a suffix such as .service.
	Service string
	// WatchesConfig is set if the distribution restarts the runtime itself when the configuration changes.
	WatchesConfig bool
	KubeletRoot   string
	// KubeletArgs is nil if the kubelet's flags are unknown.
	KubeletArgs []string
	// ExecStart is the unit's command with Config in place of Source. Only a ReadOnlyFile has it.
	ExecStart string
	// ImageRoot is where the runtime usually keeps its images.
	ImageRoot string
	// Obstacle is set if Kata cannot work here, though an earlier install can be removed.
	Obstacle *UnsupportedError
}

// Unit is the service's systemd unit.
func (h Host) Unit() string { return h.Service + ".service" }

// RuntimeVersion reads like a Node's containerRuntimeVersion.
func (h Host) RuntimeVersion() string {
	if !h.Version.Known() {
		return string(h.Runtime) + "://unknown"
	}
	return string(h.Runtime) + "://" + h.Version.Text
}

// HasBaseTemplate is for k3s and RKE2. The releases that brought the base template also brought containerd 1.7.3.
func (h Host) HasBaseTemplate() bool {
	isLate17 := h.Version.AtLeast(1, 7) && h.Version.Patch >= 3
	return !h.Version.Known() || h.Version.AtLeast(1, 8) || isLate17
}

// RestartHint tells an admin how to restart the runtime.
func (h Host) RestartHint() string {
	switch h.Init {
	case Systemd:
		return "run `systemctl restart " + h.Service + "` on the node"
	case OpenRC:
		return "run `rc-service " + h.Service + " restart` on the node"
	default:
		return "restart " + h.Name + " yourself; if the node is a container, as with k3d, run `docker restart` on it"
	}
}

// Version is a runtime's release. The zero value is unknown.
type Version struct {
	Major, Minor, Patch int
	// Text keeps any suffix, as in 2.0.4-k3s2.
	Text string
}

// Known reports whether the release was found.
func (v Version) Known() bool { return v.Text != "" }

// AtLeast is false for an unknown version.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

// Before is false for an unknown version.
func (v Version) Before(major, minor int) bool { return v.Known() && !v.AtLeast(major, minor) }

var (
	versionPattern = regexp.MustCompile(`^v?((\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?(?:[-+~.]\S*)?)$`)
	runtimePattern = regexp.MustCompile(`^([a-z-]+)://(\S+)$`)
)

func parseVersion(text string) Version {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // Only an absent patch fails, and that is 0.
		return n
	}
	return Version{Major: number(match[2]), Minor: number(match[3]), Patch: number(match[4]), Text: match[1]}
}

// ErrBadOverride marks a --runtime value that cannot be read.
var ErrBadOverride = errors.New("--runtime must read like containerd://1.7.27 or cri-o://1.29.1")

// ParseRuntime reads a Node's containerRuntimeVersion. It accepts any runtime; Detect refuses those that we do not support.
func ParseRuntime(text string) (Runtime, Version, error) {
	if match := runtimePattern.FindStringSubmatch(text); match != nil {
		if version := parseVersion(match[2]); version.Known() {
			return Runtime(match[1]), version, nil
		}
	}
	return "", Version{}, fmt.Errorf("%w, not %q", ErrBadOverride, text)
}

// UnsupportedError names a host that we cannot serve.
type UnsupportedError struct {
	// Name is the system or runtime found, and Advice the cause and the next step.
	Name, Advice string
}

func (e *UnsupportedError) Error() string { return e.Name + " is not supported: " + e.Advice }
