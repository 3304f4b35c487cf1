// Package statuscmd is `ccruntime status`.
package statuscmd

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
)

type statusCommand struct {
	kube    *kube.Flags
	output  *command.ViewFlags
	node    string
	watch   bool
	wait    bool
	timeout time.Duration
}

// New returns the command.
func New() *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show each node's progress, handlers and problems",
		Long: `Show a summary of each CcRuntime, or of the one named, then a row for each node.
Nodes that need attention come first. In a large cluster, like nodes share a row.
With --node, show all that is known of one node, with its kubelet's errors.

With --wait, the command follows the rollout to its end. The exit code is then 0
once the CcRuntimes are Ready, and 1 as soon as one is Stalled and needs you, or
a canary fails to fetch attestation.canaryResource.
Without --wait, the exit code is 0 whatever the state.`,
		Example: `  ccruntime status
  ccruntime status kata --wait
  ccruntime status kata --node worker-3
  ccruntime status -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: s.completeName,
		RunE:              func(cmd *cobra.Command, args []string) error { return s.run(cmd, strings.Join(args, "")) },
	}
	s.kube, s.output = kube.AddFlags(cmd), command.AddViewFlags(cmd)
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "Keep showing changes until interrupted")
	cmd.Flags().BoolVar(&s.wait, "wait", false, "Show changes until the rollout is Ready or Stalled")
	cmd.Flags().DurationVar(&s.timeout, "timeout", 0, "With --wait, give up after this long, such as 30m; the default is no limit")
	cmd.Flags().StringVar(&s.node, "node", "", "Show one node's revisions, classes, last results and errors")
	cmd.MarkFlagsMutuallyExclusive("watch", "wait", "node")
	return cmd
}

func (s *statusCommand) completeName(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	var all v1beta1.CcRuntimeList
	var found []cobra.Completion
	if c, err := s.kube.Client(); err == nil && len(args) == 0 && c.List(ctx, &all) == nil {
		for _, cr := range all.Items {
			found = append(found, cr.Name)
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}

func (s *statusCommand) run(cmd *cobra.Command, name string) error {
	if err := s.output.Validate(); err != nil {
		return err
	}
	if s.timeout < 0 || s.timeout > 0 && !s.wait {
		return command.UsageError(errors.New("--timeout needs --wait, and cannot be negative"))
	}
	cluster, err := s.kube.Connect(cmd.Context())
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("node") {
		story, err := cluster.NodeStory(cmd.Context(), name, s.node)
		if err != nil {
			return err
		}
		return s.output.Print(cmd.OutOrStdout(), story, story.Text)
	}
	statuses, err := cluster.Statuses(cmd.Context(), name)
	if err != nil {
		return err
	}
	switch {
	case s.wait:
		return s.await(cmd, cluster, name, statuses)
	case s.watch:
		return s.keepShowing(cmd, cluster, name, statuses)
	}
	return s.output.Print(cmd.OutOrStdout(), statuses, statuses.Text)
}
