// Package mirror copies the images of CcRuntimes to a registry, directly or through
// a directory, and writes the manifests that make a cluster use the copies.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror/network"
)

// Set is a CcRuntime and its images. Save also writes it to the directory, as JSON.
type Set struct {
	CcRuntime *v1beta1.CcRuntime `json:"ccRuntime,omitempty"`
	Images    []Image            `json:"images,omitempty"`
}

// Image is one image, with all its architectures.
type Image struct {
	// Field is the path of the CcRuntime's field that names the image.
	Field string `json:"field"`
	// Source is the reference as the user gave it.
	Source string  `json:"source"`
	Digest v1.Hash `json:"digest"`
	// Slim means that the payload was rebuilt, so Digest does not exist at Source.
	Slim bool `json:"slim,omitempty"`
	// Signatures is empty unless FindSignatures has found some.
	Signatures []Signature `json:"signatures,omitempty"`

	content artifact
}

// artifact is a v1.Image or a v1.ImageIndex.
type artifact interface {
	mutate.Appendable
	remote.Taggable
}

const (
	payloadField   = "spec.config.payloadImage"
	installerField = "spec.installerImage"
	runtimeField   = "spec.config.runtimeImage"
	kernelField    = "spec.config.guestKernelImage"
	initrdField    = "spec.config.guestInitrdImage"
	preHookField   = "spec.config.preInstall.image"
	postHookField  = "spec.config.postUninstall.image"
	canaryField    = "spec.rollout.canary.image"
)

func imageFields(cr *v1beta1.CcRuntime) map[string]*v1beta1.ImageReference {
	config := &cr.Spec.Config
	return map[string]*v1beta1.ImageReference{
		payloadField: &config.PayloadImage, installerField: &cr.Spec.InstallerImage,
		runtimeField: &config.RuntimeImage, kernelField: &config.GuestKernelImage, initrdField: &config.GuestInitrdImage,
		preHookField: &config.PreInstall.Image, postHookField: &config.PostUninstall.Image, canaryField: &cr.Spec.Rollout.Canary.Image,
	}
}

// Options say how to reach registries, and where to report.
type Options struct {
	// AuthFile is searched for credentials before the usual files.
	AuthFile string
	// InsecureSource and InsecureTarget allow plain HTTP and unverified certificates.
	InsecureSource, InsecureTarget bool
	Progress                       io.Writer

	// patience is shorter in tests.
	patience network.Patience
}

// Mirror moves sets of images.
type Mirror struct {
	source, target endpoint
	progress       *progress
	network        network.Network
	// syncDir is watched in tests.
	syncDir func(dir string) error
}

// New returns a Mirror. It fails if an auth file cannot be read.
func New(o Options) (*Mirror, error) {
	keys, err := loadKeychain(o.AuthFile)
	if err != nil {
		return nil, err
	}
	m := &Mirror{progress: &progress{out: o.Progress}, syncDir: syncDir}
	m.network = network.Network{Patience: cmp.Or(o.patience, network.DefaultPatience), Say: m.progress.say}
	m.source = m.newEndpoint(keys, o.InsecureSource, "--insecure-source")
	m.target = m.newEndpoint(keys, o.InsecureTarget, "--insecure")
	return m, nil
}

// Find looks up each image that a valid CcRuntime pulls, and records its digest.
// It downloads only manifests. spec.installerImage wins over installerImage.
func (m *Mirror) Find(ctx context.Context, cr *v1beta1.CcRuntime, installerImage string) (*Set, error) {
	images, err := pulledImages(cr, installerImage)
	if err != nil {
		return nil, err
	}
	var problems []error
	for i := range images {
		if err := m.network.Retry(ctx, func() error { return m.find(ctx, &images[i]) }); err != nil {
			problems = append(problems, fmt.Errorf("%s: %s: %w", images[i].Field, images[i].Source, m.source.explain(err)))
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return &Set{CcRuntime: withoutClusterFields(cr), Images: images}, nil
}

// pulledImages lists the images to copy.
func pulledImages(cr *v1beta1.CcRuntime, installerImage string) ([]Image, error) {
	installerImage = cmp.Or(string(cr.Spec.InstallerImage), installerImage)
	if installerImage == "" && resolve.CustomField(cr) == "" {
		return nil, errors.New(installerField + ": nodes need the installer too: set this field, or --installer-image, " +
			"to the ccruntime image in a registry (make image-push IMG=... puts it there)")
	}
	var images []Image
	for _, image := range resolve.InstallImages(cr, installerImage) {
		images = append(images, Image{Field: image.Field.String(), Source: image.Reference})
	}
	return images, nil
}

func (m *Mirror) find(ctx context.Context, image *Image) error {
	reference, err := name.ParseReference(image.Source, m.source.names...)
	if err != nil {
		return err
	}
	image.Digest, image.content, err = get(reference, m.source.options(ctx))
	return err
}

// get downloads a manifest. The layers are downloaded when they are read.
func get(reference name.Reference, options []remote.Option) (digest v1.Hash, content artifact, err error) {
	found, err := remote.Get(reference, options...)
	if err != nil {
		return v1.Hash{}, nil, err
	}
	if found.MediaType.IsIndex() {
		content, err = found.ImageIndex()
	} else {
		content, err = found.Image()
	}
	return found.Digest, content, err
}

// distinctImages lists the images of all the sets. An image that several fields name is listed once, with all its signatures.
func distinctImages(sets []*Set) []Image {
	var all []Image
	for _, set := range sets {
		for _, image := range set.Images {
			at := slices.IndexFunc(all, func(other Image) bool { return other.Source == image.Source && other.Digest == image.Digest })
			if at < 0 {
				all = append(all, image)
				continue
			}
			for _, signature := range image.Signatures {
				if !slices.ContainsFunc(all[at].Signatures, func(s Signature) bool { return s.Tag == signature.Tag && s.Digest == signature.Digest }) {
					all[at].Signatures = append(slices.Clip(all[at].Signatures), signature)
				}
			}
		}
	}
	return all
}

// Push copies the images and their signatures into a registry, each under its source's repository path.
func (m *Mirror) Push(ctx context.Context, target Target, sets ...*Set) error {
	pusher, err := remote.NewPusher(m.target.options(ctx)...)
	if err != nil {
		return err
	}
	for _, image := range distinctImages(sets) {
		if err := m.push(ctx, pusher, image, target); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) push(ctx context.Context, pusher *remote.Pusher, image Image, target Target) error {
	source, err := name.ParseReference(image.Source)
	if err != nil {
		return fmt.Errorf("%s: %w", image.Field, err)
	}
	repository, err := name.NewRepository(target.repository(source), m.target.names...)
	if err != nil {
		return fmt.Errorf("%s: %w", image.Field, err)
	}
	err = m.transfer(ctx, "Copying "+image.title()+" to "+repository.Name(), image.content, &m.progress.upload, func() error {
		for _, tag := range image.tags(source) {
			if err := pusher.Push(ctx, repository.Tag(tag), image.content); err != nil {
				return err
			}
		}
		for _, signature := range image.Signatures {
			if err := m.pushSignature(ctx, pusher, repository, signature); err != nil {
				return fmt.Errorf("signature %s: %w", cmp.Or(signature.Tag, signature.Digest.String()), err)
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("copying %s to %s: %w", image.Source, repository, m.target.explain(err))
	}
	return nil
}

// title names an image in the progress lines.
func (i Image) title() string {
	if len(i.Signatures) > 0 {
		return i.Source + " with its signatures"
	}
	return i.Source
}

// contents lists the image itself, and then its signatures.
func (i Image) contents() []artifact {
	all := []artifact{i.content}
	for _, signature := range i.Signatures {
		all = append(all, signature.content)
	}
	return all
}

// transfer shows the progress of an image's transfer, and runs it again after a failure that may pass.
func (m *Mirror) transfer(ctx context.Context, title string, content artifact, way *direction, run func() error) error {
	return m.network.Retry(ctx, func() error { return m.progress.track(title, content, way, run) })
}

// tags always includes a tag made from the digest. Registries delete untagged
// images, even if a cluster still pulls them by digest.
func (i Image) tags(source name.Reference) []string {
	if i.Slim {
		return []string{"slim-" + i.Digest.Hex[:12]}
	}
	tags := []string{"pinned-" + i.Digest.Hex[:12]}
	if tag, ok := source.(name.Tag); ok {
		tags = append(tags, tag.TagStr())
	}
	return tags
}
