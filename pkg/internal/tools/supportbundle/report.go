// Package supportbundle makes a support bundle. It never reads a Secret or a rendered
// MachineConfig, which holds the cluster's pull secret. Of the rest, it writes only the
// text that allowed.go lists.
package supportbundle

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// Bundle is what was gathered. It is redacted as it is written, when all the
// secrets that its objects hold are known.
type Bundle struct {
	// Gaps say what could not be gathered, and why.
	Gaps      []string
	objects   map[string][]runtime.Object
	workloads workloads
	texts     map[string]string
	// kataLogs may quote the users' pods.
	kataLogs map[string]string
}

// New returns an empty bundle.
func New() *Bundle {
	return &Bundle{objects: map[string][]runtime.Object{}, texts: map[string]string{}, kataLogs: map[string]string{}}
}

// AddText adds a file, or notes why it could not be had.
func (b *Bundle) AddText(name, text string, err error) {
	if err != nil {
		b.gap(name, err)
		return
	}
	b.texts[name] = text
}

func (b *Bundle) gap(name string, err error) { b.Gaps = append(b.Gaps, name+": "+err.Error()) }

func (b *Bundle) addObject(name string, object runtime.Object) {
	b.objects[name] = append(b.objects[name], object)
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
	r, files := newRedactor(), map[string]string{}
	if err := r.addFiles(files, b.objects); err != nil {
		return nil, err
	}
	for name, text := range b.texts {
		files[name] = r.prose(text)
	}
	if len(b.Gaps) > 0 {
		files["missing.txt"] = r.prose(strings.Join(b.Gaps, "\n") + "\n")
	}
	// The users' pods come last, so that their settings are not struck from the operator's logs.
	if err := r.addFiles(files, b.workloads.reduced(r)); err != nil {
		return nil, err
	}
	for name, text := range b.kataLogs {
		files[name] = r.prose(text)
	}
	return files, nil
}

// addFiles cleans copies of the objects twice. The first round only learns what the second strikes from their messages.
func (r *redactor) addFiles(files map[string]string, objects map[string][]runtime.Object) error {
	for _, list := range objects {
		for _, object := range list {
			r.clean(object.DeepCopyObject())
		}
	}
	r.strikeLearned()
	for name, list := range objects {
		documents := make([]string, len(list))
		for i, object := range list {
			object = object.DeepCopyObject()
			r.clean(object)
			document, err := yaml.Marshal(object)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			documents[i] = string(document)
		}
		files[name] = strings.Join(documents, "---\n")
	}
	return nil
}
