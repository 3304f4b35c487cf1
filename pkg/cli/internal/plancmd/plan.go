// Package plancmd is `ccruntime plan`.
package plancmd

import (
	"context"
	"errors"

	configv1 "github.com/openshift/api/config/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/tools/guestmirrors"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

type planCommand struct {
	kube           *kube.Flags
	output         *command.ViewFlags
	files          command.FilesFlag
	remove, noDiff bool
}

// New returns the command.
func New() *cobra.Command {
	var p planCommand
	cmd := &cobra.Command{
		Use:   "plan -f FILE|DIR...",
		Short: "Show what applying CcRuntimes would do, and change nothing",
		Long: `Show which nodes would reboot or restart their runtime, which objects would change,
the diff of each file, and what is blocked. It runs the controller's own planner on
the cluster as it is now, and writes nothing. The operator need not be installed.

Several CcRuntimes are planned as if they were applied together, so conflicts
between them show as blocked.

The exit code is 1 if anything is blocked.`,
		Example: `  ccruntime plan -f ccruntime.yaml
  ccruntime plan -f ccruntime.yaml --delete
  ccruntime plan -f ccruntime.yaml -o json
  ccruntime plan -R -f clusters/production`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.run(cmd) },
	}
	p.files.AddTo(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	p.kube, p.output = kube.AddFlags(cmd), command.AddViewFlags(cmd)
	cmd.Flags().BoolVar(&p.remove, "delete", false, "Plan the deletion of the CcRuntimes instead")
	cmd.Flags().BoolVar(&p.noDiff, "no-diff", false, "Name the files that change, without their diffs")
	return cmd
}

func (p *planCommand) run(cmd *cobra.Command) error {
	if err := p.output.Validate(); err != nil {
		return err
	}
	files, err := p.files.Load(cmd)
	if err != nil {
		return err
	}
	cluster, err := p.kube.Connect(cmd.Context())
	if err != nil {
		return err
	}
	plans, err := preview(cmd.Context(), cluster, files, p.remove)
	if err != nil {
		return err
	}
	if err := p.output.Print(cmd.OutOrStdout(), plans.JSONValue(), func(style view.Style) string { return plans.Text(style, !p.noDiff) }); err != nil {
		return err
	}
	if len(plans.Blocked()) > 0 {
		return errors.New("the rollout would not finish by itself: see what is blocked")
	}
	return nil
}

func preview(ctx context.Context, c *kube.Connection, files []*v1beta1.CcRuntime, remove bool) (view.Plans, error) {
	cluster, err := c.Snapshot(ctx)
	if err != nil {
		return view.Plans{}, err
	}
	proposals, err := view.ProposeAll(cluster, files, remove)
	if err != nil {
		return view.Plans{}, err
	}
	mirrors, err := clusterMirrors(ctx, c.Client)
	if err != nil {
		return view.Plans{}, err
	}
	plans := make([]view.Plan, len(proposals))
	for i, proposed := range proposals {
		next, err := c.Plan(ctx, rollout.Preview, proposed.CcRuntime, cluster)
		if err == nil {
			plans[i], err = view.NewPlan(proposed.CcRuntime, proposed.Action, next, cluster)
		}
		if err != nil {
			return view.Plans{}, err
		}
		if warning := guestmirrors.Find(proposed.CcRuntime, mirrors).Warning(); warning != "" && !remove {
			plans[i].Warnings = append(plans[i].Warnings, warning)
		}
	}
	return view.Plans{Plans: plans}, nil
}

// clusterMirrors is empty where there are no mirror sets, or the user may not list them.
func clusterMirrors(ctx context.Context, reader client.Reader) ([]v1beta1.ImageMirrors, error) {
	var byDigest configv1.ImageDigestMirrorSetList
	var byTag configv1.ImageTagMirrorSetList
	for _, list := range []client.ObjectList{&byDigest, &byTag} {
		if err := reader.List(ctx, list); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	return guestmirrors.OfOpenShift(byDigest.Items, byTag.Items), nil
}
