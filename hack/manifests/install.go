// Package manifests derives install.yaml, the Helm chart, the OLM bundle and its
// catalog from deploy/, so that they cannot drift apart.
package manifests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// DefaultImage is the image that deploy/ names, and that `make image` builds.
const DefaultImage = defaultRepository + ":latest"

const (
	defaultRepository = "localhost/ccruntime"
	header            = "# Generated from deploy/ by hack/generate. Do not edit.\n"
)

// Files are generated files, by their path from the repository's root.
type Files map[string][]byte

// Write puts the files below a directory.
func (f Files) Write(dir string) error {
	for name, content := range f {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// Install returns the whole operator as one YAML stream that names the given image.
func Install(root, image string) ([]byte, error) {
	objects, err := build(root, image)
	if err != nil {
		return nil, err
	}
	stream, err := objects.AsYaml()
	return append([]byte(header), stream...), err
}

// build sets the image as a user would: in a kustomization above deploy/.
func build(root, image string) (resmap.ResMap, error) {
	return buildOverlay(root, types.Kustomization{Resources: []string{"deploy"}, Images: []types.Image{override(image)}})
}

func buildOverlay(root string, overlay types.Kustomization) (resmap.ResMap, error) {
	overlay.FixKustomization()
	content, err := yaml.Marshal(overlay)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "overlay-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(filepath.Join(root, "deploy"))); err != nil {
		return nil, fmt.Errorf("reading deploy/ in %s: %w", root, err)
	}
	if err := (Files{"kustomization.yaml": content}).Write(dir); err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy // The namespace and the CRD come first.
	return krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
}

func override(image string) types.Image {
	set := types.Image{Name: defaultRepository}
	set.NewName, set.Digest, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(set.NewName, ":"); colon > strings.LastIndex(set.NewName, "/") {
		set.NewName, set.NewTag = set.NewName[:colon], set.NewName[colon+1:]
	}
	return set
}
