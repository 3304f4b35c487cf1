// Package protectcmd is `ccruntime protect`.
package protectcmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/protect"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/seal"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/initdatafile"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
)

type protectCommand struct {
	file, runtime, keyFile string
	options                protect.Options
	registry               mirror.Options
}

// New returns the command.
func New() *cobra.Command {
	var p protectCommand
	cmd := &cobra.Command{
		Use:   "protect -f FILE --runtime FILE",
		Short: "Pin a workload's images, give it a policy of its own, and seal its Secrets",
		Long: `Print a manifest in which each workload of a confidential class has its own initdata. Its policy lets
the host start only these images, by digest, with these arguments, variables, mounts and probes.
Each value of the workload's Secrets becomes a signed pointer to the key broker. The rest of the file
stays as it is, and the same input gives the same output.

It asks the registries for the images' configurations, and needs no cluster.
What it cannot pin it refuses, with the field and the fix.`,
		Example: `  ccruntime protect -f app.yaml --runtime ccruntime.yaml --key broker/seal.key > app.protected.yaml`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return p.run(cmd) },
	}
	command.AddFileFlag(cmd, &p.file, "the workloads, with their Secrets and the ConfigMaps of their variables; - is stdin")
	flags := cmd.Flags()
	flags.Var(command.FileFlag{Path: &p.runtime}, "runtime", "the CcRuntime that has their classes")
	flags.Var(command.FileFlag{Path: &p.keyFile}, "key", "the private P-256 key that signs the pointers; not needed if every Secret is sealed already")
	flags.StringVar(&p.options.Repository, "repository", "", "the first part of each secret's path in the key broker (default: the Secret's namespace, or default)")
	flags.BoolVar(&p.options.LogsArePublic, "public-logs", false, "let the cluster read the containers' output and termination messages")
	flags.StringVar(&p.options.Architecture, "arch", "amd64", "the architecture of the nodes")
	command.AddRegistryFlags(cmd, &p.registry)
	cobra.CheckErr(cmd.MarkFlagRequired("runtime"))
	return cmd
}

func (p *protectCommand) run(cmd *cobra.Command) error {
	if err := p.loadOptions(cmd); err != nil {
		return err
	}
	manifest, err := command.ReadManifest(cmd, p.file)
	if err != nil {
		return err
	}
	result, err := protect.Manifest(cmd.Context(), manifest, p.options)
	if err != nil {
		return fmt.Errorf("%s: %w", command.InputName(p.file), err)
	}
	if _, err := cmd.OutOrStdout().Write(result.Manifest); err != nil {
		return err
	}
	command.Warn(cmd, result.Warnings...)
	cmd.PrintErrln(phrase.Escaped(strings.Join(result.Notes, "\n")))
	return nil
}

func (p *protectCommand) loadOptions(cmd *cobra.Command) error {
	source, err := command.LoadInitData(cmd, p.runtime, initdatafile.ReadCcRuntime)
	if err != nil {
		return err
	}
	if p.options.Runtime = *source.Runtime; source.Runtime.Custom {
		return errors.New(command.InputName(p.runtime) + ": the guests of a custom payload are not known: use a kata-deploy image")
	}
	if p.keyFile != "" {
		key, err := command.LoadText(cmd, p.keyFile, seal.ParseKey)
		if err != nil {
			return err
		}
		p.options.Key = &key
	}
	p.options.Registry, err = command.NewRegistry(cmd, p.registry)
	return err
}
