package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// filesFlag is a -f that may be repeated and may name directories, with its -R.
type filesFlag struct{ input.Files }

func (f *filesFlag) String() string { return "" }

// Type ends in Array, which makes Cobra's completion offer the flag again.
func (f *filesFlag) Type() string { return "fileArray" }

func (f *filesFlag) Set(path string) error {
	if path == "" {
		return errors.New("give a file, a directory, or - for stdin")
	}
	f.Paths = append(f.Paths, path)
	return nil
}

func (f *filesFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "filename", "f", "a `file` or directory with CcRuntimes, or - for stdin; may be repeated")
	cmd.Flags().BoolVarP(&f.Recursive, "recursive", "R", false, "also read the subdirectories of each -f directory")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

func (f *filesFlag) load(cmd *cobra.Command) ([]*v1beta1.CcRuntime, error) {
	return f.CcRuntimes(func(path string) ([]byte, error) { return readInput(cmd, path) })
}
