package probe

import (
	"fmt"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// MissingHardware returns what hardware the node lacks for a shim, or nil.
func MissingHardware(h *host.Host, shim kata.Shim) *refusal.Error {
	hardware := Hardware(h)
	switch {
	case shim.NeedsKVM() && hardware.Of(result.KVM) != result.Supported:
		return &refusal.Error{Reason: result.NoKVM,
			Message: "the node has no /dev/kvm: turn on virtualisation in its firmware, or nested virtualisation if it is a VM"}
	case shim.Hypervisor() == "qemu" && lacksVsock(h):
		return &refusal.Error{Reason: result.NoKVM,
			Message: "the node's kernel has no module vhost_vsock, through which Kata talks to a QEMU guest: install the kernel's extra modules"}
	case shim.TEE != "" && hardware.Of(shim.TEE) != result.Supported:
		return &refusal.Error{Reason: result.NoTEE, Message: fmt.Sprintf("the node has no %s (%s is not on): "+
			"turn it on in the firmware and the kernel, if the processor has it", shim.TEE, Switches[shim.TEE])}
	case shim.NeedsGPU() && hardware.Of(result.IOMMU) != result.Supported:
		return &refusal.Error{Reason: result.NoIOMMU, Message: "the node's IOMMU is off, so no GPU can be passed to a VM: " +
			"turn on VT-d or AMD-Vi in its firmware, and on Intel boot with intel_iommu=on"}
	}
	return nil
}

// lacksVsock is true only if the device is missing and no module could bring it.
func lacksVsock(h *host.Host) bool {
	modules := h.LoadableModules()
	return !h.Exists("/dev/vhost-vsock") && modules != "" && !strings.Contains(modules, "/vhost_vsock.ko")
}
