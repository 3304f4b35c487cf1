package installer

import (
	"context"
	"fmt"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// A Kata shim has a mount namespace of its own, so it sees a container's root filesystem only if that mount propagates.
// CRI-O makes its overlay directory a private mount, unless it has our drop-in's skip_mount_home. A mount that it made
// before it had that option outlasts a restart.

func (s *session) crioStorage() probe.CRIOStorage {
	return probe.ReadCRIOStorage(s.host, s.crioFiles())
}

// privateOverlayMount returns "" unless the node has such a mount.
func (s *session) privateOverlayMount() string {
	if s.node.Runtime != distro.CRIO {
		return ""
	}
	return s.crioStorage().PrivateMount(s.host)
}

// shareOverlayMount saves the node a reboot. It comes after CRI-O's restart, because a CRI-O without the option would undo it.
func (s *session) shareOverlayMount(ctx context.Context) {
	if s.NoRestart {
		return
	}
	if dir := s.privateOverlayMount(); dir != "" {
		if err := s.host.Run(ctx, "", "mount", "--make-shared", dir); err != nil {
			s.warn("cannot make %s a shared mount: %v", dir, err)
		}
	}
}

// overlayMountProblem returns nil for a class whose guest pulls its own images.
func (s *session) overlayMountProblem(class result.Class) *refusal.Error {
	if class.RootFS == result.GuestPull || class.RootFS == result.ForcedGuestPull {
		return nil
	}
	dir := s.privateOverlayMount()
	if dir == "" {
		return nil
	}
	return &refusal.Error{Reason: result.RestartRequired, Message: fmt.Sprintf("the node needs one reboot, or `mount --make-shared %s`. "+
		"That mount is private, which hides containers' files from Kata, and skip_mount_home takes effect only at a boot", dir)}
}

// warningsOfOverlayMount is for a run on files only. At a boot the mount is podman's, and the boot script shares it.
func (s *session) warningsOfOverlayMount(class result.Class) []string {
	if !s.NoRestart || s.hasMachineConfig() {
		return nil
	}
	if problem := s.overlayMountProblem(class); problem != nil {
		return []string{problem.Message}
	}
	return nil
}
