// Command nydus stands in for containerd-nydus-grpc. It takes the same flags and
// configuration, and serves containerd's own overlay snapshotter: it pulls nothing in a guest.
package main

import (
	"errors"
	"flag"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"

	snapshotsapi "github.com/containerd/containerd/api/services/snapshots/v1"
	"github.com/containerd/containerd/v2/contrib/snapshotservice"
	"github.com/containerd/containerd/v2/plugins/snapshots/overlay"
	"github.com/pelletier/go-toml/v2"
	"google.golang.org/grpc"
)

func main() {
	config := flag.String("config", "", "the configuration `file`")
	flag.Bool("log-to-stdout", false, "accepted, as by nydus")
	flag.Parse()
	log.Fatal(serve(*config))
}

func serve(configFile string) error {
	var config struct{ Root, Address string }
	data, err := os.ReadFile(configFile)
	if err != nil {
		return err
	}
	if err := toml.Unmarshal(data, &config); err != nil {
		return err
	}
	snapshotter, err := overlay.NewSnapshotter(config.Root)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(config.Address), 0o700); err != nil {
		return err
	}
	if err := os.Remove(config.Address); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("unix", config.Address)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	snapshotsapi.RegisterSnapshotsServer(server, snapshotservice.FromSnapshotter(snapshotter))
	return server.Serve(listener)
}
