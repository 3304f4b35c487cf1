package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
)

var _ = register(newMirrorCommand)

type mirrorCommand struct {
	file, fromDir, to, toDir  string
	installerImage, outputDir string
	slim, keepNames           bool
	architectures             []string
	options                   mirror.Options
}

func newMirrorCommand() *cobra.Command {
	var m mirrorCommand
	cmd := &cobra.Command{
		Use:   "mirror (-f FILE | --from-dir DIR) (--to REGISTRY[/PATH] | --to-dir DIR)",
		Short: "Copy a CcRuntime's images to a registry, directly or by way of a directory",
		Long: `Copy a CcRuntime's images to a registry, directly or by way of a directory.

Every architecture is copied, and digests stay the same. After a copy to a
registry, it prints the CcRuntime pinned to the copies, and an
ImageDigestMirrorSet. Credentials come from --authfile and from the files that
podman login and docker login write.`,
		Example: `  # From registry to registry
  ccruntime mirror -f ccruntime.yaml --installer-image registry.example.com/ccruntime:v1 \
    --to mirror.example.com/kata --output-dir pinned

  # Across an air gap, with only what the CcRuntime's classes need on x86-64
  ccruntime mirror -f ccruntime.yaml --installer-image registry.example.com/ccruntime:v1 \
    --slim --arch amd64 --to-dir images
  ccruntime mirror --from-dir images --to mirror.example.com/kata --output-dir pinned`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return m.run(cmd) },
	}
	flags := cmd.Flags()
	flags.VarP(fileFlag{&m.file}, "filename", "f", "the CcRuntime whose images to copy, or - for stdin")
	flags.StringVar(&m.fromDir, "from-dir", "", "copy from a directory that --to-dir wrote")
	flags.StringVar(&m.to, "to", "", "the registry to copy to, with an optional path")
	flags.StringVar(&m.toDir, "to-dir", "", "the directory to copy to")
	flags.StringVar(&m.installerImage, "installer-image", "", "the ccruntime image, unless spec.installerImage names it")
	flags.BoolVar(&m.slim, "slim", false, "rebuild the payload with only what the classes need")
	flags.StringSliceVar(&m.architectures, "arch", nil, "with --slim, the architectures to keep, such as amd64 (default all)")
	flags.StringVar(&m.outputDir, "output-dir", "", "write the two manifests as files here, instead of to stdout")
	flags.BoolVar(&m.keepNames, "keep-names", false, "pin the images under their source names, for the ImageDigestMirrorSet to redirect")
	flags.StringVar(&m.options.AuthFile, "authfile", "", "a pull secret or auth file to search first")
	flags.BoolVar(&m.options.InsecureTarget, "insecure", false, "allow plain HTTP and unverified certificates for --to")
	flags.BoolVar(&m.options.InsecureSource, "insecure-source", false, "allow them for the source registries")
	return cmd
}

func (m *mirrorCommand) checkUsage() error {
	switch {
	case (m.file == "") == (m.fromDir == ""):
		return errors.New("give one source: -f FILE or --from-dir DIR")
	case (m.to == "") == (m.toDir == ""):
		return errors.New("give one target: --to REGISTRY or --to-dir DIR")
	case m.fromDir != "" && m.toDir != "":
		return errors.New("--from-dir needs --to: to move the directory, copy it as it is")
	case m.fromDir != "" && m.installerImage != "":
		return errors.New("--installer-image needs -f: the directory has its installer")
	case m.toDir != "" && (m.outputDir != "" || m.keepNames):
		return errors.New("--output-dir and --keep-names need --to: the manifests name the registry")
	case len(m.architectures) > 0 && !m.slim:
		return errors.New("--arch needs --slim: leaving an architecture out of a plain copy would change its digest")
	case m.installerImage != "":
		if err := resolve.CheckImage(m.installerImage); err != nil {
			return fmt.Errorf("--installer-image: %w", err)
		}
	}
	return nil
}

func (m *mirrorCommand) run(cmd *cobra.Command) error {
	if err := m.checkUsage(); err != nil {
		return usageError{err}
	}
	target, err := mirror.ParseTarget(m.to)
	if m.to != "" && err != nil {
		return usageError{fmt.Errorf("--to: %w", err)}
	}
	m.options.Progress = cmd.ErrOrStderr()
	mover, err := mirror.New(m.options)
	if err != nil {
		return err
	}
	set, err := m.read(cmd, mover)
	if err != nil {
		return err
	}
	if m.slim {
		workDir, err := os.MkdirTemp("", "ccruntime-slim-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(workDir)
		if err := mover.Slim(cmd.Context(), set, m.architectures, workDir); err != nil {
			return err
		}
	}
	if m.toDir != "" {
		if err := mover.Save(cmd.Context(), set, m.toDir); err != nil {
			return err
		}
		cmd.PrintErrf("Next, where the registry is reachable: %s --from-dir %s --to REGISTRY\n", cmd.CommandPath(), m.toDir)
		return nil
	}
	if err := mover.Push(cmd.Context(), set, target); err != nil {
		return err
	}
	return m.write(cmd, set, target)
}

func (m *mirrorCommand) read(cmd *cobra.Command, mover *mirror.Mirror) (*mirror.Set, error) {
	if m.fromDir != "" {
		return mover.Load(m.fromDir)
	}
	cr, err := loadCcRuntime(cmd, m.file)
	if err != nil {
		return nil, err
	}
	if given := string(cr.Spec.InstallerImage); given != "" && m.installerImage != "" && given != m.installerImage {
		cmd.PrintErrf("warning: spec.installerImage is set, so --installer-image has no effect: copying %s\n", given)
	}
	return mover.Find(cmd.Context(), cr, m.installerImage)
}

func (m *mirrorCommand) write(cmd *cobra.Command, set *mirror.Set, target mirror.Target) error {
	pinned, mirrorSet, err := set.Manifests(target, m.keepNames)
	if err != nil {
		return err
	}
	if m.outputDir == "" {
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s---\n%s", mirrorSet, pinned)
		return err
	}
	if err := os.MkdirAll(m.outputDir, 0o755); err != nil {
		return err
	}
	for _, file := range []struct {
		name string
		data []byte
	}{{"ccruntime.yaml", pinned}, {"image-digest-mirror-set.yaml", mirrorSet}} {
		name := filepath.Join(m.outputDir, file.name)
		if err := os.WriteFile(name, file.data, 0o644); err != nil {
			return err
		}
		cmd.PrintErrln("Wrote", name)
	}
	return nil
}
