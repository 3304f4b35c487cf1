package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"golang.org/x/sync/errgroup"
)

// blobs maps the file name of each manifest, configuration and layer to a function that opens it.
// We write them ourselves, because the library starts to download even the layers that are on disk.
type blobs map[string]func() (io.ReadCloser, error)

func blobDir(store layout.Path) string { return filepath.Join(string(store), "blobs", "sha256") }

func (b blobs) addSmall(digest v1.Hash, read func() ([]byte, error)) {
	b[digest.Hex] = func() (io.ReadCloser, error) {
		data, err := read()
		return io.NopCloser(bytes.NewReader(data)), err
	}
}

// add adds content, and all that it refers to.
func (b blobs) add(content artifact) error {
	digest, err := content.Digest()
	if err != nil {
		return err
	}
	b.addSmall(digest, content.RawManifest)
	if image, ok := content.(v1.Image); ok {
		return b.addParts(image)
	}
	index := content.(v1.ImageIndex)
	manifest, err := index.IndexManifest()
	if err != nil {
		return err
	}
	for _, entry := range manifest.Manifests {
		nested, err := child(index, entry)
		if err == nil {
			err = b.add(nested)
		}
		if err != nil {
			return fmt.Errorf("manifest %s: %w", entry.Digest, err)
		}
	}
	return nil
}

func (b blobs) addParts(image v1.Image) error {
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	b.addSmall(manifest.Config.Digest, image.RawConfigFile)
	for _, entry := range manifest.Layers {
		b[entry.Digest.Hex] = func() (io.ReadCloser, error) {
			layer, err := image.LayerByDigest(entry.Digest)
			if err != nil {
				return nil, err
			}
			return layer.Compressed()
		}
	}
	return nil
}

const parallelDownloads = 4

// blobsOf returns the blobs of some images and of their signatures.
func blobsOf(images ...Image) (blobs, error) {
	all := blobs{}
	for _, image := range images {
		for _, content := range image.contents() {
			if err := all.add(content); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func saveBlobs(store layout.Path, image Image) error {
	all, err := blobsOf(image)
	if err != nil {
		return err
	}
	var downloads errgroup.Group
	downloads.SetLimit(parallelDownloads)
	for name, open := range all {
		file := filepath.Join(blobDir(store), name)
		if _, err := os.Stat(file); err == nil {
			continue
		}
		downloads.Go(func() error {
			data, err := open()
			if err != nil {
				return err
			}
			defer data.Close()
			return writeAtomically(file, data)
		})
	}
	return downloads.Wait()
}

func checkBlobsExist(store layout.Path, images []Image) error {
	all, err := blobsOf(images...)
	if err != nil {
		return err
	}
	for name := range all {
		if _, err := os.Stat(filepath.Join(blobDir(store), name)); err != nil {
			return err
		}
	}
	return nil
}

// dropUnused deletes the blobs that none of the sets uses.
func dropUnused(store layout.Path, sets []*Set) error {
	used, err := blobsOf(distinctImages(sets)...)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(blobDir(store))
	for _, entry := range entries {
		if used[entry.Name()] == nil {
			err = errors.Join(err, os.Remove(filepath.Join(blobDir(store), entry.Name())))
		}
	}
	return err
}

// damagedBlobs lists the files that do not match their digest, as after an interrupted download or a bad copy.
func damagedBlobs(store layout.Path) ([]string, error) {
	dir := blobDir(store)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var damaged []string
	for _, entry := range entries {
		// File managers leave hidden files on removable disks.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		blob, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		digest, _, err := v1.SHA256(blob)
		if err := errors.Join(err, blob.Close()); err != nil {
			return nil, err
		}
		if digest.Hex != entry.Name() {
			damaged = append(damaged, blob.Name())
		}
	}
	return damaged, nil
}
