// Command nydus stands in for containerd-nydus-grpc. It takes the same flags and
// configuration, and serves containerd's own overlay snapshotter: it pulls nothing in a guest.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"

	snapshotsapi "github.com/containerd/containerd/api/services/snapshots/v1"
	"github.com/containerd/containerd/v2/contrib/snapshotservice"
	"github.com/containerd/containerd/v2/core/mount"
	"github.com/containerd/containerd/v2/core/snapshots"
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

// throughHelper has containerd mount a container's files with mount.fuse, which runs the helper.
// nydus does so once it is told to add Kata's volumes.
type throughHelper struct {
	snapshots.Snapshotter
	helper string
}

func (s throughHelper) Mounts(ctx context.Context, key string) ([]mount.Mount, error) {
	mounts, err := s.Snapshotter.Mounts(ctx, key)
	for i := range mounts {
		if mounts[i].Type == "overlay" {
			mounts[i].Type = "fuse." + s.helper
		}
	}
	return mounts, err
}

func serve(configFile string) error {
	var config struct {
		Root, Address string
		Snapshot      struct {
			KataVolume bool   `toml:"enable_kata_volume"`
			Helper     string `toml:"nydus_overlayfs_path"`
		}
	}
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
	if config.Snapshot.KataVolume {
		snapshotter = throughHelper{snapshotter, cmp.Or(config.Snapshot.Helper, "nydus-overlayfs")}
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
