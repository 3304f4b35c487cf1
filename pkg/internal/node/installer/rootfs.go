package installer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// This file judges how the containers of a class get their root filesystem on a node.

// rootFSNode is what the judgement needs of a host and its payload.
type rootFSNode struct {
	Distro distro.Host
	Kata   kata.Release
	// DefaultSnapshotter serves a handler that names none. Snapshotters are all that containerd has, or will once we have set it up.
	DefaultSnapshotter string
	Snapshotters       []string
}

// blockSnapshotters give each container block devices, which a guest can mount with no shared filesystem.
var blockSnapshotters = []string{nodespec.Devmapper, nodespec.EROFS, "blockfile"}

const forceAdvice = "list its shim in EXPERIMENTAL_FORCE_GUEST_PULL"

// judgeRootFS returns the way in which a class, whose Kata configuration has this effect, gets its root filesystems, or why it has none.
func judgeRootFS(class nodespec.Class, effect kataconfig.Effect, node rootFSNode) (result.RootFS, *refusal.Error) {
	onCRIO, snapshotter := node.Distro.Runtime == distro.CRIO, cmp.Or(class.Snapshotter, node.DefaultSnapshotter)
	nydusPullsInGuest := nodespec.IsNydus(snapshotter) && effect.SharedFS != "virtio-fs-nydus"
	switch {
	case !onCRIO && class.Snapshotter != "" && !slices.Contains(node.Snapshotters, class.Snapshotter):
		return "", snapshotterNotLoaded(class.Snapshotter)
	case effect.ForcesGuestPull && node.Kata.Before(3, 18):
		return "", noRootFS("Kata %s cannot force guest pull: use a payloadImage of 3.18 or later", node.Kata)
	case effect.ForcesGuestPull:
		return result.ForcedGuestPull, nil
	case onCRIO && class.GuestPull && !crioPullsInGuest(node.Distro.Version):
		return "", noRootFS("CRI-O %s cannot leave a pull to the guest: upgrade it to 1.28.4 or later, or clear the class's pulltype and %s",
			node.Distro.Version.Text, forceAdvice)
	case onCRIO && class.GuestPull, !onCRIO && nydusPullsInGuest:
		return result.GuestPull, nil
	case !onCRIO && slices.Contains(blockSnapshotters, snapshotter):
		return result.BlockDevice, nil
	case effect.SharesFiles(class.Shim()):
		return result.SharedFS, nil
	}
	return "", noRootFS("its guest shares no files with the host, and has no other way to get a container's image: %s", rootFSAdvice(class.Shim(), onCRIO))
}

func noRootFS(format string, args ...any) *refusal.Error {
	return &refusal.Error{Reason: result.NoRootFS, Message: fmt.Sprintf(format, args...)}
}

// crioPullsInGuest is true of an unknown version.
func crioPullsInGuest(v distro.Version) bool {
	return !v.Before(1, 29) || v.AtLeast(1, 28) && v.Patch >= 4
}

func rootFSAdvice(shim kata.Shim, onCRIO bool) string {
	switch {
	case shim.PullsInGuestByDefault() && onCRIO:
		return "set the class's pulltype to guest-pull, or accept the CcRuntime's update"
	case shim.PullsInGuestByDefault():
		return "set the class's snapshotter to nydus, or accept the CcRuntime's update"
	case !shim.CanShareFiles() && onCRIO:
		return "Firecracker needs containerd's devmapper snapshotter, so use a node with containerd, or the shim clh"
	case !shim.CanShareFiles():
		return "set the class's snapshotter to devmapper"
	case onCRIO:
		return "use a node with containerd and set the class's snapshotter to erofs, or use a shim that has virtio-fs"
	}
	return "set the class's snapshotter to erofs, or use a shim that has virtio-fs"
}

// snapshotterNotLoaded explains a snapshotter that containerd lacks.
func snapshotterNotLoaded(snapshotter string) *refusal.Error {
	fix := "set it up in containerd's configuration, or change the class's snapshotter"
	if snapshotter == nodespec.Devmapper {
		fix = "make a thin pool, name it as pool_name in containerd's devmapper plugin, and restart containerd"
	}
	return &refusal.Error{Reason: result.NoSnapshotter, Message: fmt.Sprintf("containerd has not loaded the snapshotter %s: %s", snapshotter, fix)}
}
