// Package mirrorcmd is `ccruntime mirror`.
package mirrorcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/tools/guestmirrors"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
	"github.com/ccruntime/ccruntime/pkg/render"
)

type mirrorCommand struct {
	files                       command.FilesFlag
	fromDir, to, toDir          string
	installerImage, outputDir   string
	slim, keepNames, signatures bool
	architectures               []string
	options                     mirror.Options
}

// New returns the command.
func New() *cobra.Command {
	var m mirrorCommand
	cmd := &cobra.Command{
		Use:   "mirror (-f FILE|DIR... | --from-dir DIR) (--to REGISTRY[/PATH] | --to-dir DIR)",
		Short: "Copy the images of CcRuntimes to a registry, directly or through a directory",
		Long: `Copy the images of CcRuntimes to a registry, directly or through a directory.

Every architecture is copied, and digests stay the same. After a copy to a
registry, it prints each CcRuntime pinned to the copies, and an
ImageDigestMirrorSet. Credentials come from --authfile and from the files that
podman login and docker login write.`,
		Example: `  # From registry to registry
  ccruntime mirror -f ccruntime.yaml --installer-image registry.example.com/ccruntime:v1 \
    --to mirror.example.com/kata --output-dir pinned

  # Across an air gap, with only what the CcRuntime's classes need on x86-64
  ccruntime mirror -f ccruntime.yaml --installer-image registry.example.com/ccruntime:v1 \
    --slim --arch amd64 --to-dir images
  ccruntime mirror --from-dir images --to mirror.example.com/kata --output-dir pinned

  # Every CcRuntime in a directory, with the signatures of their images
  ccruntime mirror -f runtimes --installer-image registry.example.com/ccruntime:v1 \
    --signatures --to-dir images`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return m.run(cmd) },
	}
	flags := cmd.Flags()
	m.files.AddTo(cmd)
	flags.StringVar(&m.fromDir, "from-dir", "", "copy from a directory that --to-dir wrote")
	flags.StringVar(&m.to, "to", "", "the registry to copy to, with an optional path")
	flags.StringVar(&m.toDir, "to-dir", "", "the directory to copy to")
	flags.StringVar(&m.installerImage, "installer-image", "", "the ccruntime image, unless spec.installerImage names it")
	flags.BoolVar(&m.slim, "slim", false, "rebuild the payload with only what the classes use, in a layer for each component")
	flags.BoolVar(&m.signatures, "signatures", false, "also copy cosign's signatures and attestations, and OCI referrers")
	flags.StringSliceVar(&m.architectures, "arch", nil, "with --slim, the architectures to keep, such as amd64 (default all)")
	flags.StringVar(&m.outputDir, "output-dir", "", "write the manifests as files here, instead of to stdout")
	flags.BoolVar(&m.keepNames, "keep-names", false, "pin the images under their source names, for the ImageDigestMirrorSet to redirect")
	command.AddRegistryFlags(cmd, &m.options)
	flags.BoolVar(&m.options.InsecureTarget, "insecure", false, "allow plain HTTP and unverified certificates for --to")
	return cmd
}

func (m *mirrorCommand) checkUsage() error {
	switch {
	case (len(m.files.Paths) == 0) == (m.fromDir == ""):
		return errors.New("give one source: -f FILE or --from-dir DIR")
	case (m.to == "") == (m.toDir == ""):
		return errors.New("give one target: --to REGISTRY or --to-dir DIR")
	case m.fromDir != "" && m.toDir != "":
		return errors.New("--from-dir needs --to: to move the directory, copy it as it is")
	case m.fromDir != "" && m.files.Recursive:
		return errors.New("-R needs -f: --from-dir reads one directory that --to-dir wrote")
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
		return command.UsageError(err)
	}
	target, err := mirror.ParseTarget(m.to)
	if m.to != "" && err != nil {
		return command.UsageError(fmt.Errorf("--to: %w", err))
	}
	mover, err := command.NewRegistry(cmd, m.options)
	if err != nil {
		return err
	}
	sets, err := m.read(cmd, mover)
	if err != nil {
		return err
	}
	var workDir string
	if m.slim {
		workDir, err = os.MkdirTemp("", "ccruntime-slim-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(workDir)
	}
	for _, set := range sets {
		if err := m.prepare(cmd.Context(), mover, set, workDir); err != nil {
			return inCcRuntime(set.CcRuntime.Name, len(sets), err)
		}
	}
	if m.toDir != "" {
		if err := mover.Save(cmd.Context(), m.toDir, sets...); err != nil {
			return err
		}
		cmd.PrintErrf("Next, where the registry is reachable: %s --from-dir %s --to REGISTRY\n", cmd.CommandPath(), m.toDir)
		return nil
	}
	if err := mover.Push(cmd.Context(), target, sets...); err != nil {
		return err
	}
	return m.write(cmd, sets, target)
}

// inCcRuntime says which CcRuntime an error is about, if there are several.
func inCcRuntime(name string, count int, err error) error {
	if count == 1 {
		return err
	}
	return fmt.Errorf("CcRuntime %s: %w", name, err)
}

func (m *mirrorCommand) read(cmd *cobra.Command, mover *mirror.Mirror) ([]*mirror.Set, error) {
	if m.fromDir != "" {
		return mover.Load(m.fromDir)
	}
	runtimes, err := m.files.Load(cmd)
	if err != nil {
		return nil, err
	}
	sets := make([]*mirror.Set, len(runtimes))
	for i, cr := range runtimes {
		if given := string(cr.Spec.InstallerImage); given != "" && m.installerImage != "" && given != m.installerImage {
			cmd.PrintErrf("warning: spec.installerImage is set, so --installer-image has no effect on CcRuntime %s: copying %s\n", cr.Name, given)
		}
		sets[i], err = mover.Find(cmd.Context(), cr, m.installerImage)
		if err != nil {
			return nil, inCcRuntime(cr.Name, len(runtimes), err)
		}
	}
	return sets, nil
}

// prepare carries out --slim, and then --signatures, which depend on the final digests.
func (m *mirrorCommand) prepare(ctx context.Context, mover *mirror.Mirror, set *mirror.Set, workDir string) error {
	if m.slim {
		if err := mover.Slim(ctx, set, m.architectures, workDir); err != nil {
			return err
		}
	}
	if m.signatures && m.fromDir == "" {
		return mover.FindSignatures(ctx, set)
	}
	if m.signatures {
		mover.ReportSignatures(set)
	}
	return nil
}

func (m *mirrorCommand) write(cmd *cobra.Command, sets []*mirror.Set, target mirror.Target) error {
	files, err := mirror.Files(sets, target, m.keepNames)
	if err != nil {
		return err
	}
	for _, set := range sets {
		warnOfGuests(cmd, set, set.GuestGap(target, m.keepNames))
	}
	if m.outputDir == "" {
		var documents []string
		for _, file := range files {
			documents = append(documents, string(file.Data))
		}
		_, err := fmt.Fprint(cmd.OutOrStdout(), strings.Join(documents, "---\n"))
		return err
	}
	rendered := make([]render.File, len(files))
	for i, file := range files {
		rendered[i] = render.File(file)
	}
	if err := command.WriteFiles(m.outputDir, rendered); err != nil {
		return err
	}
	for _, file := range files {
		cmd.PrintErrln("Wrote", filepath.Join(m.outputDir, file.Name))
	}
	single := filepath.Join(m.outputDir, mirror.CcRuntimeFile)
	if _, err := os.Stat(single); err == nil && len(sets) > 1 {
		command.Warn(cmd, single+" was not updated, because each of several CcRuntimes has its own file: delete it unless you still want it")
	}
	return nil
}

func warnOfGuests(cmd *cobra.Command, set *mirror.Set, gap guestmirrors.Gap) {
	about := "CcRuntime " + set.CcRuntime.Name + ": "
	if gap.TakesSetting {
		command.Warn(cmd, about+"its guests pull their own images, and ignore the mirror set, so the canary's image was added to spec.attestation.images.mirrors. "+
			"That changes the initdata's digest")
	} else if warning := gap.Warning(); warning != "" {
		command.Warn(cmd, about+warning)
	}
	if guestmirrors.HasNone(set.CcRuntime) {
		command.Warn(cmd, about+"its guests use none of the nodes' mirrors, CAs or logins: "+
			"set those for your workloads' images in spec.attestation.images, which needs no key broker")
	}
}
