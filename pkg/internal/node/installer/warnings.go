package installer

import (
	"cmp"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// guestPullTime is what Kata advises the kubelet to allow for a container whose image the guest pulls.
const guestPullTime = 10 * time.Minute

func shimOf(class result.Class) kata.Shim { return kata.Lookup(cmp.Or(class.Shim, class.Name)) }

// warnOfClass tells of what may fail some pods of a class that is ready.
func (s *session) warnOfClass(class result.Class, setup transaction.Setup) {
	for _, warning := range setup.Warnings {
		s.warn("%s: %s", class.Name, warning)
	}
	shim := shimOf(class)
	if shim.NeedsGPU() && shim.TEE != "" && !s.host.Exists("/dev/iommu") {
		s.warn("%s: the node has no /dev/iommu, through which a confidential VM gets its GPU: run `modprobe iommufd`, unless the GPU operator will", class.Name)
	}
	s.warnOfTimeouts(class, setup)
}

func (s *session) warnOfTimeouts(class result.Class, setup transaction.Setup) {
	needed := time.Duration(setup.CreateTimeout) * time.Second
	if class.RootFS == result.GuestPull || class.RootFS == result.ForcedGuestPull {
		needed = max(needed, guestPullTime)
	}
	if allowed, known := probe.RuntimeRequestTimeout(s.host, s.node.KubeletArgs); known && allowed < needed {
		s.warn("%s: the kubelet gives up on a container after %s, which is too short for a large image or a slow VM: set its runtimeRequestTimeout to %s or more", class.Name, allowed, needed)
	}
	switch {
	case s.node.Runtime != distro.CRIO:
	case setup.CRIOCreateTimeout > crio.DefaultCreateTimeout && s.node.Version.Before(1, 35):
		s.warn("%s: CRI-O before 1.35 waits %d s for a container, not the %d s that the class needs: upgrade it if pods time out", class.Name, crio.DefaultCreateTimeout, setup.CRIOCreateTimeout)
	case setup.CreateTimeout > cmp.Or(setup.CRIOCreateTimeout, crio.DefaultCreateTimeout):
		s.warn("%s: Kata waits %d s for a container, and CRI-O less: set the class's createTimeoutSeconds to %[2]d", class.Name, setup.CreateTimeout)
	}
}
