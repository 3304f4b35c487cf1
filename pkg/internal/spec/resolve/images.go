package resolve

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// The grammar that podman, CRI-O and containerd share, less IPv6 hosts. Registry
// client libraries accept more than they do.
const (
	hostPart = `[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?`
	namePart = `[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*`
)

var imageReference = regexp.MustCompile(`^(` + hostPart + `(\.` + hostPart + `)*(:[0-9]+)?/)?` +
	namePart + `(/` + namePart + `)*(:\w[\w.-]*)?(@sha256:[a-f0-9]{64})?$`)

// CheckImage returns an error unless a container runtime would accept the reference.
func CheckImage(reference string) error {
	if strings.Contains(reference, "://") {
		return errors.New("an image reference has no scheme: remove everything up to ://")
	}
	if !imageReference.MatchString(reference) {
		return fmt.Errorf("%q is not an image reference: write registry/name:tag or registry/name@sha256:<64 hex digits>, with the name in lower case", reference)
	}
	return nil
}

// Image is an image that nodes pull, and the field that names it.
type Image struct {
	Field     *field.Path
	Reference string
}

// NodeImages lists the images that a native CcRuntime has its nodes pull.
func NodeImages(spec *v1beta1.CcRuntimeSpec) []Image {
	var images []Image
	add := func(path *field.Path, reference v1beta1.ImageReference) {
		if reference != "" {
			images = append(images, Image{path, string(reference)})
		}
	}
	if spec.Config.InstallType != v1beta1.InstallOSNative {
		add(configPath.Child("payloadImage"), spec.Config.PayloadImage)
	}
	add(configPath.Child("runtimeImage"), spec.Config.RuntimeImage)
	add(configPath.Child("guestKernelImage"), spec.Config.GuestKernelImage)
	add(configPath.Child("guestInitrdImage"), spec.Config.GuestInitrdImage)
	add(specPath.Child("installerImage"), spec.InstallerImage)
	return images
}

func checkImages(f *Findings, spec *v1beta1.CcRuntimeSpec) {
	if spec.Config.PayloadImage == "" {
		f.refuse(configPath.Child("payloadImage"), "must name an image, such as quay.io/kata-containers/kata-deploy:4.1.0")
	}
	images := NodeImages(spec)
	if canary := spec.Rollout.Canary.Image; canary != "" {
		images = append(images, Image{rolloutPath.Child("canary", "image"), string(canary)})
	}
	for _, hook := range hooks(&spec.Config) {
		if hook.Image != "" {
			images = append(images, Image{hook.path.Child("image"), string(hook.Image)})
		}
	}
	for _, image := range images {
		if err := CheckImage(image.Reference); err != nil {
			f.refuse(image.Field, "%v", err)
		}
	}
}

// TagWarnings names the images that are given by tag. That matters to a
// MachineConfig, whose nodes each pull for themselves; a DaemonSet pins the tag.
func TagWarnings(images []Image) []Finding {
	var f Findings
	for _, image := range images {
		if !strings.Contains(image.Reference, "@") {
			f.warn(image.Field, "%s is a tag, so nodes may get different files and digest mirrors do not apply: give a digest (`ccruntime mirror` pins one)", image.Reference)
		}
	}
	return f.Warnings
}
