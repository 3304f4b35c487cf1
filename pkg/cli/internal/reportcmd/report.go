// Package reportcmd is `ccruntime report`.
package reportcmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
	"github.com/ccruntime/ccruntime/pkg/internal/model/version"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/outfile"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/supportbundle"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

type reportCommand struct {
	kube     *kube.Flags
	file     string
	nodeLogs uint16
}

// New returns the command.
func New() *cobra.Command {
	var r reportCommand
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Write a support bundle, with secrets redacted",
		Long: `Write a .tar.gz with the status, the CcRuntimes, nodes, pools and RuntimeClasses, the
operator's objects, events and logs, the failing Kata pods, and Kata's own log from the nodes
whose canaries have failed. Then print its path.

Secrets and rendered MachineConfigs are never read. Only fields that are known to be
harmless keep their text, such as names, labels, addresses and images. The values hidden
in other fields are also removed from logs and messages. Look through it before you send it.

If something cannot be read, the bundle is written without it and the exit code is 1.`,
		Example: `  ccruntime report
  ccruntime report --output-file case-1234.tar.gz --node-logs 100`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd) },
	}
	r.kube = kube.AddFlags(cmd)
	cmd.Flags().StringVar(&r.file, "output-file", "", "A new file to write, or - for stdout (default ccruntime-report-TIME.tar.gz)")
	cmd.Flags().Uint16Var(&r.nodeLogs, "node-logs", 20, "The number of node pods whose logs are taken, failing ones first")
	return cmd
}

func (r *reportCommand) run(cmd *cobra.Command) error {
	now := time.Now()
	name := "ccruntime-report-" + now.UTC().Format("20060102-150405")
	if r.file == "" {
		r.file = name + ".tar.gz"
	}
	if r.file == "-" && command.IsTerminal(cmd.OutOrStdout()) {
		return command.UsageError(errors.New("the bundle is binary: redirect stdout, or name a file with --output-file"))
	}
	bundle, err := r.gather(cmd.Context())
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	if err := errors.Join(cmd.Context().Err(), bundle.Write(&packed, name, now)); err != nil {
		return err
	}
	if err := r.save(cmd, packed.Bytes()); err != nil {
		return err
	}
	if len(bundle.Gaps) > 0 {
		return fmt.Errorf("the bundle is written, but its missing.txt lists %d parts that could not be read, such as %s",
			len(bundle.Gaps), supportbundle.Credentials(bundle.Gaps[0]))
	}
	return nil
}

func (r *reportCommand) gather(ctx context.Context) (*supportbundle.Bundle, error) {
	cluster, err := r.kube.Connect(ctx)
	if err != nil {
		return nil, err
	}
	config, err := r.kube.RESTConfig()
	if err != nil {
		return nil, err
	}
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	bundle := supportbundle.New()
	server, err := clients.ServerVersion()
	bundle.AddText("versions.txt", fmt.Sprintf("CLI: %s\nOperator's image: %s\nKubernetes: %v\n", version.String(), cluster.InstallerImage, server), err)
	statuses, err := cluster.Statuses(ctx, "")
	HideKernelArguments(statuses)
	bundle.AddText("status.txt", statuses.Text(view.Style{All: true}), err)
	bundle.Gather(ctx, supportbundle.Source{
		Client: cluster.Client, Pods: clients.CoreV1(),
		Namespace: cluster.Namespace, Manager: kube.ManagerLabels, NodeLogs: int(r.nodeLogs),
	})
	return bundle, nil
}

// HideKernelArguments leaves only the arguments' names in the command lines that guests have reported.
func HideKernelArguments(statuses view.Statuses) {
	for _, status := range statuses.CcRuntimes {
		if status.Attestation == nil {
			continue
		}
		for i := range status.Attestation.Classes {
			line := &status.Attestation.Classes[i].ReportedKernelCommandLine
			*line = supportbundle.KernelArgumentNames(*line)
		}
	}
}

func (r *reportCommand) save(cmd *cobra.Command, packed []byte) error {
	if r.file == "-" {
		_, err := cmd.OutOrStdout().Write(packed)
		return err
	}
	err := outfile.CreatePrivate(outfile.File{Path: r.file, Data: packed})
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists: delete it, or give another --output-file", r.file)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), r.file)
	return err
}
