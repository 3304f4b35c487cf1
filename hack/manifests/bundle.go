package manifests

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// example is what the console's form starts from.
const example = "deploy/samples/openshift.yaml"

var semantic = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9a-z.-]+)?$`)

// IsSemantic reports whether OLM and Helm can order a version, which may start with v.
func IsSemantic(version string) bool { return semantic.MatchString(strings.TrimPrefix(version, "v")) }

// BundleLabels describe the bundle, in its metadata and on its image.
var BundleLabels = map[string]string{
	"operators.operatorframework.io.bundle.mediatype.v1":       "registry+v1",
	"operators.operatorframework.io.bundle.manifests.v1":       "manifests/",
	"operators.operatorframework.io.bundle.metadata.v1":        "metadata/",
	"operators.operatorframework.io.bundle.package.v1":         packageName,
	"operators.operatorframework.io.bundle.channels.v1":        channel,
	"operators.operatorframework.io.bundle.channel.default.v1": channel,
	"com.redhat.openshift.versions":                            "v4.12",
}

// clusterServiceVersion has the fields that we use. It is read strictly, so a
// new field in the base needs a line here.
type clusterServiceVersion struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		listing `json:",inline"`
		Version string          `json:"version"`
		Icon    []icon          `json:"icon"`
		CRDs    json.RawMessage `json:"customresourcedefinitions"`
		Install struct {
			Strategy string   `json:"strategy"`
			Spec     strategy `json:"spec"`
		} `json:"install"`
		RelatedImages []relatedImage `json:"relatedImages"`
	} `json:"spec"`
}

// listing is what the catalog repeats, so that a console can show the operator.
type listing struct {
	DisplayName    string          `json:"displayName"`
	Description    string          `json:"description"`
	Keywords       []string        `json:"keywords"`
	Maturity       string          `json:"maturity"`
	MinKubeVersion string          `json:"minKubeVersion"`
	Provider       json.RawMessage `json:"provider"`
	InstallModes   json.RawMessage `json:"installModes"`
}

type icon struct {
	Data      string `json:"base64data"`
	MediaType string `json:"mediatype"`
}

type relatedImage struct {
	Name  string `json:"name"`
	Image string `json:"image"`
}

func newCSV(root string, p *parts, release Release) (*clusterServiceVersion, error) {
	base, baseErr := os.ReadFile(filepath.Join(root, "deploy/olm/base/csv.yaml"))
	picture, pictureErr := os.ReadFile(filepath.Join(root, "deploy/olm/base/icon.svg"))
	examples, examplesErr := examplesJSON(root)
	namespace, namespaceErr := json.Marshal(metav1.PartialObjectMetadata{TypeMeta: p.namespace.TypeMeta, ObjectMeta: p.namespace.ObjectMeta})
	csv := &clusterServiceVersion{}
	if err := errors.Join(baseErr, pictureErr, examplesErr, namespaceErr, yaml.UnmarshalStrict(base, csv)); err != nil {
		return nil, err
	}
	if release.Version != "" {
		csv.Spec.Version = strings.TrimPrefix(release.Version, "v")
	}
	if !semantic.MatchString(csv.Spec.Version) {
		return nil, fmt.Errorf("OLM needs a version such as 1.2.3, not %q", csv.Spec.Version)
	}
	csv.Metadata.Name = packageName + ".v" + csv.Spec.Version
	maps.Copy(csv.Metadata.Annotations, map[string]string{
		"alm-examples":   examples,
		"containerImage": release.Image,
		// A catalog holds one release, which replaces any earlier one.
		"olm.skipRange": "<" + csv.Spec.Version,
		"operatorframework.io/suggested-namespace":          p.namespace.Name,
		"operatorframework.io/suggested-namespace-template": string(namespace),
	})
	for _, arch := range release.Arches {
		csv.Metadata.Labels["operatorframework.io/arch."+arch] = "supported"
	}
	csv.Spec.Icon = []icon{{Data: base64.StdEncoding.EncodeToString(picture), MediaType: "image/svg+xml"}}
	csv.Spec.Install.Strategy, csv.Spec.Install.Spec = "deployment", p.strategy
	csv.Spec.RelatedImages = []relatedImage{{Name: "installer", Image: release.Image}}
	return csv, nil
}

func examplesJSON(root string) (string, error) {
	sample, err := os.ReadFile(filepath.Join(root, example))
	if err != nil {
		return "", err
	}
	compact, err := yaml.YAMLToJSONStrict(sample)
	if err != nil {
		return "", fmt.Errorf("%s: %w", example, err)
	}
	var list bytes.Buffer
	err = json.Indent(&list, []byte("["+string(compact)+"]"), "", "  ")
	return list.String(), err
}

func bundle(csv *clusterServiceVersion, p *parts) (Files, error) {
	objects := map[string]any{
		"manifests/" + packageName + ".clusterserviceversion.yaml": csv,
		"metadata/annotations.yaml":                                map[string]map[string]string{"annotations": BundleLabels},
	}
	for _, object := range p.others {
		// OLM supplies the namespace.
		if err := object.SetNamespace(""); err != nil {
			return nil, err
		}
		objects["manifests/"+object.GetName()+"."+strings.ToLower(object.GetKind())+".yaml"] = object
	}
	files := Files{}
	for name, object := range objects {
		content, err := yaml.Marshal(object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[path.Join(BundleDir, name)] = append([]byte(header), content...)
	}
	return files, nil
}
