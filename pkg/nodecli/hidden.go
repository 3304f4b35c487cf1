package nodecli

import (
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/installer"
	"github.com/ccruntime/ccruntime/pkg/internal/node/katalog"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/startup"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

func newFinishCommand() *cobra.Command {
	var options installer.Options
	cmd := &cobra.Command{
		Use: transaction.FinishCommand, Short: "Finish or roll back a pending change", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Log = cmd.ErrOrStderr()
			return failed(installer.Finish(cmd.Context(), options))
		},
	}
	cmd.Flags().StringVar(&options.Root, "root", "/", "the host's root `DIR`")
	return cmd
}

func newHostCommand(name, short string, run func(*cobra.Command, *host.Host) error) *cobra.Command {
	var root string
	cmd := &cobra.Command{
		Use: name, Short: short, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := host.New(root, nil)
			if err == nil {
				err = run(cmd, h)
			}
			return failed(err)
		},
	}
	cmd.Flags().StringVar(&root, "root", "/", "the host's root `DIR`")
	return cmd
}

func newBeforeStartCommand() *cobra.Command {
	return newHostCommand(startup.BeforeCommand, "Put the handlers back before containerd starts", func(cmd *cobra.Command, h *host.Host) error {
		return startup.Before(cmd.Context(), h, cmd.ErrOrStderr())
	})
}

func newAfterStartCommand() *cobra.Command {
	return newHostCommand(startup.AfterCommand, "Note that containerd has started", func(_ *cobra.Command, h *host.Host) error { return startup.After(h) })
}

func newLogsCommand() *cobra.Command {
	return newHostCommand("logs", "Print the last warnings and errors of Kata and its hypervisors", func(cmd *cobra.Command, h *host.Host) error {
		text, err := katalog.Recent(cmd.Context(), h)
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), text)
		}
		return err
	})
}

func newCopyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "copy DEST", Short: "Copy this program, for images that have no cp", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			target := args[0]
			if info, err := os.Stat(target); err == nil && info.IsDir() {
				target = filepath.Join(target, filepath.Base(hostpath.ImageInstaller))
			}
			return failed(payload.CopyFile(self(), target))
		},
	}
}

func newExportCommand() *cobra.Command {
	var from string
	kinds := []string{string(payload.Runtime), string(payload.Kernel), string(payload.Initrd), string(payload.Nydus)}
	cmd := &cobra.Command{
		Use: "export runtime|kernel|initrd|nydus DIR", Short: "Copy an override image's files to DIR/<kind>", Hidden: true, ValidArgs: kinds,
		Args: cobra.MatchAll(cobra.ExactArgs(2), func(cmd *cobra.Command, args []string) error { return cobra.OnlyValidArgs(cmd, args[:1]) }),
		RunE: func(_ *cobra.Command, args []string) error {
			return failed(payload.Export(payload.Kind(args[0]), from, args[1]))
		},
	}
	cmd.Flags().StringVar(&from, "from", "/", "the image's root `DIR`")
	return cmd
}

func newIdleCommand() *cobra.Command {
	return &cobra.Command{
		Use: "idle", Short: "Wait to be stopped", Hidden: true, Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	}
}
