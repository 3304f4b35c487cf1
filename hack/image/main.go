// Command image builds the project's images with no container engine, and
// saves or pushes them. It prints each image's name by digest.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/hack/manifests"
	"github.com/ccruntime/ccruntime/hack/oci"
)

// options are the flags that both commands take.
type options struct {
	tag, out, version, licence string
	push, insecure, openShift  bool
}

func main() {
	var o options
	root := &cobra.Command{Use: "image", Short: "Build images, and save or push them", SilenceUsage: true}
	flags := root.PersistentFlags()
	flags.StringVar(&o.tag, "tag", manifests.DefaultImage, "the name of the operator's image")
	flags.StringVar(&o.version, "version", "dev", "the release, for the image's label")
	flags.StringVar(&o.licence, "licence", "", "a licence file to include")
	flags.BoolVar(&o.push, "push", false, "push to the registry that --tag names")
	flags.BoolVar(&o.insecure, "insecure", false, "allow plain HTTP")
	flags.BoolVar(&o.openShift, "openshift", false, "push to the internal registry of the cluster that oc is logged in to")
	root.AddCommand(operatorCommand(&o), olmCommand(&o))
	if root.Execute() != nil {
		os.Exit(1)
	}
}

func operatorCommand(o *options) *cobra.Command {
	var install, chart string
	cmd := &cobra.Command{
		Use:   "operator BIN_DIR...",
		Short: "The manager and the node installer; one directory of programs for each architecture",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if o.out == "" && !o.push {
				return errors.New("give --out FILE or --push")
			}
			pinned, _, err := o.operator(cmd.Context(), dirs, o.out)
			if err != nil {
				return err
			}
			if !o.push {
				pinned = o.tag // An engine that loads the archive may not keep the digest.
			}
			if chart != "" {
				err = o.packChart(chart, pinned)
			}
			if err != nil || install == "" {
				return err
			}
			stream, err := manifests.Install(".", pinned)
			if err != nil {
				return err
			}
			return manifests.Files{install: stream}.Write("")
		},
	}
	cmd.Flags().StringVar(&o.out, "out", "", "write an OCI archive to this file")
	cmd.Flags().StringVar(&install, "install-yaml", "", "write the manifests that install this image to this file")
	cmd.Flags().StringVar(&chart, "chart", "", "write the Helm chart that installs this image to this file")
	return cmd
}

// operator delivers the operator's image, and returns its name by digest and its architectures.
func (o *options) operator(ctx context.Context, dirs []string, file string) (pinned string, arches []string, err error) {
	var extra []oci.File
	if o.licence != "" {
		extra = append(extra, oci.File{Source: o.licence, Path: "/licenses/LICENSE"})
	}
	var images []v1.Image
	for _, dir := range dirs {
		image, err := oci.Operator(dir, o.version, extra...)
		if err != nil {
			return "", nil, err
		}
		config, err := image.ConfigFile()
		if err != nil {
			return "", nil, err
		}
		images, arches = append(images, image), append(arches, config.Architecture)
	}
	pinned, err = o.deliver(ctx, o.tag, file, images...)
	return pinned, arches, err
}

// nameOptions are strict, so that a short name never means a default registry.
func (o *options) nameOptions() []name.Option {
	if o.insecure {
		return []name.Option{name.StrictValidation, name.Insecure}
	}
	return []name.Option{name.StrictValidation}
}

func (o *options) parseTag(text string) (name.Tag, error) {
	tag, err := name.NewTag(text, o.nameOptions()...)
	if err != nil {
		return tag, fmt.Errorf("%q must have the form REGISTRY/REPOSITORY:TAG: %w", text, err)
	}
	return tag, nil
}

// deliver saves and pushes one image, or an index of several, and returns its name by digest.
func (o *options) deliver(ctx context.Context, text, file string, images ...v1.Image) (string, error) {
	tag, err := o.parseTag(text)
	if err != nil {
		return "", err
	}
	var artifact oci.Artifact = images[0]
	if len(images) > 1 {
		if artifact, err = oci.Index(images); err != nil {
			return "", err
		}
	}
	if file != "" {
		if err := oci.Save(artifact, text, file); err != nil {
			return "", err
		}
	}
	digest, err := artifact.Digest()
	if err != nil {
		return "", err
	}
	switch {
	case o.push && o.openShift:
		err = pushToOpenShift(ctx, artifact, tag)
	case o.push:
		err = push(ctx, artifact, tag, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if err != nil {
		return "", err
	}
	pinned := tag.Context().Digest(digest.String()).String()
	_, err = fmt.Println(pinned)
	return pinned, err
}

// push gives the image a second tag, which no later image can take away. Quay stops serving a digest once
// no tag reaches it, and MachineConfigs name an old installer for as long as nothing else changes.
func push(ctx context.Context, artifact oci.Artifact, tag name.Tag, options ...remote.Option) error {
	digest, err := artifact.Digest()
	if err != nil {
		return err
	}
	for _, as := range []name.Tag{tag.Tag("build-" + digest.Hex), tag} {
		if err := remote.Push(as, artifact, append(options, remote.WithContext(ctx))...); err != nil {
			return fmt.Errorf("pushing %s: %w", as, err)
		}
	}
	return nil
}
