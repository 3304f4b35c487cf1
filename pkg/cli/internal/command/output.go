package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/outfile"
	"github.com/ccruntime/ccruntime/pkg/render"
)

// FormatFlag is the flag -o.
type FormatFlag struct {
	Value   string
	Choices []string
}

func (f *FormatFlag) String() string { return f.Value }

// Type names the value in the help.
func (f *FormatFlag) Type() string { return "format" }

// Set refuses a format that is not among the choices.
func (f *FormatFlag) Set(value string) error {
	if !slices.Contains(f.Choices, value) {
		return errors.New("use " + strings.Join(f.Choices, ", "))
	}
	f.Value = value
	return nil
}

// AddFormatFlag makes the first choice the default.
func AddFormatFlag(cmd *cobra.Command, choices ...string) *FormatFlag {
	format := &FormatFlag{choices[0], choices}
	cmd.Flags().VarP(format, "output", "o", "the format: "+strings.Join(choices, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	return format
}

// Warn prints each warning to stderr.
func Warn(cmd *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", phrase.Escaped(warning))
	}
}

// PrintJSON writes indented JSON.
func PrintJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// WriteOutputDir serves the flag --output-dir, and prints each file's path.
func WriteOutputDir(cmd *cobra.Command, dir string, files []render.File) error {
	if err := WriteFiles(dir, files); err != nil {
		return err
	}
	for _, file := range files {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), filepath.Join(dir, file.Name)); err != nil {
			return err
		}
	}
	return nil
}

// WriteFiles puts every file into the directory, or none.
func WriteFiles(dir string, files []render.File) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("--output-dir: %w", err)
	}
	placed := make([]outfile.File, len(files))
	for i, file := range files {
		placed[i] = outfile.File{Path: filepath.Join(dir, file.Name), Data: file.Data}
	}
	if err := outfile.Write(placed...); err != nil {
		return fmt.Errorf("--output-dir: no file was written: %w", err)
	}
	return nil
}
