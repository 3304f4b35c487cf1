package command

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// FilesFlag is a -f that may be repeated and may name directories, with its -R.
type FilesFlag struct {
	Paths []string
	// Recursive includes the subdirectories of each directory.
	Recursive bool
}

func (f *FilesFlag) String() string { return "" }

// Type ends in Array, which makes Cobra's completion offer the flag again.
func (f *FilesFlag) Type() string { return "fileArray" }

// Set adds a path.
func (f *FilesFlag) Set(path string) error {
	if path == "" {
		return errors.New("give a file, a directory, or - for stdin")
	}
	f.Paths = append(f.Paths, path)
	return nil
}

// AddTo gives a command both flags.
func (f *FilesFlag) AddTo(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "filename", "f", "a `file` or directory with CcRuntimes, or - for stdin; may be repeated")
	cmd.Flags().BoolVarP(&f.Recursive, "recursive", "R", false, "also read the subdirectories of each -f directory")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

// Load returns at least one CcRuntime, in the order of the paths, each checked as
// by input.UsableCcRuntime. It reports all the files at fault.
func (f *FilesFlag) Load(cmd *cobra.Command) ([]*v1beta1.CcRuntime, error) {
	paths, err := f.expand()
	if err != nil {
		return nil, err
	}
	var (
		all      []*v1beta1.CcRuntime
		problems []error
	)
	fileOf := map[string]string{}
	for _, path := range paths {
		data, err := ReadInput(cmd, path)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		// A file that the user named must hold a CcRuntime. One that was found in a directory need not.
		found, errs := input.UsableCcRuntimes(data, slices.Contains(f.Paths, path))
		for _, err := range errs {
			problems = append(problems, fmt.Errorf("%s: %w", InputName(path), err))
		}
		for _, cr := range found {
			if first, taken := fileOf[cr.Name]; taken {
				problems = append(problems, sameName(cr.Name, first, path))
				continue
			}
			fileOf[cr.Name], all = path, append(all, cr)
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	if len(all) == 0 {
		return nil, f.noneFound()
	}
	return all, nil
}

func sameName(name, first, second string) error {
	if first == second {
		return fmt.Errorf("%s has two CcRuntimes named %s: rename or remove one", InputName(first), name)
	}
	return fmt.Errorf("%s and %s both have a CcRuntime named %s: rename one, or leave its file out", InputName(first), InputName(second), name)
}

func (f *FilesFlag) noneFound() error {
	fix := "only *.yaml, *.yml and *.json files are read"
	if !f.Recursive {
		fix += ", and subdirectories only with -R"
	}
	return fmt.Errorf("found no CcRuntime in %s: %s", strings.Join(f.Paths, ", "), fix)
}

// expand replaces each directory by its files, and lists a file once however often it is reached.
func (f *FilesFlag) expand() ([]string, error) {
	var all []string
	seen := map[string]bool{}
	for _, path := range f.Paths {
		files := []string{path}
		// A path that does not exist fails when it is read.
		if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
			files, err = f.manifestsIn(path)
			if err != nil {
				return nil, err
			}
		}
		for _, file := range files {
			if clean := filepath.Clean(file); !seen[clean] {
				seen[clean], all = true, append(all, file)
			}
		}
	}
	return all, nil
}

// manifestsIn lists the files that kubectl would read in a directory, sorted by name.
func (f *FilesFlag) manifestsIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir() && f.Recursive:
			nested, err := f.manifestsIn(path)
			if err != nil {
				return nil, err
			}
			files = append(files, nested...)
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)):
			files = append(files, path)
		}
	}
	return files, nil
}
