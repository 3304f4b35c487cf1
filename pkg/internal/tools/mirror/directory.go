package mirror

import (
	"context"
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

// A directory holds its record as recordFile, and the images as one OCI layout in imagesDir.
const (
	recordFile = "ccruntime-mirror.json"
	imagesDir  = "ccruntime-images"
)

// Save adds sets to a directory. A set replaces an earlier one of the same CcRuntime, and
// the others stay. Layers that are already there and intact are not downloaded again.
func (m *Mirror) Save(ctx context.Context, dir string, sets ...*Set) error {
	earlier, err := readRecord(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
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
	for _, image := range distinctImages(sets) {
		err := m.transfer(ctx, "Saving "+image.title(), image.content, &m.progress.download, func() error { return saveBlobs(store, image) })
		if err != nil {
			return fmt.Errorf("saving %s: %w", image.Source, m.source.explain(err))
		}
	}
	// This comes after the downloads, which may have repaired a blob that an earlier set shares.
	kept, err := m.keptSets(store, earlier, sets)
	if err != nil {
		return err
	}
	// The newest sets are pushed last, so a tag that has moved ends at its newest digest.
	all := slices.Concat(kept, sets)
	if err := m.writeContents(dir, all); err != nil {
		return err
	}
	return dropUnused(store, all)
}

// keptSets opens the earlier sets that no new one replaces, and says what becomes of each.
func (m *Mirror) keptSets(store layout.Path, earlier, sets []*Set) (kept []*Set, err error) {
	for _, old := range earlier {
		name := old.CcRuntime.Name
		if at := slices.IndexFunc(sets, func(s *Set) bool { return s.CcRuntime.Name == name }); at >= 0 {
			m.progress.say("Replacing the directory's earlier copy of CcRuntime %s", name)
			if old.hasSignatures() && !sets[at].hasSignatures() {
				m.progress.say("warning: that copy of CcRuntime %s had signatures, and the new one has none: "+
					"to copy them, run the command again with --signatures", name)
			}
			continue
		}
		if err := old.open(store); err != nil {
			return nil, fmt.Errorf("the directory also holds CcRuntime %s, which is damaged: %w; "+
				"add its file with -f to repair it, or use a new directory", name, err)
		}
		m.progress.say("Keeping CcRuntime %s, which the directory already holds", name)
		kept = append(kept, old)
	}
	return kept, nil
}

// layoutIndex lists every image and signature. An image is named after its field and, among several sets, its CcRuntime.
func layoutIndex(sets []*Set) v1.ImageIndex {
	var entries []mutate.IndexAddendum
	for _, set := range sets {
		for _, image := range set.Images {
			name := image.Field
			if len(sets) > 1 {
				name = set.CcRuntime.Name + "/" + name
			}
			annotations := map[string]string{"org.opencontainers.image.ref.name": name}
			entries = append(entries, mutate.IndexAddendum{Add: image.content, Descriptor: v1.Descriptor{Annotations: annotations}})
			for _, signature := range image.Signatures {
				entries = append(entries, mutate.IndexAddendum{Add: signature.content})
			}
		}
	}
	return mutate.AppendManifests(empty.Index, entries...)
}

// writeContents writes the record last, because it marks the directory as complete.
func (m *Mirror) writeContents(dir string, sets []*Set) error {
	contents, indexErr := layoutIndex(sets).RawManifest()
	record, recordErr := encodeRecord(sets)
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
func (m *Mirror) Load(dir string) ([]*Set, error) {
	sets, err := readRecord(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s: give a directory that mirror --to-dir has finished writing", dir, recordFile)
	}
	if err != nil {
		return nil, err
	}
	m.progress.say("Checking %s", dir)
	if err := openAll(layout.Path(filepath.Join(dir, imagesDir)), sets); err != nil {
		return nil, fmt.Errorf("%w; copy the directory again, or rerun mirror --to-dir, which repairs it", err)
	}
	for _, set := range sets {
		for _, image := range set.lackedBy(set.CcRuntime) {
			m.progress.say("warning: %s: CcRuntime %s uses %s, which an older ccruntime did not save: to have it, run mirror --to-dir again",
				image.Field, set.CcRuntime.Name, image.Reference)
		}
	}
	return sets, nil
}

func openAll(store layout.Path, sets []*Set) error {
	damaged, err := damagedBlobs(store)
	if err != nil {
		return err
	}
	if len(damaged) > 0 {
		return fmt.Errorf("%s does not match its digest", damaged[0])
	}
	for _, set := range sets {
		if err := set.open(store); err != nil {
			return err
		}
	}
	return nil
}

// open finds the content of each image and signature in the store, and checks that no blob is missing.
func (s *Set) open(store layout.Path) error {
	index, err := store.ImageIndex()
	if err != nil {
		return err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return fmt.Errorf("reading the index of %s: %w", store, err)
	}
	find := func(digest v1.Hash, title string) (artifact, error) {
		at := slices.IndexFunc(manifest.Manifests, func(entry v1.Descriptor) bool { return entry.Digest == digest })
		if at < 0 {
			return nil, fmt.Errorf("%s lacks %s", store, title)
		}
		return child(index, manifest.Manifests[at])
	}
	for i := range s.Images {
		image := &s.Images[i]
		image.content, err = find(image.Digest, image.Source)
		if err != nil {
			return err
		}
		for j := range image.Signatures {
			signature := &image.Signatures[j]
			signature.content, err = find(signature.Digest, "a signature of "+image.Source)
			if err != nil {
				return err
			}
		}
	}
	return checkBlobsExist(store, s.Images)
}
