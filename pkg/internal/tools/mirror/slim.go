package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/payloadarchive"
)

// slimmer rebuilds the images of one payload.
type slimmer struct {
	// interrupted returns an error once the user has asked to stop.
	interrupted func() error
	progress    *progress
	spec        nodespec.Spec
	workDir     string
	// foundClasses holds the classes that the payload has for at least one architecture.
	foundClasses map[string]bool
}

// Slim replaces the set's payload with one that has only what its classes need,
// for the given Go architectures or, with none, for all. The new layers live in
// workDir, so keep that directory until the set is saved or pushed.
func (m *Mirror) Slim(ctx context.Context, set *Set, architectures []string, workDir string) error {
	if field := resolve.CustomField(set.CcRuntime); field != "" {
		return fmt.Errorf("%s makes this a custom payload, and --slim cannot tell which of its files are needed: leave out --slim", field)
	}
	at := slices.IndexFunc(set.Images, func(image Image) bool { return image.Field == payloadField })
	if at < 0 {
		return errors.New("spec.config.installType: osnative pulls no payload: leave out --slim")
	}
	payload := &set.Images[at]
	resolved, _ := resolve.Resolve(set.CcRuntime)
	s := slimmer{interrupted: ctx.Err, progress: m.progress, spec: resolved.Spec, workDir: workDir, foundClasses: map[string]bool{}}
	var content artifact
	err := m.network.Retry(ctx, func() (err error) {
		content, err = s.rebuild(payload.content, architectures)
		return err
	})
	if err == nil {
		err = s.checkClassesFound()
	}
	if err != nil {
		return fmt.Errorf("%s: slimming %s: %w", payloadField, payload.Source, m.source.explain(err))
	}
	if len(payload.Signatures) > 0 {
		m.warnOfSlimSignatures(payload)
	}
	payload.content, payload.Slim, payload.Signatures = content, true, nil
	payload.Digest, err = content.Digest()
	return err
}

func (s slimmer) checkClassesFound() error {
	if len(s.foundClasses) == 0 {
		return errors.New("it has none of the classes: check their names, and the payload's version and architectures")
	}
	for _, class := range s.spec.Classes {
		if !s.foundClasses[class.Name] {
			s.progress.say("warning: the payload has no %s: nodes will report that class as NotInPayload", class.Name)
		}
	}
	return nil
}

func (s slimmer) rebuild(content artifact, architectures []string) (artifact, error) {
	var slim []mutate.IndexAddendum
	var offered []string
	err := eachImage(content, func(image v1.Image, platform *v1.Platform) error {
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		// This also skips build attestations (platform unknown/unknown), which describe the full image.
		platform = cmp.Or(platform, config.Platform())
		if platform == nil || platform.OS != "linux" {
			return nil
		}
		offered = append(offered, platform.Architecture)
		if len(architectures) > 0 && !slices.Contains(architectures, platform.Architecture) {
			return nil
		}
		rebuilt, err := s.rebuildImage(image, config, platform.Architecture)
		slim = append(slim, mutate.IndexAddendum{Add: rebuilt, Descriptor: v1.Descriptor{Platform: platform}})
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, wanted := range architectures {
		if !slices.Contains(offered, wanted) {
			return nil, fmt.Errorf("it has no architecture %q: choose --arch from %s", wanted, strings.Join(offered, ", "))
		}
	}
	if _, isIndex := content.(v1.ImageIndex); !isIndex && len(slim) == 1 {
		return slim[0].Add.(v1.Image), nil
	}
	return mutate.AppendManifests(empty.Index, slim...), nil
}

func (s slimmer) rebuildImage(image v1.Image, config *v1.ConfigFile, arch string) (v1.Image, error) {
	store, err := os.MkdirTemp(s.workDir, "files-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(store)
	slim, err := payloadarchive.Read(s.stream(image, arch), store, s.spec, arch)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", arch, err)
	}
	for _, class := range slim.Classes {
		s.foundClasses[class] = true
	}
	s.progress.say("Packing the %s payload for %s", arch, cmp.Or(strings.Join(slim.Classes, ", "), "no class"))
	var layers []mutate.Addendum
	for _, layer := range slim.Layers {
		packed, err := s.pack(layer)
		if err != nil {
			return nil, err
		}
		layers = append(layers, mutate.Addendum{Layer: packed, History: v1.History{CreatedBy: layer.Name}})
	}
	// Nodes only copy files out of the payload, so the base image and its command are dropped.
	base, err := mutate.ConfigFile(mutate.MediaType(empty.Image, types.OCIManifestSchema1), &v1.ConfigFile{
		OS: "linux", Architecture: arch, Variant: config.Variant, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Labels: config.Config.Labels},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(mutate.ConfigMediaType(base, types.OCIConfigJSON), layers...)
}

// stream shows the progress of each reading of an image.
func (s slimmer) stream(image v1.Image, arch string) payloadarchive.Stream {
	title := "Reading the " + arch + " payload"
	return func(read func(io.Reader) error) error {
		err := s.progress.track(title, image, &s.progress.download, func() error {
			flat := mutate.Extract(image)
			defer flat.Close()
			return read(flat)
		})
		title = "Reading it again, for the files that it has turned out to need"
		return err
	}
}

func (s slimmer) pack(layer payloadarchive.Layer) (v1.Layer, error) {
	out, err := os.CreateTemp(s.workDir, "layer-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(layer.MoveTo(stoppableWriter{out, s.interrupted}), out.Close()); err != nil {
		return nil, err
	}
	return tarball.LayerFromFile(out.Name(), tarball.WithMediaType(types.OCILayer))
}

// stoppableWriter fails once the user interrupts, because compression can take minutes.
type stoppableWriter struct {
	out         io.Writer
	interrupted func() error
}

func (w stoppableWriter) Write(p []byte) (int, error) {
	if err := w.interrupted(); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}
