package main

import (
	"bytes"
	"errors"
	"os"
	"path"
	"path/filepath"

	"github.com/ccruntime/ccruntime/hack/manifests"
	"github.com/ccruntime/ccruntime/hack/oci"
)

// packChart writes the Helm chart that installs an image, as `helm package` would.
func (o *options) packChart(file, image string) error {
	release := manifests.Placeholder
	release.Image = image
	if manifests.IsSemantic(o.version) {
		release.Version = o.version
	}
	generated, err := manifests.Chart(".", release)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "chart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	chart := filepath.Join(dir, manifests.ChartDir)
	if err := errors.Join(os.CopyFS(chart, os.DirFS(manifests.ChartDir)), generated.Write(dir)); err != nil {
		return err
	}
	files, err := oci.Tree(chart, path.Base(manifests.ChartDir))
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := oci.WriteTarGz(&archive, files); err != nil {
		return err
	}
	return manifests.Files{file: archive.Bytes()}.Write("")
}
