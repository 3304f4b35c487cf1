// Package approvecmd is `ccruntime approve`.
package approvecmd

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
)

// New returns the command.
func New() *cobra.Command {
	var flags *kube.Flags
	cmd := &cobra.Command{
		Use:   "approve NAME REVISION",
		Short: "Let an update that waits for approval, or is held, go on",
		Long: `Let the nodes switch to a revision. The message of "ccruntime status" names it.

The approval is for that revision alone, so a later edit needs another. It is kept
in an annotation of the CcRuntime. In Git, set spec.rollout.approve instead.`,
		Example: "  ccruntime approve kata 29cc155fcf8bf8bc",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := flags.Client()
			if err != nil {
				return err
			}
			if err := approve(cmd.Context(), c, args[0], args[1]); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Approved revision %s of CcRuntime %s.\n", args[1], args[0])
			return err
		},
	}
	flags = kube.AddFlags(cmd)
	return cmd
}

func approve(ctx context.Context, c client.Client, name, revision string) error {
	var cr v1beta1.CcRuntime
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &cr); err != nil {
		return fmt.Errorf("reading CcRuntime %s: %w", name, err)
	}
	var known []string
	for _, r := range cr.Status.History {
		known = append(known, r.Revision)
	}
	if !slices.Contains(known, revision) {
		return fmt.Errorf("CcRuntime %s has no revision %q: give one of those in its status.history, which are %q", name, revision, known)
	}
	approved := cr.DeepCopy()
	metav1.SetMetaDataAnnotation(&approved.ObjectMeta, v1beta1.AnnotationApprove, revision)
	return c.Patch(ctx, approved, client.MergeFrom(&cr))
}
