package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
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
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = writeFiles(dir, 0o644, files...)
	}
	if err != nil {
		return fmt.Errorf("--output-dir: %w", err)
	}
	for _, file := range files {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), filepath.Join(dir, file.Name)); err != nil {
			return err
		}
	}
	return nil
}

// writeFiles writes every file before it replaces any, so that a full disk leaves the old ones whole.
func writeFiles(dir string, mode fs.FileMode, files ...render.File) (err error) {
	staging, err := os.MkdirTemp(dir, ".ccruntime-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(staging, file.Name), file.Data, mode); err != nil {
			return err
		}
	}
	for _, file := range files {
		if err := os.Rename(filepath.Join(staging, file.Name), filepath.Join(dir, file.Name)); err != nil {
			return err
		}
	}
	return nil
}
