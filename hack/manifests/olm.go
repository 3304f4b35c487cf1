package manifests

import (
	"fmt"
	"maps"
)

// The bundle's package and its one channel.
const (
	packageName = "ccruntime"
	channel     = "candidate"
)

// Where the generated files go.
const (
	BundleDir  = "bundle"
	CatalogDir = "bundle/catalog"
)

const sampleCatalogImage = defaultRepository + "-catalog:latest"

// Release names one build of the operator and the images that carry it.
type Release struct {
	// Version is semantic. If it is empty, the one in deploy/olm/base/csv.yaml applies.
	Version string
	// Arches are those that Image has.
	Arches                           []string
	Image, BundleImage, CatalogImage string
}

// Placeholder is the release that the committed files describe.
var Placeholder = Release{
	Arches:       []string{"amd64", "arm64", "ppc64le", "s390x"},
	Image:        DefaultImage,
	BundleImage:  defaultRepository + "-bundle:latest",
	CatalogImage: sampleCatalogImage,
}

// Generate returns deploy/install.yaml, the chart's generated files, and everything in bundle/.
func Generate(root string, release Release) (Files, error) {
	install, err := Install(root, release.Image)
	if err != nil {
		return nil, err
	}
	parts, err := split(root, release.Image)
	if err != nil {
		return nil, err
	}
	csv, err := newCSV(root, parts, release)
	if err != nil {
		return nil, fmt.Errorf("deploy/olm/base/csv.yaml: %w", err)
	}
	files, err := bundle(csv, parts)
	if err != nil {
		return nil, err
	}
	chart, err := Chart(root, release)
	if err != nil {
		return nil, err
	}
	maps.Copy(files, chart)
	files["deploy/install.yaml"] = install
	if files[CatalogDir+"/"+packageName+"/catalog.yaml"], err = catalog(csv, release); err != nil {
		return nil, err
	}
	if files[BundleDir+"/subscribe.yaml"], err = subscription(root, release.CatalogImage); err != nil {
		return nil, err
	}
	files[BundleDir+"/extension.yaml"], err = extension(root, parts, release.CatalogImage)
	return files, err
}
