package installer

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/service"
)

// These are the archived operator's names too, so containerd's snapshots stay valid through a takeover.
const (
	nydusPlugin  = "nydus"
	nydusService = "nydus-snapshotter"
	nydusRoot    = "/var/lib/containerd-nydus"
	nydusSocket  = "/run/containerd-nydus/containerd-nydus-grpc.sock"

	unitDir     = "/etc/systemd/system"
	nydusUnit   = unitDir + "/" + nydusService + ".service"
	nydusConfig = payload.NydusDir + "/config.toml"

	ownNydus = "set INSTALL_NYDUS_SNAPSHOTTER=false in environmentVariables"
)

const nydusUnitText = `# Managed by ccruntime.
[Unit]
Description=nydus snapshotter, for images that Kata pulls in the guest
Before=%s

[Service]
ExecStart=` + payload.NydusDaemon + ` --config ` + nydusConfig + ` --log-to-stdout
Restart=always
RestartSec=1
`

// nydus is the snapshotter that we run. Its Root is never deleted, as containerd keeps records of it.
type nydus struct {
	Root   string `json:"root"`
	Socket string `json:"socket"`
	// Kept is set for an adopted service that stays as it is, because the payload has none.
	Kept bool `json:"kept,omitempty"`
	// Classes use it.
	Classes []string `json:"classes"`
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

func (n *nydus) config() []byte {
	settings := nydusSettings{Version: 1, Root: n.Root, Address: n.Socket}
	settings.Daemon.Driver = "proxy"
	settings.Snapshot.KataVolume, settings.Snapshot.OverlayFS = true, payload.NydusOverlayFS
	data, err := toml.Marshal(settings)
	if err != nil {
		panic(fmt.Sprintf("the settings are plain values: %v", err))
	}
	return data
}

func (d *draft) nydusClasses() (names []string) {
	for _, class := range slices.DeleteFunc(d.usable(), func(c nodespec.Class) bool { return c.Snapshotter != nydusPlugin }) {
		names = append(names, class.Name)
	}
	return names
}

// planNydus finds a snapshotter for the classes that need one, or excludes them.
func (d *draft) planNydus(source *payload.Payload) error {
	classes := d.nydusClasses()
	if d.node.Runtime != distro.Containerd || d.spec.SkipNydus || len(classes) == 0 {
		return nil
	}
	n, lack := &nydus{Root: nydusRoot, Socket: nydusSocket}, ""
	switch legacy := d.legacyNydus(); {
	case d.previous.Nydus != nil:
		n = new(*d.previous.Nydus)
	case legacy != nil && !d.Adopt:
		return foreign(nydusUnit)
	case legacy != nil:
		n = legacy
	case d.host.Exists(nydusUnit) || d.host.Exists("/usr/lib/systemd/system/"+path.Base(nydusUnit)):
		lack = "the host has its own " + path.Base(nydusUnit) + ": to use that, " + ownNydus
	case d.node.Init == distro.OpenRC || d.node.Init == distro.NoInit && !d.NoRestart:
		lack = "the nydus snapshotter is run by systemd, which this node lacks: run it yourself and " + ownNydus
	}
	if source.Has(payload.NydusDaemon) && source.Has(payload.NydusOverlayFS) {
		n.Kept = false
	} else if !n.Kept && lack == "" {
		lack = "the payload has no nydus snapshotter: use a payloadImage of 3.22 or later, or run nydus yourself and " + ownNydus
	}
	if lack == "" {
		d.next.Nydus = n
		return nil
	}
	for _, name := range classes {
		d.exclude(name, result.NoSnapshotter, lack)
	}
	return nil
}

// dropIdleNydus keeps the snapshotter in step with the classes that are left.
func (d *draft) dropIdleNydus() {
	classes := d.nydusClasses()
	if d.next.Nydus == nil || len(classes) == 0 {
		d.next.Nydus = nil
		return
	}
	d.next.Nydus = new(*d.next.Nydus)
	d.next.Nydus.Classes = classes
}

func (d *draft) nydusFiles() ([]wantedFile, error) {
	if d.next.Nydus == nil {
		if d.Adopt && d.legacyNydus() != nil && len(d.nydusClasses()) == 0 {
			d.warn("%s is left running, though no class uses it: disable it once its pods are gone", path.Base(nydusUnit))
		}
		return nil, nil
	}
	unit := text(fmt.Appendf(nil, nydusUnitText, d.node.Unit()))
	var err error
	if d.next.Nydus.Kept {
		if unit, err = d.read(nydusUnit); err != nil {
			return nil, err
		}
	}
	wanted := []wantedFile{
		{path: nydusUnit, content: unit},
		{path: path.Join(unitDir, d.node.Unit()+".wants", path.Base(nydusUnit)), content: &content{Link: nydusUnit}},
	}
	if d.previous.Nydus == nil && d.legacyNydus() != nil {
		err = d.adoptNydus(wanted[1].path)
	}
	return wanted, err
}

func isNydusPath(name string) bool {
	return strings.HasPrefix(name, payload.NydusDir+"/") || path.Base(name) == path.Base(nydusUnit)
}

func (d *draft) nydusNeedsAttention(ctx context.Context) bool {
	if n := d.next.Nydus; n != nil && !cri.Listening(ctx, d.host, n.Socket) {
		return true
	}
	return (d.next.Nydus != nil || d.previous.Nydus != nil) && slices.ContainsFunc(d.tx.changes(), isNydusPath)
}

// startNydus does not fail if the snapshotter stays silent: containerd starts
// without it, and only its classes are then not ready.
func (s *session) startNydus(ctx context.Context, manager service.Manager, n *nydus) error {
	before := cri.Instance(s.host, n.Socket)
	if err := manager.Restart(ctx, nydusService); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeouts.daemon)
	defer cancel()
	_ = host.Await(ctx, func() (bool, error) {
		return cri.Instance(s.host, n.Socket) != before && cri.Listening(ctx, s.host, n.Socket) || manager.Failed(ctx, nydusService), nil
	})
	return nil
}
