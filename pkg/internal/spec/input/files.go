package input

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// NameOf is how messages name a path.
func NameOf(path string) string {
	if path == Stdin {
		return "stdin"
	}
	return path
}

// Files are the files and directories that hold a user's CcRuntimes.
type Files struct {
	Paths []string
	// Recursive includes the subdirectories of each directory.
	Recursive bool
}

// CcRuntimes returns at least one CcRuntime, in the order of the paths, each checked as
// by UsableCcRuntime. It reports all the files at fault. An error of read must name its file.
func (f Files) CcRuntimes(read func(path string) ([]byte, error)) ([]*v1beta1.CcRuntime, error) {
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
		data, err := read(path)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		// A file that the user named must hold a CcRuntime. One that was found in a directory need not.
		found, errs := usableCcRuntimes(data, slices.Contains(f.Paths, path))
		for _, err := range errs {
			problems = append(problems, fmt.Errorf("%s: %w", NameOf(path), err))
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
		return fmt.Errorf("%s has two CcRuntimes named %s: rename or remove one", NameOf(first), name)
	}
	return fmt.Errorf("%s and %s both have a CcRuntime named %s: rename one, or leave its file out", NameOf(first), NameOf(second), name)
}

func (f Files) noneFound() error {
	fix := "only *.yaml, *.yml and *.json files are read"
	if !f.Recursive {
		fix += ", and subdirectories only with -R"
	}
	return fmt.Errorf("found no CcRuntime in %s: %s", strings.Join(f.Paths, ", "), fix)
}

// expand replaces each directory by its files, and lists a file once however often it is reached.
func (f Files) expand() ([]string, error) {
	var all []string
	seen := map[string]bool{}
	for _, path := range f.Paths {
		files := []string{path}
		// A path that does not exist fails when it is read.
		if info, err := os.Stat(path); path != Stdin && err == nil && info.IsDir() {
			if files, err = f.manifestsIn(path); err != nil {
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
func (f Files) manifestsIn(dir string) ([]string, error) {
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

// usableCcRuntimes returns the good CcRuntimes of one file, and an error for each bad one.
func usableCcRuntimes(data []byte, required bool) (found []*v1beta1.CcRuntime, problems []error) {
	objects, err := Objects(data)
	if err != nil {
		return nil, []error{err}
	}
	candidates := ccRuntimesAmong(objects)
	if len(candidates) == 0 && required {
		return nil, []error{noCcRuntime(objects)}
	}
	for _, object := range candidates {
		switch cr, err := checked(object, resolveErrors); {
		case err == nil:
			found = append(found, cr)
		case len(candidates) > 1:
			problems = append(problems, fmt.Errorf("%s: %w", Describe([]Object{object}), err))
		default:
			problems = append(problems, err)
		}
	}
	return found, problems
}
