// Package measurecmd is `ccruntime measure`.
package measurecmd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/measure"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/snp"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
	"github.com/ccruntime/ccruntime/pkg/render"
)

type measureCommand struct {
	firmware, kernel, initrd string
	file, class, vcpus       string
	launch                   measure.Launch
	registry                 mirror.Options
	format                   *command.FormatFlag
}

// New returns the command.
func New() *cobra.Command {
	var m measureCommand
	cmd := &cobra.Command{
		Use:   "measure (-f FILE | --firmware FILE --kernel FILE) --cmdline TEXT --vcpus N|A-B",
		Short: "Compute the SEV-SNP launch digests of a guest",
		Long: `Compute the SEV-SNP launch digests of a guest, one for each number of vCPUs, in order.
It takes the guest's files, or finds them in a CcRuntime's images. It needs no cluster.

No file holds the kernel command line, so you must give it. ` + "`ccruntime status`" + ` shows the
one that a canary saw. That comes from the cluster, so read it before you approve it.`,
		Example: `  # From a CcRuntime's class, for pods with up to 8 vCPUs
  ccruntime measure -f ccruntime.yaml --class kata-qemu-snp --cmdline "$CMDLINE" --vcpus 1-8 > snp.txt

  # From files
  ccruntime measure --firmware AMDSEV.fd --kernel vmlinuz --cmdline "$CMDLINE" --vcpus 2`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return m.run(cmd) },
	}
	flags := cmd.Flags()
	flags.VarP(command.FileFlag{Path: &m.file}, "filename", "f", "the CcRuntime, which must name its images by digest; - is stdin")
	flags.StringVar(&m.class, "class", "", "with -f, the class (default: the only SEV-SNP class)")
	flags.StringVar(&m.firmware, "firmware", "", "the guest's OVMF `file`")
	flags.StringVar(&m.kernel, "kernel", "", "the guest's kernel `file`")
	flags.StringVar(&m.initrd, "initrd", "", "the guest's initrd `file`, if it boots one")
	flags.StringVar(&m.launch.CommandLine, "cmdline", "", "the guest's kernel command line, exactly")
	flags.StringVar(&m.vcpus, "vcpus", "", "a number of vCPUs, or a range such as 1-8")
	flags.Uint64Var(&m.launch.GuestFeatures, "guest-features", snp.DefaultGuestFeatures, "the guest's SEV features, such as 0x21")
	flags.StringVar(&m.registry.AuthFile, "authfile", "", "with -f, a pull secret or auth file to search first")
	flags.BoolVar(&m.registry.InsecureSource, "insecure-source", false, "with -f, allow plain HTTP and unverified certificates")
	m.format = command.AddFormatFlag(cmd, "text", "json")
	cobra.CheckErr(cmd.MarkFlagRequired("vcpus"))
	return cmd
}

func (m *measureCommand) checkUsage() (err error) {
	namesAFile := m.firmware+m.kernel+m.initrd != ""
	namesEnoughFiles := m.firmware != "" && m.kernel != ""
	switch {
	case m.file != "" && namesAFile, m.file == "" && !namesEnoughFiles:
		return errors.New("give one guest: -f FILE, or --firmware FILE and --kernel FILE")
	case m.file == "" && m.class != "":
		return errors.New("--class needs -f")
	}
	m.launch.VCPUs, err = measure.ParseVCPUs(m.vcpus)
	if err != nil {
		return fmt.Errorf("--vcpus: %w", err)
	}
	return nil
}

func (m *measureCommand) run(cmd *cobra.Command) error {
	if err := m.checkUsage(); err != nil {
		return command.UsageError(err)
	}
	measureGuest := m.measureFiles
	if m.file != "" {
		measureGuest, m.launch.CountsCPUs = m.measureClass, true
	}
	report, err := measureGuest(cmd)
	if err != nil {
		return err
	}
	command.Warn(cmd, m.launch.Warnings()...)
	if m.format.Value == "json" {
		return command.PrintJSON(cmd.OutOrStdout(), report)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), report.Text())
	return err
}

func (m *measureCommand) measureFiles(cmd *cobra.Command) (report measure.Report, err error) {
	if !cmd.Flags().Changed("cmdline") {
		return report, needsCommandLine(nil, "")
	}
	var contents [3][]byte
	for i, name := range []string{m.firmware, m.kernel, m.initrd} {
		if name == "" {
			continue
		}
		contents[i], err = os.ReadFile(name)
		if err != nil {
			return report, err
		}
	}
	guest, err := snp.NewGuest(contents[0], contents[1], contents[2])
	if err != nil {
		return report, fmt.Errorf("%s: %w", m.firmware, err)
	}
	return m.launch.Measure(guest), nil
}

func (m *measureCommand) measureClass(cmd *cobra.Command) (report measure.Report, err error) {
	data, err := command.ReadInput(cmd, m.file)
	if err != nil {
		return report, err
	}
	var class measure.Class
	cr, err := render.Decode(bytes.NewReader(data))
	if err == nil {
		resolved, _ := resolve.Resolve(cr)
		class, err = measure.FindClass(resolved, m.class)
	}
	if err != nil {
		return report, fmt.Errorf("%s: %w", command.InputName(m.file), err)
	}
	if m.launch.CommandLine == "" {
		return report, needsCommandLine(input.Status(data).Attestation, class.Name)
	}
	m.registry.Progress = cmd.ErrOrStderr()
	registry, err := mirror.New(m.registry)
	if err != nil {
		return report, err
	}
	scratch, err := os.CreateTemp("", "ccruntime-measure-")
	if err != nil {
		return report, err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	files, err := registry.ReadContents(cmd.Context(), class.Spec, "amd64", scratch)
	if err != nil {
		return report, err
	}
	return class.Measure(files, m.launch)
}

// needsCommandLine shows the one in a saved CcRuntime's status, which is never used unless a person gives it.
func needsCommandLine(status *v1beta1.AttestationStatus, class string) error {
	if status != nil {
		for _, reported := range status.Classes {
			if reported.Name == class && reported.ReportedKernelCommandLine != "" {
				return command.UsageError(fmt.Errorf("--cmdline is required. This one comes from the cluster, whose admin can forge it, "+
					"so read it before you pass it:\n  %s", reported.ReportedKernelCommandLine))
			}
		}
	}
	return command.UsageError(errors.New("--cmdline is required: once spec.attestation is applied, `ccruntime status` shows the one that a canary saw"))
}
