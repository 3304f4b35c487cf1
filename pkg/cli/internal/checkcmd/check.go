// Package checkcmd is `ccruntime check`.
package checkcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/podcheck"
)

const crio, containerd = "cri-o", "containerd"

type checkCommand struct {
	file, format     string
	runtimes         command.FilesFlag
	containerRuntime command.FormatFlag
	kube             *kube.Flags
}

// New returns the command.
func New() *cobra.Command {
	c := checkCommand{containerRuntime: command.FormatFlag{Choices: []string{containerd, crio}}}
	cmd := &cobra.Command{
		Use:   "check (-f FILE [--runtime FILE] | pod/NAME)",
		Short: "Show what a pod will not get, or why it is Pending or failing",
		Long: `Show what a pod asks for and will not get, and what to write instead: volumes, the size of its VM,
the host's kernel, images and probes under a Kata class; hostUsers, security profiles, sysctls, and
Kata or CRI-O annotations on each node.

With --runtime it needs no cluster, and holds each pod against its class alone. For a pod that exists,
it also explains the status and the events. It uses what you may read, and names what you may not.

Each answer is yes, no or unknown. The exit code is 1 unless each pod has a yes, and one that
exists is also ready or has succeeded. Nothing in the cluster is changed.`,
		Example: `  # Check a manifest before applying it
  ccruntime check -f job.yaml

  # The same in CI, with no cluster
  ccruntime check -f job.yaml --runtime ccruntime.yaml

  # Find out why a pod does not start
  ccruntime check pod/web-0 -n shop`,
		Args: cobra.MaximumNArgs(2),
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.VarP(command.FileFlag{Path: &c.file}, "filename", "f", "the pods or workloads, as YAML or JSON; - is stdin")
	flags.Var(&c.runtimes, "runtime", "a `file` with the CcRuntime that has their classes, to use in place of a cluster; may be repeated")
	flags.Var(&c.containerRuntime, "container-runtime",
		"with --runtime, the `name` of the one on the nodes: containerd or cri-o (default: cri-o if the CcRuntime has settings for it or for OpenShift)")
	flags.StringVarP(&c.format, "output", "o", "text", "the format: text, json")
	c.kube = kube.AddFlags(cmd)
	flags.Lookup("namespace").Usage = "The namespace of a pod that names none (default: the kubeconfig's)"
	cobra.CheckErr(errors.Join(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"), cmd.MarkFlagFilename("runtime", "yaml", "yml", "json"),
		cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)),
		cmd.RegisterFlagCompletionFunc("container-runtime", cobra.FixedCompletions(c.containerRuntime.Choices, cobra.ShellCompDirectiveNoFileComp))))
	return cmd
}

func (c *checkCommand) run(cmd *cobra.Command, args []string) error {
	name, err := c.podName(args)
	if err != nil {
		return command.UsageError(err)
	}
	var verdicts []podcheck.Verdict
	if name != "" {
		verdicts, err = c.explainPod(cmd, name)
	} else {
		verdicts, err = c.checkFile(cmd)
	}
	if err != nil {
		return err
	}
	var failures []error
	for _, verdict := range verdicts {
		failures = append(failures, verdict.Failure())
	}
	return errors.Join(append(failures, c.print(cmd.OutOrStdout(), verdicts))...)
}

// podName checks the command line. The name is empty if there is a file instead.
func (c *checkCommand) podName(args []string) (string, error) {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	switch hasRuntime := len(c.runtimes.Paths) > 0; {
	case c.format != "text" && c.format != "json":
		return "", fmt.Errorf("unknown output format %q: use text or json", c.format)
	case (c.file == "") == (len(args) == 0):
		return "", errors.New("give either -f FILE or pod/NAME")
	case c.containerRuntime.Value != "" && !hasRuntime:
		return "", errors.New("--container-runtime needs --runtime")
	case c.file == "-" && slices.Contains(c.runtimes.Paths, "-"):
		return "", errors.New("only one of -f and --runtime can be stdin")
	case c.file != "":
		return "", nil
	case hasRuntime:
		return "", errors.New("--runtime takes the place of a cluster, so give the pod with -f")
	case !slices.Contains([]string{"pod", "pods", "po"}, strings.ToLower(kind)) || len(validation.IsDNS1123Subdomain(name)) > 0:
		return "", fmt.Errorf("%q is not pod/NAME: name a pod, or give a workload with -f, as in `kubectl get deployment web -o yaml | ccruntime check -f -`",
			strings.Join(args, " "))
	}
	return name, nil
}

func (c *checkCommand) checkFile(cmd *cobra.Command) ([]podcheck.Verdict, error) {
	manifest, err := command.LoadWorkloads(cmd, c.file)
	if err != nil {
		return nil, err
	}
	var pods []input.Pod
	var namespaces []string
	usual := c.kube.WorkloadNamespace()
	for _, pod := range manifest.Pods {
		pod.Namespace = cmp.Or(pod.Namespace, usual)
		pods, namespaces = append(pods, manifest.WithoutReplacedVolumes(pod)), append(namespaces, pod.Namespace)
	}
	seen := view{Cluster: podcheck.Cluster{NamespaceLabels: manifest.NamespaceLabels()}}
	if len(c.runtimes.Paths) > 0 {
		err = c.imagine(cmd, &seen)
	} else if seen.reader, err = c.kube.Client(); err == nil {
		err = seen.read(cmd.Context(), namespaces...)
	}
	if err != nil {
		return nil, err
	}
	var verdicts []podcheck.Verdict
	for _, pod := range pods {
		verdicts = append(verdicts, seen.withLimits(podcheck.Check(pod, seen.Cluster)))
	}
	return verdicts, nil
}

func (c *checkCommand) imagine(cmd *cobra.Command, seen *view) error {
	given, err := c.runtimes.Load(cmd)
	if err != nil {
		return err
	}
	var runtimes []resolve.Resolved
	assumed := containerd
	for _, cr := range given {
		resolved, _ := resolve.Resolve(cr)
		runtimes = append(runtimes, resolved)
		if cr.Spec.InstallMethod == v1beta1.MethodMachineConfig || len(resolve.MachineConfigFields(cr))+len(cr.Spec.CRIO.Workloads) > 0 {
			assumed = crio
		}
	}
	if c.containerRuntime.Value == "" {
		seen.assumption = "No node was looked at, and they were taken to run " + assumed + ". If they do not, give --container-runtime."
	}
	labels := seen.NamespaceLabels
	seen.Cluster = podcheck.Imagine(runtimes, cmp.Or(c.containerRuntime.Value, assumed) == crio)
	seen.NamespaceLabels = labels
	return nil
}

func (c *checkCommand) explainPod(cmd *cobra.Command, name string) ([]podcheck.Verdict, error) {
	reader, err := c.kube.Client()
	if err != nil {
		return nil, err
	}
	seen := view{Cluster: podcheck.Cluster{NamespaceLabels: map[string]map[string]string{}}, reader: reader}
	pod, events, err := seen.readPod(cmd.Context(), c.kube.WorkloadNamespace(), name)
	if err != nil {
		return nil, err
	}
	return []podcheck.Verdict{seen.withLimits(podcheck.Explain(pod, events, seen.Cluster))}, nil
}

func (c *checkCommand) print(out io.Writer, verdicts []podcheck.Verdict) error {
	if c.format == "json" {
		return command.PrintJSON(out, struct {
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
