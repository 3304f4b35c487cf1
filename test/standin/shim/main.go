// Command shim stands in for containerd-shim-kata-v2 where there is no KVM. It
// reads Kata's configuration as Kata does, then runs the container with runc.
//
// Its module also pins the containerd 2 that the node tests build.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/containerd/containerd/api/types"
	"github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2/manager"
	"github.com/containerd/containerd/v2/pkg/shim"
)

func main() {
	shim.Run(context.Background(), kataManager{manager.NewShimManager("io.containerd.kata.v2")})
}

type kataManager struct{ shim.Manager }

// Start answers with a bare address, as Kata does: containerd 1.6 reads nothing else.
func (m kataManager) Start(ctx context.Context, id string, opts shim.StartOpts) (shim.BootstrapParams, error) {
	params, err := m.Manager.Start(ctx, id, opts)
	if err != nil {
		return params, err
	}
	if err := os.WriteFile("address", []byte(params.Address), 0o600); err != nil {
		return params, err
	}
	fmt.Print(params.Address)
	os.Exit(0) // The caller would print the answer again, as JSON.
	return params, nil
}

// Info claims no optional feature, so that this handler differs from runc's.
func (m kataManager) Info(context.Context, io.Reader) (*types.RuntimeInfo, error) {
	return &types.RuntimeInfo{Name: m.Name()}, nil
}
