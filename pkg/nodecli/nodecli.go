// Package nodecli is the command tree of ccruntime-node.
package nodecli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/model/version"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/installer"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// failure marks an error from running a command. Any other error means wrong usage.
type failure struct{ error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// Run runs a command line, and returns its exit code: 0 for success, 1 for a
// refusal or failure, 2 for wrong usage.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "ccruntime-node",
		Short: "Install Kata Containers on this node",
		Long: "ccruntime-node brings a node to a node spec, as printed by `ccruntime render -o nodespec`.\n" +
			"Each command prints one JSON result, and exits 1 unless that is OK.",
		Version: version.String(), SilenceErrors: true, SilenceUsage: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE:              func(*cobra.Command, []string) error { return errors.New("name a command") },
	}
	root.AddCommand(
		newActionCommand(result.Preflight, "Check that a spec can be installed; change nothing"),
		newActionCommand(result.Stage, "Put a spec behind the CLASS-next handlers; change nothing that a class uses"),
		newActionCommand(result.Apply, "Install, upgrade, roll back or repair Kata"),
		newActionCommand(result.Verify, "Ask the runtime which installed classes it offers"),
		newActionCommand(result.Remove, "Give the host back as it was"),
		newFinishCommand(), newBeforeStartCommand(), newAfterStartCommand(), newCopyCommand(), newExportCommand(), newIdleCommand(),
		newProbeCommand(), newLogsCommand(),
	)
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	fmt.Fprintln(stderr, "error:", phrase.Escaped(err.Error()))
	if errors.As(err, new(failure)) {
		return 1
	}
	fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	return 2
}

func newActionCommand(action result.Action, short string) *cobra.Command {
	var options installer.Options
	var file resultFile
	cmd := &cobra.Command{Use: string(action), Short: short, Args: cobra.NoArgs}
	flags := cmd.Flags()
	flags.StringVar(&options.Root, "root", "/", "the host's root `DIR`; a plain directory will do")
	flags.StringVar(&options.Runtime, "runtime", "", "the `RUNTIME`, such as containerd://1.7.27, instead of detecting it")
	flags.BoolVar(&options.NoRestart, "no-restart", false, "deal with files only, as at boot or in an image build; missing hardware only warns")
	flags.BoolVar(&options.DryRun, "dry-run", false, "list what would change, and change nothing")
	flags.StringVar(&file.name, "result-file", "", "also write the result to `FILE`")
	flags.IntVar(&file.size, "result-size", result.MaxSize, "shorten the result in that file to `BYTES`")
	if action != result.Verify {
		flags.StringVar(&options.Retry, "retry", "", "try a change that was rolled back again, if `TOKEN` differs from last time")
		flags.DurationVar(&options.RestartTimeout, "restart-timeout", transaction.DefaultRestartTimeout,
			"roll back if the runtime is not back within this `TIME`")
	}
	needsSpec := action != result.Verify && action != result.Remove
	if needsSpec {
		flags.StringVar(&options.Spec, "spec", "", "the node spec `FILE` (required)")
		flags.StringVar(&options.Payload, "payload", "", "the `DIR` with the payload image's root filesystem (not needed if the node has the spec's files)")
		flags.StringVar(&options.Overrides, "overrides", "", "the `DIR` with the override images' root filesystems, in runtime, kernel, initrd and nydus")
		flags.BoolVar(&options.Adopt, "adopt", false, "take over the files of kata-deploy or the archived operator")
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if needsSpec && options.Spec == "" {
			return errors.New("--spec is required")
		}
		if options.Root == "" {
			return errors.New("--root must not be empty")
		}
		if action != result.Verify && (options.RestartTimeout <= 0 || options.RestartTimeout > transaction.MaxRestartTimeout) {
			return fmt.Errorf("--restart-timeout must be above 0 and at most %s", transaction.MaxRestartTimeout)
		}
		if _, _, err := distro.ParseRuntime(options.Runtime); err != nil && options.Runtime != "" {
			return err
		}
		options.Self, options.Log = self(), cmd.ErrOrStderr()
		return failed(report(cmd, installer.Run(cmd.Context(), action, options), file))
	}
	return cmd
}

// resultFile is where a pod's termination message goes.
type resultFile struct {
	name string
	size int
}

func report(cmd *cobra.Command, outcome result.Result, file resultFile) error {
	var errs []error
	if file.name != "" {
		// In place, as the kubelet mounts the termination log as a single file.
		errs = append(errs, os.WriteFile(file.name, outcome.EncodeShort(file.size), 0o644))
	}
	_, err := cmd.OutOrStdout().Write(outcome.Encode())
	errs = append(errs, err)
	for _, warning := range outcome.Warnings {
		cmd.PrintErrln("warning:", phrase.Escaped(warning))
	}
	if !outcome.OK {
		return errors.Join(append(errs, errors.New(outcome.Message))...)
	}
	for _, class := range outcome.Classes {
		if !class.Ready {
			cmd.PrintErrf("warning: %s is unavailable: %s\n", class.Name, phrase.Escaped(class.Message))
		}
	}
	return errors.Join(errs...)
}

// self is this program's file. A chroot may have no /proc to ask.
func self() string {
	if name, err := os.Executable(); err == nil {
		return name
	}
	return os.Args[0]
}
