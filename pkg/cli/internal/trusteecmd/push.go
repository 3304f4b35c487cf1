package trusteecmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/broker"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustee"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustfile"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
)

type pushCommand struct {
	files, dropped []string
	adminKey, url  string
	skipsSecrets   bool
	waivers        trustee.Waivers
	registry       mirror.Options
}

func newPush() *cobra.Command {
	var c pushCommand
	cmd := &cobra.Command{
		Use:   "push -f FILE|DIR...",
		Short: "Give a key broker the policy, the reference values and the secrets of trust files",
		Long: `Compute the reference values and the policy from trust files, and upload them to the key broker
that their CcRuntimes name. The policy goes first, and the secrets last. Each request has a token
that is signed here, and lasts five minutes.

A broker has one policy, so give every team's file. If one that was pushed before is missing, nothing is sent.`,
		Example: `  ccruntime trustee push -f trust.yaml

  # Through a forwarded port, with every team's file
  ccruntime trustee push -f teams --admin-key broker/admin.key --url https://localhost:8080`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&c.files, "filename", "f", nil, "a trust `file`, or a directory of them; may be repeated")
	flags.Var(command.FileFlag{Path: &c.adminKey}, "admin-key", "the admin's private key (default: the files' adminKey); - is stdin")
	flags.StringVar(&c.url, "url", "", "where this machine reaches the broker, if not where the guests do")
	flags.StringArrayVar(&c.dropped, "drop", nil, "the `name` of a trust file whose grants are to end; may be repeated")
	flags.BoolVar(&c.skipsSecrets, "no-secrets", false, "leave the stored secrets and files as they are")
	addWaiverFlags(cmd, &c.waivers)
	command.AddRegistryFlags(cmd, &c.registry)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	return cmd
}

func (c *pushCommand) run(cmd *cobra.Command) error {
	files, err := trustfile.Read(c.files)
	if err != nil {
		return err
	}
	if c.adminKey == "" {
		if c.adminKey, err = files.AdminKey(); err != nil || c.adminKey == "" {
			return cmp.Or(err, errors.New("the admin's key is needed: set adminKey in a trust file, or give --admin-key"))
		}
	}
	key, err := command.LoadText(cmd, c.adminKey, broker.ParseAdminKey)
	if err != nil {
		return err
	}
	trust, err := computeTrust(cmd, files, c.waivers, c.registry)
	if err != nil {
		return err
	}
	contents := trustfile.PublicContents(trust)
	if !c.skipsSecrets {
		if err := files.AddContents(contents, trust); err != nil {
			return err
		}
	}
	target, err := trust.Broker()
	if err != nil {
		return err
	}
	admin, err := broker.NewAdmin(target, c.url, key)
	if err != nil {
		return err
	}
	if err := c.checkNoneIsLost(cmd, admin, files); err != nil {
		return err
	}
	if err := admin.Push(cmd.Context(), trust, contents, func(what string) { cmd.PrintErrln("Stored", what) }); err != nil {
		return err
	}
	for _, resource := range trust.Granted() {
		if _, isStored := contents[resource]; !isStored && !c.skipsSecrets {
			command.Warn(cmd, string(resource)+" is granted, and no trust file has its content: unless it is stored already, add it to secrets or files")
		}
	}
	return nil
}

func (c *pushCommand) checkNoneIsLost(cmd *cobra.Command, admin *broker.Admin, files trustfile.Set) error {
	before, err := admin.LastPushed(cmd.Context())
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	accountedFor := slices.Concat(files.Names(), c.dropped)
	if lost := slices.DeleteFunc(before, func(name string) bool { return slices.Contains(accountedFor, name) }); len(lost) > 0 {
		return fmt.Errorf("nothing was sent, because the grants of %s would end: give every trust file, or pass --drop %s",
			strings.Join(lost, " and "), strings.Join(lost, " --drop "))
	}
	return nil
}
