// Package checkcmd is `ccruntime check`.
package checkcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/podcheck"
)

type checkCommand struct {
	file, format string
	kube         *kube.Flags
}

// New returns the command.
func New() *cobra.Command {
	var c checkCommand
	cmd := &cobra.Command{
		Use:   "check -f POD",
		Short: "Show which nodes support the runtime features that a pod needs",
		Long: `Show which nodes support the runtime features that a pod needs, and why others do not:
its class, hostUsers, security profiles, sysctls, and Kata or CRI-O annotations.

The answer for each node is yes, no, or unknown if the node has not said. The file
may hold Pods and workloads with a pod template. The exit code is 1 unless each
has a node whose answer is yes. Nothing in the cluster is changed.`,
		Example: `  # Check a manifest before applying it
  ccruntime check -f job.yaml

  # Find out why a running workload lacks something
  oc get deployment web -o yaml | ccruntime check -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	command.AddFileFlag(cmd, &c.file, "the pod or workload, as YAML or JSON; - is stdin")
	cmd.Flags().StringVarP(&c.format, "output", "o", "text", "the format: text, json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	c.kube = kube.AddFlags(cmd)
	return cmd
}

func (c *checkCommand) run(cmd *cobra.Command) error {
	if c.format != "text" && c.format != "json" {
		return command.UsageError(fmt.Errorf("unknown output format %q: use text or json", c.format))
	}
	pods, err := command.LoadPods(cmd, c.file)
	if err != nil {
		return err
	}
	client, err := c.kube.Client()
	if err != nil {
		return err
	}
	cluster, err := readForCheck(cmd.Context(), client)
	if err != nil {
		return err
	}

	var verdicts []podcheck.Verdict
	var failures []error
	for _, pod := range pods {
		verdict := podcheck.Check(pod, cluster)
		verdicts = append(verdicts, verdict)
		switch verdict.Fits {
		case podcheck.No:
			failures = append(failures, fmt.Errorf("no node fits %s", verdict.Name))
		case podcheck.Unknown:
			failures = append(failures, fmt.Errorf("no node is known to fit %s", verdict.Name))
		}
	}
	return errors.Join(append(failures, c.print(cmd.OutOrStdout(), verdicts))...)
}

func readForCheck(ctx context.Context, reader client.Reader) (podcheck.Cluster, error) {
	var nodes corev1.NodeList
	if err := reader.List(ctx, &nodes); err != nil {
		return podcheck.Cluster{}, fmt.Errorf("listing nodes: %w", err)
	}
	var classes nodev1.RuntimeClassList
	if err := reader.List(ctx, &classes); err != nil {
		return podcheck.Cluster{}, fmt.Errorf("listing RuntimeClasses: %w", err)
	}
	var policies admissionv1.ValidatingAdmissionPolicyList
	err := reader.List(ctx, &policies)
	hidden := apierrors.IsForbidden(err)
	if err != nil && !hidden && !meta.IsNoMatchError(err) {
		return podcheck.Cluster{}, fmt.Errorf("listing ValidatingAdmissionPolicies: %w", err)
	}
	return podcheck.Cluster{Nodes: nodes.Items, Classes: classes.Items, Policies: policies.Items, PoliciesAreHidden: hidden}, nil
}

func (c *checkCommand) print(out io.Writer, verdicts []podcheck.Verdict) error {
	if c.format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(struct {
			Pods []podcheck.Verdict `json:"pods"`
		}{verdicts})
	}
	var texts []string
	for _, verdict := range verdicts {
		texts = append(texts, verdict.Text())
	}
	_, err := io.WriteString(out, strings.Join(texts, "\n"))
	return err
}
