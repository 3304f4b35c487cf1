// Package supportbundle makes a support bundle. It never reads a Secret or a rendered
// MachineConfig, which holds the cluster's pull secret, and redacts the rest.
package supportbundle

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// Bundle is what was gathered. It is redacted as it is written, when all the
// secrets that its objects hold are known.
type Bundle struct {
	// Gaps say what could not be gathered, and why.
	Gaps    []string
	objects map[string][]any
	texts   map[string]string
}

// New returns an empty bundle.
func New() *Bundle { return &Bundle{objects: map[string][]any{}, texts: map[string]string{}} }

// AddText adds a file, or notes why it could not be had.
func (b *Bundle) AddText(name, text string, err error) {
	if err != nil {
		b.gap(name, err)
		return
	}
	b.texts[name] = text
}

func (b *Bundle) gap(name string, err error) { b.Gaps = append(b.Gaps, name+": "+err.Error()) }

func (b *Bundle) addObject(name string, object any) {
	var decoded any
	data, err := json.Marshal(object)
	if err == nil {
		err = json.Unmarshal(data, &decoded)
	}
	if err != nil {
		b.gap(name, err)
		return
	}
	b.objects[name] = append(b.objects[name], decoded)
}

// Write writes the bundle as a gzipped tar whose files are below dir.
func (b *Bundle) Write(w io.Writer, dir string, now time.Time) error {
	files, err := b.redacted()
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: path.Join(dir, name), Mode: 0o600, Size: int64(len(files[name])), ModTime: now}); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, files[name]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (b *Bundle) redacted() (map[string]string, error) {
	var r redactor
	for _, objects := range b.objects {
		r.learn(objects)
	}
	files := map[string]string{}
	for name, objects := range b.objects {
		documents := make([]string, len(objects))
		for i, object := range objects {
			document, err := yaml.Marshal(r.object(object))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			documents[i] = string(document)
		}
		files[name] = strings.Join(documents, "---\n")
	}
	for name, text := range b.texts {
		files[name] = r.text(text)
	}
	if len(b.Gaps) > 0 {
		files["missing.txt"] = r.text(strings.Join(b.Gaps, "\n") + "\n")
	}
	return files, nil
}
