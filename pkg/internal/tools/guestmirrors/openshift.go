package guestmirrors

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// OfOpenShift are those of OpenShift's mirror sets, in the form of spec.attestation.images.mirrors.
func OfOpenShift(byDigest []configv1.ImageDigestMirrorSet, byTag []configv1.ImageTagMirrorSet) (all []v1beta1.ImageMirrors) {
	add := func(source string, mirrors []configv1.ImageMirror) {
		entry := v1beta1.ImageMirrors{Source: source}
		for _, mirror := range mirrors {
			entry.Mirrors = append(entry.Mirrors, string(mirror))
		}
		all = append(all, entry)
	}
	for _, set := range byDigest {
		for _, entry := range set.Spec.ImageDigestMirrors {
			add(entry.Source, entry.Mirrors)
		}
	}
	for _, set := range byTag {
		for _, entry := range set.Spec.ImageTagMirrors {
			add(entry.Source, entry.Mirrors)
		}
	}
	return all
}
