// Command ccruntime is the command-line tool and the controller manager.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/ccruntime/ccruntime/pkg/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
