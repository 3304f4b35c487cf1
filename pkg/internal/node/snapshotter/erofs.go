package snapshotter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

const (
	mkfsEROFS = "mkfs.erofs"
	// modulesFile has systemd load the module at each boot. containerd does not load it, and skips its plugin without it.
	modulesFile = "/etc/modules-load.d/ccruntime-erofs.conf"
)

// erofs gives a guest the image's layers as block devices. It is built into containerd, and needs the host's mkfs.erofs.
type erofs struct{}

func (erofs) Name() string                          { return nodespec.EROFS }
func (erofs) Service() *Service                     { return nil }
func (erofs) Find(*host.Host) *State                { return nil }
func (erofs) Programs() map[string]string           { return nil }
func (erofs) ConfigFiles(State) map[string][]byte   { return nil }
func (erofs) Configure(_ State, w *containerd.Want) { w.EROFS = true }

func (erofs) HostFiles(node Node, state *State) (files HostFiles) {
	if state != nil && hasModule(node.Host) {
		files.Files, files.Modules = []File{{Path: modulesFile, Data: []byte(hostpath.ManagedNote + "\nerofs\n")}}, []string{"erofs"}
	}
	return files
}

func (e erofs) Plan(node Node, _ bool) (*State, error) {
	lacks := checkTools(node.Host)
	if version := node.Distro.Version; version.Before(2, 2) {
		lacks = fmt.Errorf("containerd %s is too old for the erofs snapshotter: upgrade it to 2.2 or later", version.Text)
	} else if !isInKernel(node.Host) && !hasModule(node.Host) {
		lacks = errors.New("the kernel has no EROFS for the erofs snapshotter: install its extra modules, or a kernel with CONFIG_EROFS_FS")
	}
	_, hasMkfs := node.Host.LookPath(mkfsEROFS)
	// containerd 2.1 has it too, for an admin who sets it up.
	isAdminsOwn := hasMkfs && node.Distro.Version.Before(2, 2) && slices.Contains(node.Loaded, e.Name())
	switch {
	case lacks == nil:
		return &State{}, nil
	case node.Installed == nil && isAdminsOwn:
		return nil, nil
	}
	return nil, refusal.New(result.NoSnapshotter, "%v", lacks)
}

func (erofs) Check(_ context.Context, h *host.Host, _ State) error {
	if !isInKernel(h) {
		return errors.New("the kernel has not loaded EROFS: run `modprobe erofs` on the node, and restart containerd")
	}
	return checkTools(h)
}

func isInKernel(h *host.Host) bool {
	return slices.Contains(strings.Fields(h.Text("/proc/filesystems")), "erofs")
}

func hasModule(h *host.Host) bool {
	return strings.Contains(h.LoadableModules(), "/erofs.ko")
}

func checkTools(h *host.Host) error {
	name, found := h.LookPath(mkfsEROFS)
	if !found {
		return fmt.Errorf("the erofs snapshotter needs %s: install erofs-utils 1.8.2 or later on the node", mkfsEROFS)
	}
	// Release 1.8.2 brought this option. The program's own text names it, and can be read where it cannot be run.
	if !strings.Contains(h.Text(name), "mkfs-time") {
		return fmt.Errorf("%s is too old for the erofs snapshotter: install erofs-utils 1.8.2 or later on the node", name)
	}
	if _, found := h.LookPath("mkfs.ext4"); !found {
		return errors.New("the erofs snapshotter needs mkfs.ext4 for each container's writable layer: install e2fsprogs on the node")
	}
	return nil
}
