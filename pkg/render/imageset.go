package render

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// imageSetConfiguration is the part of oc-mirror's configuration that lists single images.
// oc-mirror keeps its own types in an internal package.
type imageSetConfiguration struct {
	metav1.TypeMeta `json:",inline"`
	Mirror          struct {
		AdditionalImages []additionalImage `json:"additionalImages"`
	} `json:"mirror"`
}

type additionalImage struct {
	Name string `json:"name"`
}

// imageSetFile lacks FilePrefix, because it is not a manifest for a cluster.
const imageSetFile = "imageset-config.yaml"

func (j *job) imageSet() ([]File, error) {
	installer := cmp.Or(string(j.cr.Spec.InstallerImage), j.options.InstallerImage)
	if !j.resolved.Custom {
		installer = cmp.Or(installer, names.DefaultImage)
	}
	var references []string
	for _, image := range resolve.InstallImages(j.cr, installer) {
		references = append(references, image.Reference)
	}
	slices.Sort(references)

	config := imageSetConfiguration{TypeMeta: metav1.TypeMeta{APIVersion: "mirror.openshift.io/v2alpha1", Kind: "ImageSetConfiguration"}}
	for _, reference := range slices.Compact(references) {
		config.Mirror.AdditionalImages = append(config.Mirror.AdditionalImages, additionalImage{reference})
	}
	data, err := yaml.Marshal(config)
	if err != nil {
		return nil, fmt.Errorf("writing the ImageSetConfiguration: %w", err)
	}
	return []File{{imageSetFile, data}}, nil
}
