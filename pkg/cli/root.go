// Package cli is the command tree of the ccruntime program.
package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/protectcmd"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/approvecmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/checkcmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/initdatacmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/managercmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/measurecmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/mirrorcmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/plancmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/rendercmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/reportcmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/sealcmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/statuscmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/trusteecmd"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/versioncmd"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// Run runs the program and returns its exit code. args starts with the program's path.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	name, args := invocation(args[0], args[1:])
	root := newRootCommand(name)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd(args...)
	refuseUnknownHelp(root)
	started := false
	noteStart(root, &started)

	cmd, err := root, refuseKeys(args)
	if err == nil {
		cmd, err = root.ExecuteContextC(ctx)
	}
	if err == nil {
		return 0
	}
	printError(root, err, args)
	if started && !command.IsUsageError(err) {
		return exitFailure
	}
	root.PrintErrf("See '%s --help'.\n", cmd.CommandPath())
	return exitUsage
}

// invocation returns the name that the user typed, and the arguments. kubectl and
// oc run a plugin as kubectl-NAME, and complete it through kubectl_complete-NAME.
func invocation(program string, args []string) (string, []string) {
	base := strings.TrimSuffix(filepath.Base(program), ".exe")
	for _, host := range []string{"kubectl", "oc"} {
		switch base {
		case host + "-ccruntime":
			return host + " ccruntime", args
		case host + "_complete-ccruntime":
			return host + " ccruntime", append([]string{cobra.ShellCompRequestCmd}, args...)
		}
	}
	return "ccruntime", args
}

func newRootCommand(name string) *cobra.Command {
	root := &cobra.Command{
		Use:   "ccruntime",
		Short: "Install Kata Containers and Confidential Containers on OpenShift and Kubernetes",
		Long: `Install Kata Containers and Confidential Containers on OpenShift and Kubernetes.

Results go to stdout and messages to stderr. The exit code is 0 for success,
1 for a refusal or a failure, and 2 for wrong usage.`,
		Example: `  # Turn a CcRuntime into a MachineConfig and RuntimeClasses, with no cluster
  ccruntime render -f ccruntime.yaml

  # See which nodes a change would reboot, then follow it
  ccruntime plan -f ccruntime.yaml
  ccruntime status --watch`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: name},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		approvecmd.New(),
		checkcmd.New(),
		initdatacmd.New(),
		managercmd.New(),
		measurecmd.New(),
		mirrorcmd.New(),
		plancmd.New(),
		protectcmd.New(),
		rendercmd.New(),
		reportcmd.New(),
		sealcmd.New(),
		statuscmd.New(),
		trusteecmd.New(),
		versioncmd.New(),
	)
	nameInExamples(root, name)
	return root
}

func nameInExamples(cmd *cobra.Command, name string) {
	cmd.Example = strings.ReplaceAll(cmd.Example, "  ccruntime ", "  "+name+" ")
	for _, child := range cmd.Commands() {
		nameInExamples(child, name)
	}
}

// refuseUnknownHelp makes an error of what Cobra would print by itself, with the argument in it, and call a success.
func refuseUnknownHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
}

// noteStart records when a command's own code begins: any earlier error is
// Cobra's, about flags or arguments.
func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() && !cmd.Runnable() {
		// Left alone, Cobra answers "completion tcsh" with help and success.
		cmd.RunE = func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("%s needs a subcommand", cmd.Name())
		}
	}
	for _, child := range cmd.Commands() {
		noteStart(child, started)
	}
}
