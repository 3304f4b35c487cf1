package installer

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
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// This file tells of what may fail some pods of a class that is ready. With NoRestart, the host's services may not have started yet.

// guestPullTime is what Kata advises the kubelet to allow for a container whose image the guest pulls.
const guestPullTime = 10 * time.Minute

// warnOfClass adds the warnings of one class, each with the class's name before it.
func (s *session) warnOfClass(class result.Class, setup transaction.Setup) {
	shim := kata.ShimOf(class)
	warnings := slices.Concat(
		setup.Warnings,
		s.warningsOfHardware(shim),
		s.warningsOfSyslog(shim),
		s.warningsOfNydus(class),
		s.warningsOfOverlayMount(class),
		s.warningsOfTimeouts(class, setup),
		s.warningsOfInitData(class),
	)
	for _, warning := range warnings {
		s.warn("%s: %s", class.Name, warning)
	}
}

func (s *session) warningsOfHardware(shim kata.Shim) (warnings []string) {
	if shim.NeedsGPU() && shim.TEE != "" && !s.host.Exists("/dev/iommu") {
		warnings = append(warnings,
			"the node has no /dev/iommu, through which a confidential VM gets its GPU: run `modprobe iommufd`, unless the GPU operator will")
	}
	if shim.TEE == result.TDX && !s.NoRestart && !probe.HasQuoteService(s.host) {
		warnings = append(warnings, "the node runs no TDX quote service, so pods start but cannot attest: run Intel's Quote Generation Service (qgs) on it")
	}
	return warnings
}

// warningsOfSyslog is about the Go shim, which connects to syslog as it loads its configuration.
func (s *session) warningsOfSyslog(shim kata.Shim) []string {
	canTell := !s.NoRestart && s.seesRunningHost()
	hasSyslog := s.host.Exists("/dev/log") || s.host.Exists("/var/run/syslog")
	if shim.Rust || !canTell || hasSyslog {
		return nil
	}
	return []string{`the node has no /dev/log, so the shim fails every pod with "Unix syslog delivery error": ` +
		`run a syslog daemon on it, or use a runtime-rs class`}
}

// warningsOfNydus is about the mount that containerd makes of each image, to read its users. With nydus, that mount goes through FUSE's helper.
func (s *session) warningsOfNydus(class result.Class) []string {
	if class.Snapshotter != nodespec.Nydus || !s.seesRunningHost() {
		return nil
	}
	if _, found := s.host.LookPath("mount.fuse"); found {
		return nil
	}
	return []string{"the node has no mount.fuse, so containerd cannot create a container with nydus: " +
		"install the package fuse3 or fuse, or force guest pull with EXPERIMENTAL_FORCE_GUEST_PULL"}
}

// seesRunningHost is false for a directory that holds only a host's files.
func (s *session) seesRunningHost() bool { return s.host.Exists("/dev/null") }

func (s *session) warningsOfTimeouts(class result.Class, setup transaction.Setup) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	needed := time.Duration(setup.CreateTimeout) * time.Second
	if class.RootFS == result.GuestPull || class.RootFS == result.ForcedGuestPull {
		needed = max(needed, guestPullTime)
	}
	if allowed, known := probe.RuntimeRequestTimeout(s.host, s.node.KubeletArgs); known && allowed < needed {
		warn("the kubelet gives up on a container after %s, which is too short for a large image or a slow VM: set its runtimeRequestTimeout to %s or more",
			allowed, needed)
	}
	switch {
	case s.node.Runtime != distro.CRIO:
	case setup.CRIOCreateTimeout > crio.DefaultCreateTimeout && s.node.Version.Before(1, 35):
		warn("CRI-O before 1.35 waits %d s for a container, not the %d s that the class needs: upgrade it if pods time out",
			crio.DefaultCreateTimeout, setup.CRIOCreateTimeout)
	case setup.CreateTimeout > cmp.Or(setup.CRIOCreateTimeout, crio.DefaultCreateTimeout):
		warn("Kata waits %d s for a container, but CRI-O gives up sooner: set the class's createTimeoutSeconds to %[1]d", setup.CreateTimeout)
	}
	return warnings
}
