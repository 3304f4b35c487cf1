package mirror

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

var someDigest = v1.Hash{Algorithm: "sha256", Hex: strings.Repeat("a", 64)}

// withHook is a set that may need the stock hook's image for nydus. It has the images that Find would give it.
func withHook(payloadImage, hookImage string) *Set {
	set := &Set{CcRuntime: &v1beta1.CcRuntime{}}
	set.CcRuntime.Name = "kata"
	set.CcRuntime.Spec.Config = v1beta1.InstallConfig{
		PayloadImage: v1beta1.ImageReference(payloadImage), PreInstall: v1beta1.Hook{Image: v1beta1.ImageReference(hookImage)},
		RuntimeClasses: []v1beta1.RuntimeClass{{Name: "kata-qemu-tdx"}},
	}
	for _, image := range must(pulledImages(set.CcRuntime, "quay.io/team/ccruntime:1")) {
		image.Digest = someDigest
		set.Images = append(set.Images, image)
	}
	return set
}

func pin(t *testing.T, set *Set, target string, keepNames bool) *v1beta1.CcRuntime {
	t.Helper()
	text, _, err := set.Manifests(must(ParseTarget(target)), keepNames)
	check(t, err)
	pinned := &v1beta1.CcRuntime{}
	check(t, yaml.UnmarshalStrict(text, pinned))
	return pinned
}

func wantOnlyTheCopies(t *testing.T, set *Set, pinned *v1beta1.CcRuntime) {
	t.Helper()
	var copied, needed []string
	for _, image := range set.Images {
		copied = append(copied, image.Field)
	}
	for _, image := range resolve.InstallImages(pinned, string(pinned.Spec.InstallerImage)) {
		needed = append(needed, image.Field.String())
		if !strings.HasSuffix(image.Reference, someDigest.String()) {
			t.Errorf("%s is not pinned", image.Reference)
		}
	}
	if !slices.Equal(copied, needed) {
		t.Errorf("copied %q, but nodes need %q", copied, needed)
	}
}

func TestAPinnedCcRuntimeNeedsExactlyTheImagesThatWereCopied(t *testing.T) {
	digest := "@" + someDigest.String()
	for _, repository := range []string{"quay.io/kata/kata-deploy", "r.example:5000/kata-deploy", "kata/kata-deploy", "quay.io/kata/other"} {
		for _, version := range []string{":4.1.0", ":3.17.0", ":4.1.0" + digest, ":3.17.0" + digest, ":9.9.9", ":latest", digest, ""} {
			for _, hook := range []string{"quay.io/coco/reqs-payload:1", "docker.io/coco/reqs-payload:1"} {
				for _, target := range []string{"mirror.example.com", "quay.io/site"} {
					for _, keepNames := range []bool{true, false} {
						t.Run(fmt.Sprint(repository, version, " ", hook, " to ", target, " ", keepNames), func(t *testing.T) {
							set := withHook(repository+version, hook)
							pinned := pin(t, set, target, keepNames)
							wantOnlyTheCopies(t, set, pinned)
							before, _ := resolve.Resolve(set.CcRuntime)
							after, _ := resolve.Resolve(pinned)
							if was, is := before.Spec.KataRelease(), after.Spec.KataRelease(); was != is {
								t.Errorf("the release was %s, and %s has %s", was, pinned.Spec.Config.PayloadImage, is)
							}
						})
					}
				}
			}
		}
	}
}

func TestADirectoryThatLacksAnImageNeverGivesACcRuntimeThatNeedsIt(t *testing.T) {
	s, dir := newSite(t, smallImage("payload"), "kata-qemu-tdx"), t.TempDir()
	saved := s.set(t)
	saved.CcRuntime.Spec.Config.PreInstall.Image = s.at("reqs-payload:1")
	check(t, s.Save(t.Context(), dir, saved))
	set := must(s.Load(dir))[0]
	s.wantOutput(t, "warning: "+preHookField)
	if hook := pin(t, set, "mirror.example.com", true).Spec.Config.PreInstall.Image; hook != "" {
		t.Errorf("nodes would pull %s", hook)
	}

	set.CcRuntime.Spec.Rollout.Canary.Image = s.at("canary:1")
	_, _, err := set.Manifests(must(ParseTarget("mirror.example.com")), true)
	wantError(t, err, canaryField, "was not copied")
}
