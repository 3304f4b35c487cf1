package trusteecmd

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/broker"
)

type initCommand struct {
	dir, url string
	setup    broker.Setup
}

func newInit() *cobra.Command {
	var c initCommand
	cmd := &cobra.Command{
		Use:   "init --output-dir DIR --url URL",
		Short: "Make the keys, and a key broker that refuses everything",
		Long: `Make the keys, and a Trustee key broker that refuses everything until the first push.
It starts nothing. Run the broker where the cluster's admin cannot reach its files:

  broker.yaml       manifests, for a cluster that you trust
  kbs.toml          for a plain host: run kbs --config-file kbs.toml in DIR
  attestation.yaml  the block to add to the CcRuntime's spec

Only you can read the files. Run again, it keeps every key that is there, and renews the TLS
certificate, which lasts a year. Delete a key first to have a new one made.`,
		Example: `  ccruntime trustee init --output-dir broker --url https://kbs.example.com:8080`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&c.dir, "output-dir", "", "the directory for the files")
	flags.StringVar(&c.url, "url", "", "where pods will reach the broker")
	flags.StringVarP(&c.setup.Namespace, "namespace", "n", "trustee", "the namespace in the manifests")
	flags.StringVar(&c.setup.Image, "image", broker.DefaultImage, "the broker's image in the manifests")
	flags.BoolVar(&c.setup.VerifiesGPUs, "nvidia-remote-verifier", false, "have NVIDIA's service, under its licence, check the evidence of GPUs")
	cobra.CheckErr(cmd.MarkFlagRequired("output-dir"))
	cobra.CheckErr(cmd.MarkFlagRequired("url"))
	return cmd
}

func (c *initCommand) run(cmd *cobra.Command) (err error) {
	if c.setup.URL, err = broker.ParseURL(c.url); err != nil {
		return command.UsageError(fmt.Errorf("--url: %w", err))
	}
	if err := command.CheckName("--namespace", c.setup.Namespace, validation.IsDNS1123Label); err != nil {
		return err
	}
	files, err := broker.Init(c.dir, c.setup)
	for _, file := range files {
		if file.IsKept {
			cmd.PrintErrln("Kept", file.Path)
		} else {
			cmd.PrintErrln("Wrote", file.Path)
		}
	}
	return err
}
