package installer

import (
	"context"
	"errors"
	"path"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

func TestSnapshotterDecidesOnlyItsOwnClasses(t *testing.T) {
	n, input := bootedNode(t, onContainerd2), stock(t, "qemu", "qemu-coco-dev")
	n.write(nydusRoot+"/snapshots/1", "data")
	n.hides = nydusService
	wantClasses(t, n.ok(result.Apply, input), classes{"kata-qemu": "", "kata-qemu-coco-dev": result.NoSnapshotter})
	n.hides = ""
	wantClasses(t, n.ok(result.Apply, input), classes{"kata-qemu": "", "kata-qemu-coco-dev": ""})
	n.wantRestarts(1)
	wantWords(t, n.read(nydusUnit), "Before=containerd.service", "--config "+nydusConfig)
	wantWords(t, n.read(nydusConfig), "fs_driver = 'proxy'", "enable_kata_volume = true", nydusRoot, nydusSocket)
	n.ok(result.Remove)
	if n.read(nydusRoot+"/snapshots/1") != "data" {
		t.Error("the snapshotter's data must never be deleted")
	}
}

func TestSnapshotterCanBeLeftToTheAdmin(t *testing.T) {
	n, spec := bootedNode(t, onContainerd2), specOf("qemu", "qemu-coco-dev")
	n.write(nydusUnit, "[Service]\nExecStart=/usr/bin/containerd-nydus-grpc\n")
	p := miniature(standin.Options{Nydus: true})
	r := n.ok(result.Apply, given(t, spec, p), adopt)
	wantClasses(t, r, classes{"kata-qemu": "", "kata-qemu-coco-dev": result.NoSnapshotter})
	wantWords(t, r.Classes[1].Message, "its own")
	spec.SkipNydus = true
	wantClasses(t, n.ok(result.Preflight, given(t, spec, p)), classes{"kata-qemu": "", "kata-qemu-coco-dev": result.NoSnapshotter})
	n.write(containerdConfig, n.read(containerdConfig)+"[proxy_plugins.nydus]\ntype = 'snapshot'\naddress = '/run/mine.sock'\n")
	n.start("containerd")
	r = n.ok(result.Apply, given(t, spec, p))
	wantClasses(t, r, classes{"kata-qemu": "", "kata-qemu-coco-dev": ""})
	if strings.Contains(strings.Join(r.Changes, " "), "nydus") || n.restartsOf(nydusService) > 0 {
		t.Errorf("the snapshotter was touched: %q", r.Changes)
	}
}

const (
	otherService = "other-snapshotter"
	otherSocket  = "/run/other/other.sock"
	otherConfig  = "/opt/kata/other/config"
)

// other is a second snapshotter. Without a service it is like one that is built into containerd.
type other struct{ service *snapshotter.Service }

func (other) Name() string                       { return "other" }
func (other) Find(*host.Host) *snapshotter.State { return nil }
func (other) Programs() map[string]string        { return nil }
func (o other) Service() *snapshotter.Service    { return o.service }

func (other) Plan(snapshotter.Node, bool) (*snapshotter.State, error) {
	return &snapshotter.State{Root: "/var/lib/other", Socket: otherSocket}, nil
}

func (other) ConfigFiles(state snapshotter.State) map[string][]byte {
	return map[string][]byte{otherConfig: []byte(state.Root)}
}

func (o other) HostFiles(_ snapshotter.Node, state *snapshotter.State) snapshotter.HostFiles {
	if state == nil || o.service == nil {
		return snapshotter.HostFiles{}
	}
	return snapshotter.HostFiles{Files: []snapshotter.File{{Path: o.service.UnitFile(), Data: []byte("[Service]\n")}}}
}

func (o other) Configure(state snapshotter.State, want *containerd.Want) {
	if o.service != nil {
		want.Proxies = append(want.Proxies, containerd.Proxy{Name: o.Name(), Socket: state.Socket, Root: state.Root})
	}
}

func (o other) Check(ctx context.Context, h *host.Host, state snapshotter.State) error {
	if o.service != nil && !cri.Listening(ctx, h, state.Socket) {
		return errors.New("it does not answer")
	}
	return nil
}

func TestASecondSnapshotterNeedsOnlyItsRegistration(t *testing.T) {
	for name, daemon := range map[string]*snapshotter.Service{"with a daemon": {Name: otherService, Dir: path.Dir(otherConfig)}, "built in": nil} {
		t.Run(name, func(t *testing.T) {
			n, spec := bootedNode(t, onContainerd2), specOf("qemu", "qemu-coco-dev")
			before := n.snapshot()
			spec.Classes[0].Snapshotter = "other"
			register := func(o *Options) { o.snapshotters = append(snapshotter.All(), other{daemon}) }
			both := given(t, spec, miniature(standin.Options{Nydus: true}))
			wantClasses(t, n.ok(result.Apply, both, register), classes{"kata-qemu": "", "kata-qemu-coco-dev": ""})
			config, _ := n.runtimeConfig()
			if n.read(otherConfig) != "/var/lib/other" || !strings.Contains(config, nydusSocket) || strings.Contains(config, otherSocket) != (daemon != nil) {
				t.Errorf("both snapshotters must be set up:\n%s", config)
			}
			if n.ok(result.Apply, both, register).Changed {
				t.Error("a rerun changed the host")
			}

			n.ok(result.Apply, stock(t, "qemu-coco-dev"), register)
			if n.has(otherConfig) || n.stop[otherService] != nil || n.restartsOf(nydusService) != 1 {
				t.Error("dropping one snapshotter must stop it, and leave the other running")
			}
			n.ok(result.Apply, both, register)
			n.ok(result.Remove, register)
			n.wantSnapshot(before)
			if len(n.stop) != 1 {
				t.Error("a snapshotter still runs")
			}
		})
	}
}
