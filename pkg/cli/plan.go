package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

var _ = register(newPlanCommand)

type planCommand struct {
	kube           *kubeFlags
	output         *viewFlags
	file           string
	remove, noDiff bool
}

func newPlanCommand() *cobra.Command {
	var p planCommand
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying a CcRuntime would do, and change nothing",
		Long: `Show which nodes would reboot or restart their runtime, which objects would change,
the diff of each file, and what is blocked. It runs the controller's own planner on
the cluster as it is now, and writes nothing. The operator need not be installed.

The exit code is 1 if anything is blocked.`,
		Example: `  ccruntime plan -f ccruntime.yaml
  ccruntime plan -f ccruntime.yaml --delete
  ccruntime plan -f ccruntime.yaml -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.run(cmd) },
	}
	addFileFlag(cmd, &p.file, "The file with the CcRuntime, or - for stdin")
	p.kube, p.output = addKubeFlags(cmd), addViewFlags(cmd)
	cmd.Flags().BoolVar(&p.remove, "delete", false, "Plan the CcRuntime's deletion instead")
	cmd.Flags().BoolVar(&p.noDiff, "no-diff", false, "Name the files that change, without their diffs")
	return cmd
}

func (p *planCommand) run(cmd *cobra.Command) error {
	if err := p.output.validate(); err != nil {
		return err
	}
	cr, err := loadCcRuntime(cmd, p.file)
	if err != nil {
		return err
	}
	cluster, err := p.kube.connect(cmd.Context())
	if err != nil {
		return err
	}
	plan, err := cluster.preview(cmd.Context(), cr, p.remove)
	if err != nil {
		return err
	}
	if err := p.output.print(cmd.OutOrStdout(), plan, func(style view.Style) string { return plan.Text(style, !p.noDiff) }); err != nil {
		return err
	}
	if len(plan.Blocked) > 0 {
		return errors.New("the rollout would not finish by itself: see what is blocked")
	}
	return nil
}

func (c *connection) preview(ctx context.Context, file *v1beta1.CcRuntime, remove bool) (view.Plan, error) {
	cluster, err := c.Snapshot(ctx)
	if err != nil {
		return view.Plan{}, err
	}
	var live *v1beta1.CcRuntime
	at := slices.IndexFunc(cluster.CcRuntimes, func(cr v1beta1.CcRuntime) bool { return cr.Name == file.Name })
	if at >= 0 {
		live = &cluster.CcRuntimes[at]
	} else if remove {
		return view.Plan{}, fmt.Errorf("the cluster has no CcRuntime %q to delete", file.Name)
	}
	cr, action := view.Propose(file, live, remove, metav1.NewTime(cluster.Now))
	if live != nil {
		*live = *cr
		if !remove {
			delete(cluster.Unreadable, cr.Name)
		}
	}
	plan, err := c.next(ctx, cr, cluster)
	if err != nil {
		return view.Plan{}, err
	}
	return view.NewPlan(cr, action, plan, cluster)
}
