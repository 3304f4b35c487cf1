package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/hack/manifests"
	"github.com/ccruntime/ccruntime/hack/oci"
)

const (
	catalogPath  = "/configs"
	catalogLabel = "operators.operatorframework.io.index.configs.v1"
	noBase       = "scratch"
)

type olmOptions struct {
	*options
	dir, base, bundleVersion string
}

func olmCommand(shared *options) *cobra.Command {
	o := olmOptions{options: shared}
	cmd := &cobra.Command{
		Use:   "olm BIN_DIR...",
		Short: "The operator, its bundle (REPOSITORY-bundle) and its catalog (REPOSITORY-catalog), each naming the last by digest",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(cmd *cobra.Command, dirs []string) error { return o.run(cmd.Context(), dirs) },
	}
	cmd.Flags().StringVar(&o.dir, "dir", "dist/olm", "where the manifests and the archives go")
	cmd.Flags().StringVar(&o.base, "catalog-base", noBase, "an image with /bin/opm to serve the catalog, or scratch for its files alone")
	cmd.Flags().StringVar(&o.bundleVersion, "bundle-version", "", "the bundle's version, if not that of deploy/olm/base/csv.yaml")
	return cmd
}

func (o olmOptions) run(ctx context.Context, dirs []string) error {
	tag, err := o.parseTag(o.tag)
	if err != nil {
		return err
	}
	sibling := func(suffix string) string { return tag.Context().Name() + suffix + ":" + tag.TagStr() }
	release := manifests.Release{Version: o.bundleVersion, CatalogImage: sibling("-catalog")}
	if release.Image, release.Arches, err = o.operator(ctx, dirs, filepath.Join(o.dir, "operator.tar")); err != nil {
		return err
	}
	bundle, err := o.bundle(release)
	if err != nil {
		return err
	}
	if release.BundleImage, err = o.deliver(ctx, sibling("-bundle"), filepath.Join(o.dir, "bundle.tar"), bundle); err != nil {
		return err
	}
	catalogs, err := o.catalogs(ctx, release)
	if err != nil {
		return err
	}
	catalog, err := o.deliver(ctx, release.CatalogImage, filepath.Join(o.dir, "catalog.tar"), catalogs...)
	if err != nil {
		return err
	}
	return manifests.Files{"images.txt": fmt.Appendf(nil, "%s\n%s\n%s\n", release.Image, release.BundleImage, catalog)}.Write(o.dir)
}

func (o olmOptions) generate(release manifests.Release) error {
	files, err := manifests.Generate(".", release)
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(o.dir, manifests.BundleDir, "manifests")), files.Write(o.dir))
}

func (o olmOptions) bundle(release manifests.Release) (v1.Image, error) {
	if err := o.generate(release); err != nil {
		return nil, err
	}
	var files []oci.File
	for _, part := range []string{"manifests", "metadata"} {
		found, err := oci.Tree(filepath.Join(o.dir, manifests.BundleDir, part), part)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	// A bundle is only ever unpacked, so one image serves every architecture.
	return oci.Build(release.Arches[0], v1.Config{Labels: manifests.BundleLabels}, files)
}

func (o olmOptions) catalogs(ctx context.Context, release manifests.Release) ([]v1.Image, error) {
	if err := o.generate(release); err != nil {
		return nil, err
	}
	files, err := oci.Tree(filepath.Join(o.dir, manifests.CatalogDir), catalogPath)
	if err != nil {
		return nil, err
	}
	var images []v1.Image
	for _, arch := range slices.Sorted(slices.Values(release.Arches)) {
		image, err := o.catalog(ctx, arch, files)
		if err != nil {
			return nil, fmt.Errorf("building the %s catalog on %s: %w", arch, o.base, err)
		}
		images = append(images, image)
	}
	return images, nil
}

func (o olmOptions) catalog(ctx context.Context, arch string, files []oci.File) (v1.Image, error) {
	labels := map[string]string{catalogLabel: catalogPath}
	if o.base == noBase {
		return oci.Build(arch, v1.Config{Labels: labels}, files)
	}
	ref, err := name.ParseReference(o.base, o.nameOptions()...)
	if err != nil {
		return nil, err
	}
	base, err := remote.Image(ref, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
	if err != nil {
		return nil, err
	}
	file, err := base.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := *file.Config.DeepCopy()
	config.Entrypoint, config.Cmd, config.Labels = []string{"/bin/opm"}, []string{"serve", catalogPath}, labels
	if base, err = mutate.Config(base, config); err != nil {
		return nil, err
	}
	return oci.Extend(base, files)
}
