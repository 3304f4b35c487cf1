package cli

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

// formatFlag is the flag -o.
type formatFlag struct {
	value   string
	choices []string
}

func (f *formatFlag) String() string { return f.value }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(value string) error {
	if !slices.Contains(f.choices, value) {
		return errors.New("use " + strings.Join(f.choices, ", "))
	}
	f.value = value
	return nil
}

// addFormatFlag makes the first choice the default.
func addFormatFlag(cmd *cobra.Command, choices ...string) *formatFlag {
	format := &formatFlag{choices[0], choices}
	cmd.Flags().VarP(format, "output", "o", "the format: "+strings.Join(choices, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	return format
}

func warn(cmd *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", phrase.Escaped(warning))
	}
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// writeOutputDir serves the flag --output-dir, and prints each file's path.
func writeOutputDir(cmd *cobra.Command, dir string, files []render.File) error {
	if err := writeFiles(dir, files); err != nil {
		return err
	}
	for _, file := range files {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), filepath.Join(dir, file.Name)); err != nil {
			return err
		}
	}
	return nil
}

// writeFiles puts every file into the directory, or none.
func writeFiles(dir string, files []render.File) error {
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
