// Package cli is the command tree of the ccruntime program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

var subcommands []func() *cobra.Command

// register adds a subcommand. Its result lets a file call it from a declaration.
func register(newCommand func() *cobra.Command) struct{} { //nolint:unparam // the result only makes the call a declaration
	subcommands = append(subcommands, newCommand)
	return struct{}{}
}

// usageError marks a mistake on the command line, rather than in a file or a cluster.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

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
	if started && !errors.As(err, new(usageError)) {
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
	for _, newCommand := range subcommands {
		root.AddCommand(newCommand())
	}
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		cmd.Example = strings.ReplaceAll(cmd.Example, "  ccruntime ", "  "+name+" ")
	}
	return root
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
