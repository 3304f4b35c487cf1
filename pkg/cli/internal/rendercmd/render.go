// Package rendercmd is `ccruntime render`.
package rendercmd

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/render"
)

type renderCommand struct {
	file, format, outputDir string
	strict                  bool
	options                 render.Options
}

// New returns the command.
func New() *cobra.Command {
	var r renderCommand
	cmd := &cobra.Command{
		Use:   "render -f FILE",
		Short: "Turn a CcRuntime into files that install it with no operator",
		Long: `Turn a CcRuntime into files that install it on OpenShift with no operator.
It needs no cluster, and refuses what the API server or the operator would.

Formats:
  manifests       MachineConfig, pool if needed, and RuntimeClasses, for oc apply
  butane          the source of the MachineConfig
  ignition        its files and units
  nodespec        the input of ccruntime-node
  hypershift      a ConfigMap for a NodePool's spec.config
  runtimeclasses  the RuntimeClasses alone, for a hosted cluster
  images          the images that nodes pull
  imageset        an ImageSetConfiguration for oc-mirror
  policy          the node disruption policy for updateStrategy RestartRuntime

Applying a MachineConfig drains and reboots each node of its pool, unless the policy avoids the reboot.`,
		Example: `  # Install on a running cluster
  ccruntime render -f ccruntime.yaml --installer-image "$IMG" | oc apply -f -

  # Read what the nodes will get
  ccruntime render -f ccruntime.yaml -o butane

  # Write manifests for a single node, with their Butane and the list of images
  ccruntime render -f ccruntime.yaml --role master --output-dir kata`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd) },
	}
	command.AddFileFlag(cmd, &r.file, "the CcRuntime, as YAML or JSON; - is stdin")
	flags := cmd.Flags()
	flags.StringVarP(&r.format, "output", "o", string(render.Manifests), "the format: "+strings.Join(renderFormats(), ", "))
	flags.StringVar(&r.outputDir, "output-dir", "", "write one file per object into this directory; manifests come with their Butane and images.txt")
	flags.StringVar(&r.options.OpenShiftVersion, "openshift-version", "",
		"use the Butane and Ignition versions of this OpenShift, 4.12 to 4.23 or 5.x (default: those that suit all)")
	flags.StringVar(&r.options.Role, "role", "", "install on this existing pool, such as master (default: from the CcRuntime)")
	flags.StringVar(&r.options.InstallerImage, "installer-image", "",
		"the image that holds ccruntime-node, unless the CcRuntime names one (default "+names.DefaultImage+")")
	flags.BoolVar(&r.strict, "strict", false, "fail on any warning")
	cobra.CheckErr(errors.Join(
		cmd.MarkFlagDirname("output-dir"),
		cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(renderFormats(), cobra.ShellCompDirectiveNoFileComp)),
		cmd.RegisterFlagCompletionFunc("role", cobra.FixedCompletions([]string{names.Worker, names.Master}, cobra.ShellCompDirectiveNoFileComp)),
	))
	return cmd
}

func renderFormats() []string {
	var formats []string
	for _, format := range render.Formats() {
		formats = append(formats, string(format))
	}
	return formats
}

func (r *renderCommand) run(cmd *cobra.Command) error {
	if !slices.Contains(renderFormats(), r.format) {
		return command.UsageError(fmt.Errorf("unknown output format %q: use %s", r.format, strings.Join(renderFormats(), ", ")))
	}
	if err := r.options.Validate(); err != nil {
		return command.UsageError(err)
	}
	// A run this short spends a third of its time collecting garbage, so it collects only near a limit.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(64 << 20))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	cr, err := loadCcRuntime(cmd, r.file)
	if err != nil {
		return err
	}
	formats := []render.Format{render.Format(r.format)}
	wholeExport := r.outputDir != "" && formats[0] == render.Manifests
	if wholeExport {
		// oc reads no file of these kinds from a directory.
		formats = append(formats, render.Butane, render.Images)
		if cr.Spec.OpenShift.UpdateStrategy == v1beta1.UpdateByRestart {
			formats = append(formats, render.Policy)
		}
	}
	result, err := render.Render(cr, r.options, formats...)
	if err != nil {
		return fmt.Errorf("%s: %w", command.InputName(r.file), err)
	}
	if wholeExport {
		result.Warnings = append(result.Warnings, leftoverManifests(r.outputDir, result.Files)...)
	}
	for _, warning := range result.Warnings {
		command.Warn(cmd, warning.String())
	}
	if r.strict && len(result.Warnings) > 0 {
		return errors.New("nothing was rendered, because --strict makes warnings errors")
	}
	if r.outputDir != "" {
		return command.WriteOutputDir(cmd, r.outputDir, result.Files)
	}
	_, err = cmd.OutOrStdout().Write(result.Bytes())
	return err
}

// leftoverManifests finds earlier output that applying the directory would apply too.
// It may be another CcRuntime's, so it is not ours to delete.
func leftoverManifests(dir string, files []render.File) []render.Finding {
	// A directory that cannot be read fails when it is written.
	entries, _ := os.ReadDir(dir)
	var leftovers []render.Finding
	for _, entry := range entries {
		name := entry.Name()
		ours := strings.HasPrefix(name, render.FilePrefix) && strings.HasSuffix(name, ".yaml")
		if ours && !slices.ContainsFunc(files, func(f render.File) bool { return f.Name == name }) {
			leftovers = append(leftovers, render.Finding{
				Field:   filepath.Join(dir, name),
				Message: "is not part of this output, but would be applied with it: delete it unless you still want it",
			})
		}
	}
	return leftovers
}

// loadCcRuntime reads a CcRuntime, and refuses what the API server or the operator would.
func loadCcRuntime(cmd *cobra.Command, path string) (*v1beta1.CcRuntime, error) {
	data, err := command.ReadInput(cmd, path)
	if err != nil {
		return nil, err
	}
	cr, err := render.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command.InputName(path), err)
	}
	return cr, nil
}
