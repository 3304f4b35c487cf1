package mirror

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/guestmirrors"
)

// Target is a registry, with or without a path below which the copies go.
type Target struct{ prefix string }

// ParseTarget reads a target such as mirror.example.com:5000/kata.
func ParseTarget(text string) (Target, error) {
	prefix := strings.TrimSuffix(strings.TrimPrefix(text, "docker://"), "/")
	host, _, _ := strings.Cut(prefix, "/")
	_, err := name.NewRepository(prefix+"/image", name.StrictValidation)
	// A bare word would mean Docker Hub, which nobody who mirrors intends.
	isHostName := strings.ContainsAny(host, ".:") && !strings.HasPrefix(host, ".")
	if err != nil || !isHostName || strings.Contains(prefix, "//") {
		return Target{}, fmt.Errorf("%q is not a registry with an optional path and no tag, such as mirror.example.com:5000/kata", text)
	}
	return Target{prefix}, nil
}

func (t Target) repository(source name.Reference) string {
	return t.prefix + "/" + source.Context().RepositoryStr()
}

// withoutClusterFields drops the status and the metadata that a cluster added.
func withoutClusterFields(cr *v1beta1.CcRuntime) *v1beta1.CcRuntime {
	cr = cr.DeepCopy()
	delete(cr.Annotations, corev1.LastAppliedConfigAnnotation)
	return &v1beta1.CcRuntime{
		TypeMeta:   cr.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Name: cr.Name, Labels: cr.Labels, Annotations: cr.Annotations},
		Spec:       cr.Spec,
	}
}

// The names of the two manifests, when there is one CcRuntime.
const (
	CcRuntimeFile = "ccruntime.yaml"
	mirrorSetFile = "image-digest-mirror-set.yaml"
)

// File is one manifest.
type File struct {
	Name string
	Data []byte
}

// Files returns the manifests of all the sets, each mirror set before its CcRuntime.
// With several sets, each file's name ends in that of its CcRuntime.
func Files(sets []*Set, target Target, keepNames bool) ([]File, error) {
	var files []File
	for _, set := range sets {
		pinned, mirrorSet, err := set.Manifests(target, keepNames)
		if err != nil {
			return nil, err
		}
		for _, file := range []File{{mirrorSetFile, mirrorSet}, {CcRuntimeFile, pinned}} {
			if len(sets) > 1 {
				file.Name = strings.TrimSuffix(file.Name, ".yaml") + "-" + names.Owner(set.CcRuntime.Name) + ".yaml"
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// Manifests returns, as YAML, the CcRuntime pinned by digest, and the mirror set that sends
// pulls of the sources to the target. The CcRuntime names the copies, and so works
// without the mirror set. With keepNames it names the sources instead.
func (s *Set) Manifests(target Target, keepNames bool) (ccRuntime, mirrorSet []byte, err error) {
	pinned := s.CcRuntime.DeepCopy()
	fields := imageFields(pinned)
	mirrors := map[string]string{}
	for _, image := range s.Images {
		source, err := name.ParseReference(image.Source)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", image.Field, err)
		}
		original, repository := podmanName(source.Context().Name()), target.repository(source)
		mirrors[original] = repository
		if keepNames {
			repository = original
		}
		// A custom payload may not set spec.installerImage. That image is then copied only to run the operator.
		if image.Field != installerField || resolve.CustomField(pinned) == "" {
			*fields[image.Field] = v1beta1.ImageReference(repository + releaseTag(image.Source) + "@" + image.Digest.String())
		}
	}
	if err := s.limitToCopies(pinned); err != nil {
		return nil, nil, err
	}
	s.GuestGap(target, keepNames).Close(pinned)
	ccRuntime, err = yaml.Marshal(pinned)
	if err != nil {
		return nil, nil, err
	}
	mirrorSet, err = encodeMirrorSet("ccruntime-"+names.Owner(pinned.Name), mirrors)
	return ccRuntime, mirrorSet, err
}

// releaseTag is a reference's tag, with its colon, if that names a release of Kata. It stays beside
// the digest, because the release decides defaults, checks, and whether nodes need the hook's image.
func releaseTag(reference string) string {
	if kata.TaggedRelease(reference) == 0 {
		return ""
	}
	tagged, _, _ := strings.Cut(reference, "@")
	return tagged[strings.LastIndex(tagged, ":"):]
}

// limitToCopies makes sure that a pinned CcRuntime has its nodes pull no image but the set's.
// A stock hook that supplied nothing would start to, if the payload's new name is in the hook's registry. So it is taken out.
func (s *Set) limitToCopies(pinned *v1beta1.CcRuntime) error {
	for _, image := range s.lackedBy(pinned) {
		if image.Field.String() != preHookField || resolve.CustomField(pinned) != "" {
			return fmt.Errorf("%s: CcRuntime %s needs %s, which was not copied: run mirror again from the CcRuntime's file", image.Field, pinned.Name, image.Reference)
		}
		pinned.Spec.Config.PreInstall = v1beta1.Hook{}
	}
	return nil
}

// lackedBy lists the images that a CcRuntime needs and the set does not have.
func (s *Set) lackedBy(cr *v1beta1.CcRuntime) []resolve.Image {
	return slices.DeleteFunc(resolve.InstallImages(cr, string(cr.Spec.InstallerImage)), func(needed resolve.Image) bool {
		return slices.ContainsFunc(s.Images, func(image Image) bool { return image.Field == needed.Field.String() })
	})
}

// GuestGap is what the guests lack in order to pull a canary's image. With keepNames that image keeps its source's name, and a guest ignores the mirror set.
func (s *Set) GuestGap(target Target, keepNames bool) guestmirrors.Gap {
	var mirrors []v1beta1.ImageMirrors
	for _, image := range s.Images {
		source, err := name.ParseReference(image.Source)
		if err == nil && keepNames && (image.Field == installerField || image.Field == canaryField) {
			mirrors = append(mirrors, v1beta1.ImageMirrors{Source: podmanName(source.Context().Name()), Mirrors: []string{target.repository(source)}})
		}
	}
	return guestmirrors.Find(s.CcRuntime, mirrors)
}

func encodeMirrorSet(objectName string, mirrors map[string]string) ([]byte, error) {
	// The API's own type would add an empty status.
	var object struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta                 `json:"metadata"`
		Spec            configv1.ImageDigestMirrorSetSpec `json:"spec"`
	}
	object.APIVersion, object.Kind, object.Metadata.Name = configv1.GroupVersion.String(), "ImageDigestMirrorSet", objectName
	for _, source := range slices.Sorted(maps.Keys(mirrors)) {
		object.Spec.ImageDigestMirrors = append(object.Spec.ImageDigestMirrors, configv1.ImageDigestMirrors{
			Source: source, Mirrors: []configv1.ImageMirror{configv1.ImageMirror(mirrors[source])},
		})
	}
	return yaml.Marshal(object)
}
