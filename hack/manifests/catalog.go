package manifests

import (
	"bytes"
	"encoding/json"

	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// blob is one document of a file-based catalog: a package, a channel or a bundle.
type blob struct {
	Schema         string         `json:"schema"`
	Name           string         `json:"name"`
	Package        string         `json:"package,omitempty"`
	DefaultChannel string         `json:"defaultChannel,omitempty"`
	Icon           *icon          `json:"icon,omitempty"`
	Entries        []entry        `json:"entries,omitempty"`
	Image          string         `json:"image,omitempty"`
	Properties     []property     `json:"properties,omitempty"`
	RelatedImages  []relatedImage `json:"relatedImages,omitempty"`
}

type entry struct {
	Name      string `json:"name"`
	SkipRange string `json:"skipRange"`
}

type property struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

type csvMetadata struct {
	listing     `json:",inline"`
	Annotations map[string]string `json:"annotations"`
	Labels      map[string]string `json:"labels"`
	CRDs        json.RawMessage   `json:"crdDescriptions"`
}

func catalog(csv *clusterServiceVersion, release Release) ([]byte, error) {
	blobs := []blob{
		{Schema: "olm.package", Name: packageName, DefaultChannel: channel, Icon: &csv.Spec.Icon[0]},
		{
			Schema: "olm.channel", Name: channel, Package: packageName,
			Entries: []entry{{Name: csv.Metadata.Name, SkipRange: csv.Metadata.Annotations["olm.skipRange"]}},
		},
		{
			Schema: "olm.bundle", Name: csv.Metadata.Name, Package: packageName, Image: release.BundleImage,
			Properties: []property{
				{"olm.gvk", map[string]string{"group": v1beta1.GroupVersion.Group, "version": v1beta1.GroupVersion.Version, "kind": v1beta1.Kind}},
				{"olm.package", map[string]string{"packageName": packageName, "version": csv.Spec.Version}},
				{"olm.csv.metadata", csvMetadata{csv.Spec.listing, csv.Metadata.Annotations, csv.Metadata.Labels, csv.Spec.CRDs}},
			},
			// Mirroring tools copy what is listed here, so the bundle lists itself.
			RelatedImages: append([]relatedImage{{Name: "bundle", Image: release.BundleImage}}, csv.Spec.RelatedImages...),
		},
	}
	stream := bytes.NewBufferString(header)
	for i, b := range blobs {
		document, err := yaml.Marshal(b)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			stream.WriteString("---\n")
		}
		stream.Write(document)
	}
	return stream.Bytes(), nil
}
