// Package initdatacmd is `ccruntime initdata`.
package initdatacmd

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/initdatafile"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/outfile"
)

type initDataCommand struct {
	file, manifest     string
	format             *command.FormatFlag
	inPlace, overwrite bool
}

// New returns the command.
func New() *cobra.Command {
	var c initDataCommand
	cmd := &cobra.Command{
		Use:   "initdata -f FILE",
		Short: "Build, check or decode initdata, or add it to the pods of a manifest",
		Long: `Build, check or decode initdata: the document that tells a confidential guest where
to attest, and what its agent may do. It needs no cluster.

FILE is a CcRuntime with spec.attestation, a pod or workload that has the annotation,
the annotation's value, or the TOML itself. The exit code is 1 if the document has a
fault, such as a credential.

Formats:
  toml        the document
  annotation  the value of ` + initdata.Annotation + `
  digest      its digest, in hex
  json        all three`,
		Example: `  # Read what the guests will get
  ccruntime initdata -f ccruntime.yaml

  # Give it to a workload's pods, where the nodes cannot
  ccruntime initdata -f ccruntime.yaml --add-to app.yaml --in-place

  # Decode and check the initdata of a running pod
  oc get pod web -o yaml | ccruntime initdata -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	command.AddFileFlag(cmd, &c.file, "the CcRuntime, workload, annotation or TOML; - is stdin")
	c.format = command.AddFormatFlag(cmd, "toml", "annotation", "digest", "json")
	flags := cmd.Flags()
	flags.Var(command.FileFlag{Path: &c.manifest}, "add-to", "print this manifest with the initdata on each pod of a confidential class; - is stdin")
	flags.BoolVarP(&c.inPlace, "in-place", "i", false, "with --add-to, change the file instead of printing it")
	flags.BoolVar(&c.overwrite, "overwrite", false, "with --add-to, also replace initdata that someone else wrote or edited")
	cmd.MarkFlagsMutuallyExclusive("add-to", "output")
	return cmd
}

func (c *initDataCommand) run(cmd *cobra.Command) error {
	switch {
	case (c.inPlace || c.overwrite) && c.manifest == "":
		return command.UsageError(errors.New("--in-place and --overwrite need --add-to"))
	case c.manifest == "-" && (c.inPlace || c.file == "-"):
		return command.UsageError(errors.New("--add-to - reads stdin: give -f a file, and leave out --in-place"))
	}
	source, err := command.LoadInitData(cmd, c.file, initdatafile.Read)
	if errors.Is(err, initdatafile.ErrNoAnnotation) {
		return fmt.Errorf("%w: to add the class's initdata, give the CcRuntime with -f, and this file with --add-to", err)
	}
	if err != nil {
		return err
	}
	if c.manifest == "" {
		if warning := input.AnnotationWarning(len(initdata.Annotation) + len(initdata.Encode(source.Text))); warning != "" {
			command.Warn(cmd, "on a pod with this initdata, "+warning)
		}
		// A document with faults is shown too, so that they can be found in it.
		return errors.Join(c.print(cmd.OutOrStdout(), source), command.InitDataFaults(c.file, source))
	}
	if err := command.InitDataFaults(c.file, source); err != nil {
		return err
	}
	return c.add(cmd, source)
}

func (c *initDataCommand) print(out io.Writer, source initdatafile.Source) (err error) {
	switch c.format.Value {
	case "annotation":
		_, err = fmt.Fprintln(out, initdata.Encode(source.Text))
	case "digest":
		_, err = fmt.Fprintln(out, source.Digest())
	case "json":
		err = command.PrintJSON(out, struct {
			Annotation string `json:"annotation"`
			Digest     string `json:"digest"`
			Algorithm  string `json:"algorithm"`
			Document   string `json:"document"`
		}{initdata.Encode(source.Text), source.Digest(), source.Algorithm, source.Text})
	default:
		text := source.Text
		if command.IsTerminal(out) {
			text = phrase.Escaped(text)
		}
		_, err = io.WriteString(out, text)
	}
	return err
}

func (c *initDataCommand) add(cmd *cobra.Command, source initdatafile.Source) error {
	manifest, err := command.ReadManifest(cmd, c.manifest)
	if err != nil {
		return err
	}
	edited, notes, err := source.AddTo(manifest, c.overwrite)
	if err != nil {
		return fmt.Errorf("%s: %w", command.InputName(c.manifest), err)
	}
	if c.inPlace {
		err = outfile.Write(outfile.File{Path: c.manifest, Data: edited.Data})
	} else {
		_, err = cmd.OutOrStdout().Write(edited.Data)
	}
	if err == nil {
		command.Warn(cmd, edited.Warnings...)
		cmd.PrintErrln(phrase.Escaped(strings.Join(notes, "\n")))
	}
	return err
}
