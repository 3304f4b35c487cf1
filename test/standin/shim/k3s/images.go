//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/images"
	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/fsnotify/fsnotify"
)

// importDelay is how long k3s lets a file settle before it reads it.
const importDelay = 2 * time.Second

// importer loads the archives in a directory into containerd, as k3s has since January 2025 (its
// pkg/agent/containerd). Unlike k3s, it reads only plain .tar files, and never takes a pin off an image.
type importer struct {
	dir     string
	client  *containerd.Client
	watcher *fsnotify.Watcher
}

// newImporter watches the directory's parent, because k3s does not make the directory itself.
func newImporter(dir string) (*importer, error) {
	client, err := containerd.New(socket, containerd.WithDefaultNamespace("k8s.io"))
	if err != nil {
		return nil, err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	return &importer{dir, client, watcher}, watcher.Add(filepath.Dir(dir))
}

// follow imports what arrives, until the context ends.
func (i *importer) follow(ctx context.Context) {
	changed := map[string]bool{}
	var settled <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-i.watcher.Errors:
			log.Printf("watching %s: %v", i.dir, err)
		case event := <-i.watcher.Events:
			if strings.HasPrefix(event.Name, i.dir) {
				changed[event.Name] = true
				settled = time.After(importDelay)
			}
		case <-settled:
			for path := range changed {
				i.load(ctx, path)
			}
			clear(changed)
		}
	}
}

// load imports a file, or all of a directory, which it then watches. As in k3s, a failure is only logged.
func (i *importer) load(ctx context.Context, path string) {
	err := filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return i.watcher.Add(name)
		case strings.HasSuffix(name, ".tar"):
			if err := i.loadArchive(ctx, name); err != nil {
				log.Printf("failed to import %s: %v", name, err)
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Printf("reading %s: %v", path, err)
	}
}

// loadArchive does not unpack the images. That is left to the first container.
func (i *importer) loadArchive(ctx context.Context, name string) error {
	archive, err := os.Open(name)
	if err != nil {
		return err
	}
	defer archive.Close()
	imported, err := i.client.Import(ctx, archive, containerd.WithAllPlatforms(true), containerd.WithSkipMissing())
	for _, image := range imported {
		err = errors.Join(err, i.keep(ctx, image))
	}
	return err
}

// keep pins an image against the kubelet's garbage collection, and gives it a second name, by digest.
func (i *importer) keep(ctx context.Context, image images.Image) error {
	store := i.client.ImageService()
	image.Labels = map[string]string{"io.cri-containerd.pinned": "pinned"}
	image, err := store.Update(ctx, image, "labels.io.cri-containerd.pinned")
	if err != nil {
		return err
	}
	name, err := reference.ParseNormalizedNamed(image.Name)
	if err != nil {
		return err
	}
	if _, tagged := name.(reference.Tagged); !tagged {
		return fmt.Errorf("%s has no tag", image.Name)
	}
	image.Name = name.Name() + "@" + image.Target.Digest.String()
	if _, err := store.Create(ctx, image); !errdefs.IsAlreadyExists(err) {
		return err
	}
	return nil
}
