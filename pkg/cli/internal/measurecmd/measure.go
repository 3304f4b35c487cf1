// Package measurecmd is `ccruntime measure`.
package measurecmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/measure"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/snp"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
)

type measureCommand struct {
	firmware, kernel, initrd, commandLine string
	file, class, release, tee, vcpuRange  string
	workloads                             []string
	vcpus                                 []int
	guestFeatures                         uint64
	source                                measure.Source
	registry                              mirror.Options
	format                                *command.FormatFlag
}

var tees = map[string]result.Feature{"": "", "snp": result.SNP, "tdx": result.TDX}

// New returns the command.
func New() *cobra.Command {
	var m measureCommand
	cmd := &cobra.Command{
		Use:   "measure (-f FILE | --firmware FILE --kernel FILE --cmdline TEXT)",
		Short: "Compute what SEV-SNP or TDX measures of a guest",
		Long: `Compute a guest's SEV-SNP launch digests, one for each number of vCPUs, or its TDX registers.
It finds the guest's files in a CcRuntime's images, and computes the kernel command line, or it
takes both from you. It needs no cluster. ` + "`ccruntime trustee`" + ` does all this by itself for a trust.yaml.

Formats:
  text     a launch digest, or mr_td, rtmr_1 and rtmr_2, on each line
  json     those, and what they were made from
  cmdline  the kernel command line of a CcRuntime's class`,
		Example: `  # From a CcRuntime's class, for pods with up to 8 vCPUs
  ccruntime measure -f ccruntime.yaml --class kata-qemu-snp --vcpus 1-8 > snp.txt

  # From files
  ccruntime measure --tee tdx --firmware OVMF.inteltdx.fd --kernel vmlinuz --cmdline "$CMDLINE" -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return m.run(cmd) },
	}
	flags := cmd.Flags()
	flags.VarP(command.FileFlag{Path: &m.file}, "filename", "f", "the CcRuntime, which must name its images by digest; - is stdin")
	flags.StringVar(&m.class, "class", "", "with -f, the class (default: the only one for SEV-SNP, or else for TDX)")
	flags.StringVar(&m.source.PayloadDir, "payload", "", "with -f, a `directory` with the payload's root filesystem, instead of its image")
	flags.StringVar(&m.release, "kata-release", "", "with -f, the payload's release, such as 4.1, if neither it nor its tag says")
	flags.StringArrayVar(&m.workloads, "workload", nil, "with -f, a `manifest` whose pods' numbers of vCPUs are measured too; may be repeated")
	flags.StringVar(&m.tee, "tee", "", "snp or tdx (default: that of the class, or snp)")
	flags.StringVar(&m.firmware, "firmware", "", "the guest's OVMF `file`")
	flags.StringVar(&m.kernel, "kernel", "", "the guest's kernel `file`")
	flags.StringVar(&m.initrd, "initrd", "", "the guest's initrd `file`, if it boots one")
	flags.StringVar(&m.commandLine, "cmdline", "", "the guest's kernel command line, exactly; with -f, only for an unknown release of Kata")
	flags.StringVar(&m.vcpuRange, "vcpus", "", "a number of vCPUs, or a range such as 1-8 (default with -f: that of a pod with no limits)")
	flags.Uint64Var(&m.guestFeatures, "guest-features", snp.DefaultGuestFeatures, "the guest's SEV features, such as 0x21")
	command.AddRegistryFlags(cmd, &m.registry)
	m.format = command.AddFormatFlag(cmd, "text", "json", "cmdline")
	return cmd
}

func (m *measureCommand) checkUsage(cmd *cobra.Command) (err error) {
	namesAFile := m.firmware+m.kernel+m.initrd != ""
	namesEnoughFiles := m.firmware != "" && m.kernel != ""
	needsRuntime := m.class+m.source.PayloadDir+m.release != "" || len(m.workloads) > 0 || m.format.Value == "cmdline"
	_, isKnownTEE := tees[m.tee]
	m.source.Release = kata.ParseRelease(m.release)
	switch {
	case m.file != "" && namesAFile, m.file == "" && !namesEnoughFiles:
		return errors.New("give one guest: -f FILE, or --firmware FILE and --kernel FILE")
	case m.file == "" && needsRuntime:
		return errors.New("--class, --payload, --kata-release, --workload and -o cmdline need -f")
	case m.file == "" && !cmd.Flags().Changed("cmdline"):
		return errors.New("--cmdline is required with --kernel: `ccruntime measure -f FILE -o cmdline` prints that of a class")
	case !isKnownTEE:
		return errors.New("--tee: use snp or tdx")
	case m.release != "" && m.source.Release == 0:
		return fmt.Errorf("--kata-release: give %s or a later one, such as %s", kata.OldestKnown, kata.NewestKnown)
	case m.file == "" && m.vcpuRange == "" && m.tee != "tdx":
		return errors.New("--vcpus is required with --kernel, because SEV-SNP measures each vCPU")
	case m.vcpuRange == "":
		return nil
	}
	if m.vcpus, err = measure.ParseVCPUs(m.vcpuRange); err != nil {
		return fmt.Errorf("--vcpus: %w", err)
	}
	return nil
}

func (m *measureCommand) run(cmd *cobra.Command) error {
	if err := m.checkUsage(cmd); err != nil {
		return command.UsageError(err)
	}
	if m.file == "" {
		return m.measureFiles(cmd)
	}
	if err := m.measureRuntime(cmd); err != nil {
		return fmt.Errorf("%s: %w", command.InputName(m.file), err)
	}
	return nil
}

func (m *measureCommand) print(cmd *cobra.Command, report measure.Report, warnings []string) error {
	command.Warn(cmd, warnings...)
	if m.format.Value == "json" {
		return command.PrintJSON(cmd.OutOrStdout(), report)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), report.Text())
	return err
}

func (m *measureCommand) measureFiles(cmd *cobra.Command) error {
	files, err := measure.ReadFiles(m.firmware, m.kernel, m.initrd, os.ReadFile)
	if err != nil {
		return err
	}
	launch := measure.Launch{TEE: tees[m.tee], GuestFeatures: m.guestFeatures}
	if len(m.vcpus) == 0 {
		m.vcpus = []int{1} // TDX does not measure their number.
	}
	for _, count := range m.vcpus {
		launch.Sizes = append(launch.Sizes, measure.Size{VCPUs: count, CommandLine: m.commandLine})
	}
	report, err := launch.Measure(files)
	if err != nil {
		return err
	}
	return m.print(cmd, report, launch.Warnings())
}

func (m *measureCommand) measureRuntime(cmd *cobra.Command) error {
	data, err := command.ReadInput(cmd, m.file)
	if err != nil {
		return errors.Unwrap(err)
	}
	cr, err := input.UsableCcRuntime(data)
	if err != nil {
		return err
	}
	resolved, _ := resolve.Resolve(cr)
	if resolved.Custom {
		return errors.New("a custom payload installs its own files: give them with --firmware and --kernel")
	}
	handler, err := measure.FindClass(resolved.Spec, m.class, tees[m.tee])
	if err != nil {
		return err
	}
	if m.source.Registry, err = command.NewRegistry(cmd, m.registry); err != nil {
		return err
	}
	payload, err := measure.Open(cmd.Context(), resolved, m.source)
	if err != nil {
		return err
	}
	defer payload.Close()
	class, err := payload.Class(handler)
	if err != nil {
		return err
	}
	class.GivenLine = m.commandLine
	return m.measureClass(cmd, class)
}

func (m *measureCommand) measureClass(cmd *cobra.Command, class measure.Class) error {
	vcpus, err := m.allVCPUs(cmd, class)
	if err != nil {
		return err
	}
	if m.format.Value == "cmdline" {
		line, err := class.CommandLine(vcpus[0])
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), line)
		}
		return err
	}
	report, warnings, err := class.Measure(cmd.Context(), vcpus, m.guestFeatures)
	if err != nil {
		return err
	}
	return m.print(cmd, report, warnings)
}

func (m *measureCommand) allVCPUs(cmd *cobra.Command, class measure.Class) ([]int, error) {
	if len(m.vcpus) > 0 && len(m.workloads) == 0 {
		return m.vcpus, nil
	}
	var specs []corev1.PodSpec
	for _, file := range m.workloads {
		manifest, err := command.LoadWorkloads(cmd, file)
		if err != nil {
			return nil, err
		}
		for _, pod := range manifest.Pods {
			specs = append(specs, pod.Spec)
		}
	}
	counts, err := class.VCPUs(specs)
	return slices.Compact(slices.Sorted(slices.Values(append(counts, m.vcpus...)))), err
}
