// Package caveat tells of what may fail some pods of a class that is ready.
package caveat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// guestPullTime is what Kata advises the kubelet to allow for a container whose image the guest pulls.
const guestPullTime = 10 * time.Minute

// Node is the host that a class is on.
type Node struct {
	Host   *host.Host
	Distro distro.Host
	// Booting is true if the host's services may not have started yet.
	Booting bool
}

// Warnings returns those of one class, each with the class's name before it.
func (n Node) Warnings(class result.Class, setup transaction.Setup) []string {
	warnings := slices.Concat(setup.Warnings, n.ofHardware(kata.ShimOf(class)), n.ofSyslog(kata.ShimOf(class)), n.ofNydus(class), n.ofTimeouts(class, setup), n.ofInitData(class))
	for i, warning := range warnings {
		warnings[i] = class.Name + ": " + warning
	}
	return warnings
}

func (n Node) ofHardware(shim kata.Shim) (warnings []string) {
	if shim.NeedsGPU() && shim.TEE != "" && !n.Host.Exists("/dev/iommu") {
		warnings = append(warnings, "the node has no /dev/iommu, through which a confidential VM gets its GPU: run `modprobe iommufd`, unless the GPU operator will")
	}
	if shim.TEE == result.TDX && !n.Booting && !probe.HasQuoteService(n.Host) {
		warnings = append(warnings, "the node runs no TDX quote service, so pods start but cannot attest: run Intel's Quote Generation Service (qgs) on it")
	}
	return warnings
}

// ofSyslog is about the Go shim, which connects to syslog as it loads its configuration.
func (n Node) ofSyslog(shim kata.Shim) []string {
	if shim.Rust || n.Booting || !n.seesRunningHost() || n.Host.Exists("/dev/log") || n.Host.Exists("/var/run/syslog") {
		return nil
	}
	return []string{`the node has no /dev/log, so the shim fails every pod with "Unix syslog delivery error": run a syslog daemon on it, or use a runtime-rs class`}
}

// ofNydus is about the mount that containerd makes of each image, to read its users. With nydus, that mount goes through FUSE's helper.
func (n Node) ofNydus(class result.Class) []string {
	if class.Snapshotter != nodespec.Nydus || !n.seesRunningHost() {
		return nil
	}
	if _, found := n.Host.LookPath("mount.fuse"); found {
		return nil
	}
	return []string{"the node has no mount.fuse, so containerd cannot create a container with nydus: install the package fuse3 or fuse, or force guest pull with EXPERIMENTAL_FORCE_GUEST_PULL"}
}

// seesRunningHost is false for a directory that holds only a host's files.
func (n Node) seesRunningHost() bool { return n.Host.Exists("/dev/null") }

func (n Node) ofTimeouts(class result.Class, setup transaction.Setup) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	needed := time.Duration(setup.CreateTimeout) * time.Second
	if class.RootFS == result.GuestPull || class.RootFS == result.ForcedGuestPull {
		needed = max(needed, guestPullTime)
	}
	if allowed, known := probe.RuntimeRequestTimeout(n.Host, n.Distro.KubeletArgs); known && allowed < needed {
		warn("the kubelet gives up on a container after %s, which is too short for a large image or a slow VM: set its runtimeRequestTimeout to %s or more", allowed, needed)
	}
	switch {
	case n.Distro.Runtime != distro.CRIO:
	case setup.CRIOCreateTimeout > crio.DefaultCreateTimeout && n.Distro.Version.Before(1, 35):
		warn("CRI-O before 1.35 waits %d s for a container, not the %d s that the class needs: upgrade it if pods time out", crio.DefaultCreateTimeout, setup.CRIOCreateTimeout)
	case setup.CreateTimeout > cmp.Or(setup.CRIOCreateTimeout, crio.DefaultCreateTimeout):
		warn("Kata waits %d s for a container, but CRI-O gives up sooner: set the class's createTimeoutSeconds to %[1]d", setup.CreateTimeout)
	}
	return warnings
}
