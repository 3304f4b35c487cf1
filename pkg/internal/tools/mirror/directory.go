package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// A directory holds the Set as recordFile, and the images as an OCI layout in imagesDir.
const (
	recordVersion = 1
	recordFile    = "ccruntime-mirror.json"
	imagesDir     = "ccruntime-images"
)

// Save writes a set into a directory, replacing an earlier set of the same
// CcRuntime. Layers that are already there and intact are not downloaded again.
func (m *Mirror) Save(ctx context.Context, set *Set, dir string) error {
	earlier, err := readRecord(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil && earlier.CcRuntime.Name != set.CcRuntime.Name {
		return fmt.Errorf("%s holds the images of CcRuntime %s: give each CcRuntime a directory of its own", dir, earlier.CcRuntime.Name)
	}
	store := layout.Path(filepath.Join(dir, imagesDir))
	damaged, err := damagedBlobs(store)
	if err != nil {
		return err
	}
	for _, blob := range damaged {
		if err := os.Remove(blob); err != nil {
			return err
		}
	}
	var index v1.ImageIndex = empty.Index
	for _, image := range set.Images {
		err := m.transfer(ctx, "Saving "+image.Source, image.content, &m.progress.download, func() error { return saveBlobs(store, image.content) })
		if err != nil {
			return fmt.Errorf("saving %s: %w", image.Source, m.source.explain(err))
		}
		annotations := map[string]string{"org.opencontainers.image.ref.name": image.Field}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image.content, Descriptor: v1.Descriptor{Annotations: annotations}})
	}
	if err := m.writeContents(dir, set, index); err != nil {
		return err
	}
	return dropUnused(store, set)
}

// writeContents writes the record last, because it marks the directory as complete.
func (m *Mirror) writeContents(dir string, set *Set, index v1.ImageIndex) error {
	contents, indexErr := index.RawManifest()
	record, recordErr := json.MarshalIndent(set, "", "  ")
	if err := errors.Join(indexErr, recordErr); err != nil {
		return err
	}
	images := filepath.Join(dir, imagesDir)
	for name, text := range map[string]string{"oci-layout": `{"imageLayoutVersion": "1.0.0"}`, "index.json": string(contents)} {
		if err := writeAtomically(filepath.Join(images, name), strings.NewReader(text+"\n")); err != nil {
			return err
		}
	}
	blobs := blobDir(layout.Path(images))
	for _, filled := range []string{blobs, filepath.Dir(blobs), images, dir} {
		if err := m.syncDir(filled); err != nil {
			return err
		}
	}
	if err := writeAtomically(filepath.Join(dir, recordFile), strings.NewReader(string(record)+"\n")); err != nil {
		return err
	}
	return m.syncDir(dir)
}

// Load reads what Save wrote, and checks every file against its digest.
func (m *Mirror) Load(dir string) (*Set, error) {
	set, err := readRecord(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s: give a directory that mirror --to-dir has finished writing", dir, recordFile)
	}
	if err != nil {
		return nil, err
	}
	m.progress.say("Checking %s", dir)
	if err := set.open(layout.Path(filepath.Join(dir, imagesDir))); err != nil {
		return nil, fmt.Errorf("%w; copy the directory again, or rerun mirror --to-dir, which repairs it", err)
	}
	return set, nil
}

func (s *Set) open(store layout.Path) error {
	damaged, err := damagedBlobs(store)
	if err != nil {
		return err
	}
	if len(damaged) > 0 {
		return fmt.Errorf("%s does not match its digest", damaged[0])
	}
	index, err := store.ImageIndex()
	if err != nil {
		return err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return fmt.Errorf("reading the index of %s: %w", store, err)
	}
	for i := range s.Images {
		image := &s.Images[i]
		at := slices.IndexFunc(manifest.Manifests, func(entry v1.Descriptor) bool { return entry.Digest == image.Digest })
		if at < 0 {
			return fmt.Errorf("%s lacks %s", store, image.Source)
		}
		if image.content, err = child(index, manifest.Manifests[at]); err != nil {
			return err
		}
		if err := checkBlobsExist(store, image.content); err != nil {
			return err
		}
	}
	return nil
}

func readRecord(dir string) (*Set, error) {
	record := filepath.Join(dir, recordFile)
	data, err := os.ReadFile(record)
	if err != nil {
		return nil, err
	}
	set := &Set{}
	err = json.Unmarshal(data, set)
	if set.Version > recordVersion {
		return nil, fmt.Errorf("%s has version %d, and this ccruntime reads up to %d: use the release that wrote it", record, set.Version, recordVersion)
	}
	if err == nil {
		err = set.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; copy it again, or delete it and rerun mirror --to-dir", record, err)
	}
	return set, nil
}

func (s *Set) validate() error {
	if s.Version < 1 || s.CcRuntime == nil || len(s.Images) == 0 {
		return errors.New("it lacks the version, the CcRuntime or the images")
	}
	for _, image := range s.Images {
		if imageFields(s.CcRuntime)[image.Field] == nil {
			return fmt.Errorf("%q is not an image field", image.Field)
		}
	}
	return nil
}
