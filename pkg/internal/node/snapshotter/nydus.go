package snapshotter

import (
	"context"
	"fmt"
	"path"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// The archived operator used the same directory, socket and service, so
// containerd's snapshots stay valid through a takeover.
const (
	nydusRoot   = "/var/lib/containerd-nydus"
	nydusSocket = "/run/containerd-nydus/containerd-nydus-grpc.sock"

	nydusDir       = hostpath.Kata + "/nydus-snapshotter"
	nydusDaemon    = nydusDir + "/containerd-nydus-grpc"
	nydusOverlayFS = nydusDir + "/nydus-overlayfs"
	nydusConfig    = nydusDir + "/config.toml"

	nydusHelperLink = "/usr/local/bin/nydus-overlayfs"

	skipNydusAdvice = "set INSTALL_NYDUS_SNAPSHOTTER=false in environmentVariables"
	forceAdvice     = "clear the class's snapshotter and pulltype, and list its shim in EXPERIMENTAL_FORCE_GUEST_PULL"
)

var nydusService = Service{Name: "nydus-snapshotter", Dir: nydusDir}

const nydusUnitText = hostpath.ManagedNote + `
[Unit]
Description=nydus snapshotter, for images that Kata pulls in the guest
Before=%s

[Service]
ExecStart=` + nydusDaemon + ` --config ` + nydusConfig + ` --log-to-stdout
Restart=always
RestartSec=1
`

// nydus lets a guest pull its own images. It is a proxy plugin, whose daemon systemd runs.
type nydus struct{}

func (nydus) Name() string { return nodespec.Nydus }

func (nydus) Service() *Service { return new(nydusService) }

func (nydus) Programs() map[string]string {
	const inImage = "/opt/kata-artifacts/nydus-snapshotter/"
	return map[string]string{nydusDaemon: inImage + path.Base(nydusDaemon), nydusOverlayFS: inImage + path.Base(nydusOverlayFS)}
}

func (nydus) Plan(node Node, payloadHasPrograms bool) (*State, error) {
	if node.Spec.SkipNydus {
		return nil, nil
	}
	state := State{Root: nydusRoot, Socket: nydusSocket}
	legacy := legacyNydus(node)
	switch {
	case node.Installed != nil:
		state = *node.Installed
	case legacy != nil && !node.Adopt:
		return nil, refusal.Foreign(nydusService.UnitFile())
	case legacy != nil:
		state = *legacy
	case node.Host.Exists(nydusService.UnitFile()) || node.Host.Exists("/usr/lib/systemd/system/"+nydusService.Unit()):
		return nil, refusal.New(result.NoSnapshotter, "the host has its own %s: to use that, %s", nydusService.Unit(), skipNydusAdvice)
	case node.Distro.Init == distro.OpenRC || node.Distro.Init == distro.NoInit && !node.NoRestart:
		return nil, refusal.New(result.NoSnapshotter, "the nydus snapshotter is run by systemd, which this node lacks: run it yourself and %s; or %s",
			skipNydusAdvice, forceAdvice)
	}
	if payloadHasPrograms {
		state.Kept = false
	} else if !state.Kept {
		return nil, refusal.New(result.NoSnapshotter, "the payload has no nydus snapshotter: use a payloadImage of 3.22 or later; "+
			"or name reqs-payload, in the payload's registry, as preInstall.image; or run nydus yourself and %s", skipNydusAdvice)
	}
	return &state, nil
}

type nydusSettings struct {
	Version int    `toml:"version"`
	Root    string `toml:"root"`
	Address string `toml:"address"`
	Daemon  struct {
		Driver string `toml:"fs_driver"`
	} `toml:"daemon"`
	Snapshot struct {
		KataVolume bool   `toml:"enable_kata_volume"`
		OverlayFS  string `toml:"nydus_overlayfs_path"`
	} `toml:"snapshot"`
}

func (nydus) ConfigFiles(state State) map[string][]byte {
	settings := nydusSettings{Version: 1, Root: state.Root, Address: state.Socket}
	settings.Daemon.Driver = "proxy"
	settings.Snapshot.KataVolume, settings.Snapshot.OverlayFS = true, nydusOverlayFS
	data, err := toml.Marshal(settings)
	if err != nil {
		panic(fmt.Sprintf("strings, numbers and booleans always encode as TOML: %v", err))
	}
	return map[string][]byte{nydusConfig: data}
}

func (nydus) HostFiles(node Node, state *State) HostFiles {
	var files HostFiles
	hasLegacy := legacyNydus(node) != nil
	if state == nil {
		if node.Adopt && hasLegacy && len(node.Classes) == 0 {
			files.Warnings = []string{nydusService.Unit() + " is left running, though no class uses it: disable it once its pods are gone"}
		}
		return files
	}
	link := path.Join(hostpath.SystemdUnits, node.Distro.Unit()+".wants", nydusService.Unit())
	files.Files = []File{
		{Path: nydusService.UnitFile(), Data: fmt.Appendf(nil, nydusUnitText, node.Distro.Unit()), Keep: state.Kept},
		{Path: link, Link: nydusService.UnitFile()},
	}
	// The hook's nydus may be too old to be told its helper's path, and then looks for it by name.
	if node.Spec.NydusImage != "" && !state.Kept && distro.Root(node.Host.Root()).CheckWritable(path.Dir(nydusHelperLink)) == nil {
		files.Files = append(files.Files, File{Path: nydusHelperLink, Link: nydusOverlayFS})
	}
	if hasLegacy {
		files.Takeover = nydusTakeover(node.Host, link)
	}
	return files
}

func (n nydus) Configure(state State, want *containerd.Want) {
	want.Proxies = append(want.Proxies, containerd.Proxy{Name: n.Name(), Socket: state.Socket, Root: state.Root})
}

func (nydus) Check(ctx context.Context, h *host.Host, state State) error {
	if !cri.Listening(ctx, h, state.Socket) {
		return fmt.Errorf("the nydus snapshotter does not answer: see `journalctl -u %s` on the node", nydusService.Name)
	}
	return nil
}
