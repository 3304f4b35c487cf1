package snapshotter

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host/hosttest"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

func TestNydusPlan(t *testing.T) {
	legacy := map[string]string{
		nydusService.UnitFile(): "ExecStart=/opt/confidential-containers/bin/containerd-nydus-grpc --config=/etc/old.toml\n",
		"/etc/old.toml":         "root = '/var/lib/old'\n",
	}
	systemd := distro.Host{Init: distro.Systemd}
	for name, test := range map[string]struct {
		files       map[string]string
		node        Node
		hasPrograms bool
		want        *State
		reason      result.Reason
	}{
		"a fresh host":           {node: Node{Distro: systemd}, hasPrograms: true, want: &State{Root: nydusRoot, Socket: nydusSocket}},
		"left to the admin":      {node: Node{Spec: nodespec.Spec{SkipNydus: true}}},
		"an old payload":         {node: Node{Distro: systemd}, reason: result.NoSnapshotter},
		"OpenRC":                 {node: Node{Distro: distro.Host{Init: distro.OpenRC}}, hasPrograms: true, reason: result.NoSnapshotter},
		"legacy without --adopt": {files: legacy, hasPrograms: true, reason: result.ForeignInstall},
		"legacy that we replace": {files: legacy, node: Node{Adopt: true}, hasPrograms: true, want: &State{Root: "/var/lib/old", Socket: nydusSocket}},
		"legacy that we keep":    {files: legacy, node: Node{Adopt: true}, want: &State{Root: "/var/lib/old", Socket: nydusSocket, Kept: true}},
	} {
		t.Run(name, func(t *testing.T) {
			test.node.Host = hosttest.With(t, test.files)
			got, err := nydus{}.Plan(test.node, test.hasPrograms)
			if cause, _ := errors.AsType[refusal.Error](err); cause.Reason != test.reason {
				t.Errorf("got %v, want the reason %q", err, test.reason)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
