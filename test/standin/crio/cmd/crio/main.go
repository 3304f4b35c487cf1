// Command crio runs the CRI-O stand-in, as a service of Type=notify if need be.
// With -handlers it asks the running stand-in for its handlers instead, and with the command config it only checks its files.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/test/standin/crio"
)

func main() {
	options := crio.Options{ConfigDir: os.Getenv("CONTAINER_CONFIG_DIR")}
	options.AddConfigFlags(flag.CommandLine)
	flag.StringVar(&options.LacksAnnotation, "lacks-annotation", "", "an `annotation` that this CRI-O does not know")
	flag.StringVar(&options.Root, "root", "", "the host's root `directory` (required)")
	flag.StringVar(&options.Version, "version", "", "the CRI-O version to imitate")
	ask := flag.Bool("handlers", false, "print the handlers in the running stand-in's CRI status")
	flag.Parse()
	log.SetFlags(0)
	run := serve
	switch {
	case flag.Arg(0) == "config":
		run = check
	case options.Root == "":
		log.Fatal("-root is required")
	case *ask:
		run = printHandlers
	}
	if err := run(options); err != nil {
		crio.LogFatal(os.Stderr, err)
		os.Exit(1)
	}
}

func check(options crio.Options) error {
	options.Root = cmp.Or(options.Root, "/")
	_, err := crio.Check(options)
	return err
}

func serve(options crio.Options) error {
	// A reload gives pods no new handler.
	signal.Ignore(syscall.SIGHUP)
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer cancel()
	server, err := crio.Start(options)
	if err != nil {
		return err
	}
	defer server.Stop()
	for _, warning := range server.Warnings {
		log.Print(warning)
	}
	log.Print("serving handlers: ", strings.Join(server.Config.Handlers(), " "))
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func printHandlers(options crio.Options) error {
	socket := "unix:" + filepath.Join(options.Root, "run/crio/crio.sock")
	connection, err := grpc.NewClient(socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer connection.Close()
	status, err := cri.NewRuntimeServiceClient(connection).Status(context.Background(), &cri.StatusRequest{})
	for _, handler := range status.GetRuntimeHandlers() {
		if handler.GetName() != "" {
			fmt.Println(handler.GetName())
		}
	}
	return err
}
