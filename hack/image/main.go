// Command image builds the project's images with no container engine, and
// saves or pushes them. It prints the image's name by digest.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/hack/oci"
)

func main() {
	var to destination
	root := &cobra.Command{Use: "image", Short: "Build an image, and save or push it", SilenceUsage: true}
	flags := root.PersistentFlags()
	flags.StringVar(&to.tag, "tag", "localhost/ccruntime:latest", "the image's name")
	flags.StringVar(&to.file, "out", "", "write an OCI archive to this file")
	flags.BoolVar(&to.push, "push", false, "push to the registry that --tag names")
	flags.BoolVar(&to.insecure, "insecure", false, "allow plain HTTP")
	root.AddCommand(operatorCommand(&to))
	if root.Execute() != nil {
		os.Exit(1)
	}
}

func operatorCommand(to *destination) *cobra.Command {
	var version, licence string
	cmd := &cobra.Command{
		Use:   "operator BIN_DIR...",
		Short: "The manager and the node installer; one directory for each architecture",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			var extra []oci.File
			if licence != "" {
				extra = append(extra, oci.File{Source: licence, Path: "/licenses/LICENSE"})
			}
			var images []v1.Image
			for _, dir := range dirs {
				image, err := oci.Operator(dir, version, extra...)
				if err != nil {
					return err
				}
				images = append(images, image)
			}
			return to.deliver(cmd, images...)
		},
	}
	cmd.Flags().StringVar(&version, "version", "dev", "the release, for the image's label")
	cmd.Flags().StringVar(&licence, "licence", "", "a licence file to include")
	return cmd
}

type destination struct {
	tag, file      string
	push, insecure bool
}

func (d *destination) nameOptions() []name.Option {
	if d.insecure {
		return []name.Option{name.Insecure}
	}
	return nil
}

// deliver saves or pushes one image, or an index of several.
func (d *destination) deliver(cmd *cobra.Command, images ...v1.Image) error {
	if d.file == "" && !d.push {
		return errors.New("give --out FILE or --push")
	}
	// Strictly, so that a short name is never sent to a default registry.
	tag, err := name.NewTag(d.tag, append(d.nameOptions(), name.StrictValidation)...)
	if err != nil {
		return fmt.Errorf("%q must have the form REGISTRY/REPOSITORY:TAG: %w", d.tag, err)
	}
	var artifact oci.Artifact = images[0]
	if len(images) > 1 {
		if artifact, err = oci.Index(images); err != nil {
			return err
		}
	}
	if d.file != "" {
		if err := oci.Save(artifact, d.tag, d.file); err != nil {
			return err
		}
	}
	if d.push {
		if _, err := oci.Push(cmd.Context(), artifact, tag); err != nil {
			return err
		}
	}
	digest, err := artifact.Digest()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), tag.Context().Digest(digest.String()))
	return err
}
