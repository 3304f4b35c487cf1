package command

import (
	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
)

// AddRegistryFlags is for a command that reads images.
func AddRegistryFlags(cmd *cobra.Command, options *mirror.Options) {
	cmd.Flags().StringVar(&options.AuthFile, "authfile", "", "a pull secret or auth file to search first")
	cmd.Flags().BoolVar(&options.InsecureSource, "insecure-source", false, "allow plain HTTP and unverified certificates for the source registries")
}

// NewRegistry returns a reader of images that shows its progress on stderr.
func NewRegistry(cmd *cobra.Command, options mirror.Options) (*mirror.Mirror, error) {
	options.Progress = cmd.ErrOrStderr()
	return mirror.New(options)
}
