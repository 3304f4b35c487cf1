package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Signature is a manifest that is attached to an image: a cosign signature or attestation,
// or an OCI referrer of any type. It is copied, and never verified.
type Signature struct {
	// Tag is cosign's tag, such as sha256-HEX.sig. An OCI referrer has none.
	Tag    string  `json:"tag,omitempty"`
	Digest v1.Hash `json:"digest"`

	content artifact
}

// The endings of cosign's tags.
const (
	signatureSuffix   = ".sig"
	attestationSuffix = ".att"
)

func (s *Set) hasSignatures() bool {
	return slices.ContainsFunc(s.Images, func(image Image) bool { return len(image.Signatures) > 0 })
}

// FindSignatures adds to each image of a set the signatures that its source has, and says what it found.
func (m *Mirror) FindSignatures(ctx context.Context, set *Set) error {
	for i := range set.Images {
		image := &set.Images[i]
		if image.Slim {
			m.warnOfSlimSignatures(image)
			continue
		}
		err := m.network.Retry(ctx, func() (err error) {
			image.Signatures, err = m.signaturesOf(ctx, image)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: looking for the signatures of %s: %w", image.Field, image.Source, m.source.explain(err))
		}
		m.reportSignatures(image, "warning: %s has no signatures, so its copy is unsigned")
	}
	return nil
}

// ReportSignatures says which images of a loaded set came with signatures.
func (m *Mirror) ReportSignatures(set *Set) {
	for i := range set.Images {
		m.reportSignatures(&set.Images[i], "warning: the directory has no signatures for %s: it is unsigned or slim, or was saved without --signatures")
	}
}

func (m *Mirror) warnOfSlimSignatures(image *Image) {
	m.progress.say("warning: --slim gives %s a new digest, which its signatures do not cover, so they are not copied: "+
		"sign the copy yourself, or leave out --slim", image.Source)
}

func (m *Mirror) reportSignatures(image *Image, ifUnsigned string) {
	var signed, attested, referrers int
	for _, signature := range image.Signatures {
		switch {
		case strings.HasSuffix(signature.Tag, signatureSuffix):
			signed++
		case signature.Tag != "":
			attested++
		default:
			referrers++
		}
	}
	if len(image.Signatures) > 0 {
		m.progress.say("%s has %s, %s and %s", image.Source,
			phrase.Count(signed, "signature tag"), phrase.Count(attested, "attestation tag"), phrase.Count(referrers, "OCI referrer"))
	}
	if signed+referrers == 0 {
		m.progress.say(ifUnsigned, image.Source)
	}
}

// signaturesOf looks at the image, at each of its architectures, and at each referrer, which may be signed in turn.
func (m *Mirror) signaturesOf(ctx context.Context, image *Image) ([]Signature, error) {
	source, err := name.ParseReference(image.Source, m.source.names...)
	if err != nil {
		return nil, err
	}
	subjects, err := manifestDigests(image.content)
	if err != nil {
		return nil, err
	}
	puller, err := remote.NewPuller(m.source.options(ctx)...)
	if err != nil {
		return nil, err
	}
	options := append(m.source.options(ctx), remote.Reuse(puller))
	var all []Signature
	for i := 0; i < len(subjects); i++ {
		tagged, err := cosignTags(source.Context(), subjects[i], options)
		if err != nil {
			return nil, err
		}
		referring, err := referrers(source.Context(), subjects[i], options)
		if err != nil {
			return nil, err
		}
		all = append(all, tagged...)
		for _, referrer := range referring {
			if !slices.Contains(subjects, referrer.Digest) {
				subjects, all = append(subjects, referrer.Digest), append(all, referrer)
			}
		}
	}
	return all, nil
}

// manifestDigests lists the digest of an image, or those of an index and all that it holds.
func manifestDigests(content artifact) ([]v1.Hash, error) {
	top, err := content.Digest()
	if err != nil {
		return nil, err
	}
	digests := []v1.Hash{top}
	err = eachImage(content, func(image v1.Image, _ *v1.Platform) error {
		digest, err := image.Digest()
		if !slices.Contains(digests, digest) {
			digests = append(digests, digest)
		}
		return err
	})
	return digests, err
}

func cosignTags(repository name.Repository, subject v1.Hash, options []remote.Option) ([]Signature, error) {
	var found []Signature
	for _, suffix := range []string{signatureSuffix, attestationSuffix} {
		tag := subject.Algorithm + "-" + subject.Hex + suffix
		digest, content, err := get(repository.Tag(tag), options)
		if isNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, Signature{Tag: tag, Digest: digest, content: content})
	}
	return found, nil
}

// referrers asks the registry's referrers API, or reads the fallback tag of a registry that has none.
func referrers(repository name.Repository, subject v1.Hash, options []remote.Option) ([]Signature, error) {
	index, err := remote.Referrers(repository.Digest(subject.String()), options...)
	if err != nil {
		return nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var found []Signature
	for _, entry := range list.Manifests {
		_, content, err := get(repository.Digest(entry.Digest.String()), options)
		// A fallback tag goes on listing a referrer that was deleted.
		if isNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, Signature{Digest: entry.Digest, content: content})
	}
	// Registries list them in any order.
	slices.SortFunc(found, func(a, b Signature) int { return strings.Compare(a.Digest.Hex, b.Digest.Hex) })
	return found, nil
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && refusal.StatusCode == http.StatusNotFound
}

func (m *Mirror) pushSignature(ctx context.Context, pusher *remote.Pusher, repository name.Repository, signature Signature) error {
	if signature.Tag == "" {
		reference := repository.Digest(signature.Digest.String())
		if err := pusher.Push(ctx, reference, signature.content); err != nil {
			return err
		}
		// Push skips a manifest that is there, even if an interrupted run never listed it in the fallback tag. Put lists it.
		return pusher.Put(ctx, reference, signature.content)
	}
	tag := repository.Tag(signature.Tag)
	foreign, err := m.hasOtherSignatures(ctx, tag, signature.content)
	if err != nil {
		return err
	}
	if foreign {
		m.progress.say("warning: %s holds signatures that the source lacks, so it was left as it is: "+
			"to replace it, delete that tag and run the command again", tag)
		return nil
	}
	return pusher.Push(ctx, tag, signature.content)
}

// hasOtherSignatures reports whether pushing to a cosign tag would lose a signature, such as the site's own.
// Cosign keeps all the signatures of an image under one tag, as one layer each.
func (m *Mirror) hasOtherSignatures(ctx context.Context, tag name.Tag, ours artifact) (bool, error) {
	_, theirs, err := get(tag, m.target.options(ctx))
	if isNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	present, presentErr := layersOf(theirs)
	copied, copiedErr := layersOf(ours)
	return slices.ContainsFunc(present, func(layer v1.Descriptor) bool {
		// Two keys sign the same payload, so their layers differ only in the annotations.
		return !slices.ContainsFunc(copied, func(c v1.Descriptor) bool {
			return c.Digest == layer.Digest && maps.Equal(c.Annotations, layer.Annotations)
		})
	}), errors.Join(presentErr, copiedErr)
}
