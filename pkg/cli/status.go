package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

var _ = register(newStatusCommand)

type statusCommand struct {
	kube    *kubeFlags
	output  *viewFlags
	watch   bool
	wait    bool
	timeout time.Duration
}

func newStatusCommand() *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show each node's progress, handlers and problems",
		Long: `Show a summary of each CcRuntime, or of the one named, then a row for each node.
Nodes that need attention come first. In a large cluster, like nodes share a row.

With --wait, the command follows the rollout to its end. The exit code is then 0
once the CcRuntimes are Ready, and 1 as soon as one is Stalled and needs you.
Without --wait, the exit code is 0 whatever the state.`,
		Example: `  ccruntime status
  ccruntime status kata --wait
  ccruntime status -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: s.completeName,
		RunE:              func(cmd *cobra.Command, args []string) error { return s.run(cmd, strings.Join(args, "")) },
	}
	s.kube, s.output = addKubeFlags(cmd), addViewFlags(cmd)
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "Keep showing changes until interrupted")
	cmd.Flags().BoolVar(&s.wait, "wait", false, "Show changes until the rollout is Ready or Stalled")
	cmd.Flags().DurationVar(&s.timeout, "timeout", 0, "With --wait, give up after this long, such as 30m; the default is no limit")
	cmd.MarkFlagsMutuallyExclusive("watch", "wait")
	return cmd
}

func (s *statusCommand) completeName(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	var all v1beta1.CcRuntimeList
	var found []cobra.Completion
	if c, err := s.kube.client(); err == nil && len(args) == 0 && c.List(ctx, &all) == nil {
		for _, cr := range all.Items {
			found = append(found, cr.Name)
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}

func (s *statusCommand) run(cmd *cobra.Command, name string) error {
	if err := s.output.validate(); err != nil {
		return err
	}
	if s.timeout < 0 || s.timeout > 0 && !s.wait {
		return usageError{errors.New("--timeout needs --wait, and cannot be negative")}
	}
	cluster, err := s.kube.connect(cmd.Context())
	if err != nil {
		return err
	}
	statuses, err := cluster.statuses(cmd.Context(), name)
	if err != nil {
		return err
	}
	switch {
	case s.wait:
		return s.await(cmd, cluster, name, statuses)
	case s.watch:
		return s.keepShowing(cmd, cluster, name, statuses)
	}
	return s.output.print(cmd.OutOrStdout(), statuses, statuses.Text)
}

type noSuchCcRuntimeError struct {
	name   string
	others []string
}

func (e noSuchCcRuntimeError) Error() string {
	return fmt.Sprintf("there is no CcRuntime %q; the cluster has %s", e.name, cmp.Or(strings.Join(e.others, ", "), "none"))
}

// statuses describes the named CcRuntime, or all if the name is empty.
func (c *connection) statuses(ctx context.Context, name string) (view.Statuses, error) {
	statuses := view.Statuses{CcRuntimes: []view.Status{}}
	cluster, err := c.Snapshot(ctx)
	if err != nil {
		return statuses, err
	}
	var others []string
	for i := range cluster.CcRuntimes {
		cr := &cluster.CcRuntimes[i]
		if name != "" && cr.Name != name {
			others = append(others, cr.Name)
			continue
		}
		plan, err := c.next(ctx, cr, cluster)
		if err != nil {
			return statuses, err
		}
		statuses.CcRuntimes = append(statuses.CcRuntimes, view.NewStatus(cr, plan))
	}
	if name != "" && len(statuses.CcRuntimes) == 0 {
		return statuses, noSuchCcRuntimeError{name, others}
	}
	return statuses, nil
}
