// Command ccruntime-node installs Kata Containers on the node that it runs on.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/ccruntime/ccruntime/pkg/nodecli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	code := nodecli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
