// Package trustfile reads trust.yaml, which says in Git which workload gets which resources of a key broker. It holds no secret.
package trustfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// Kind marks a trust file, and Version is its format.
const (
	Kind    = "Trust"
	Version = 1
)

// File is one trust file. Each path in it starts at the file's own directory.
type File struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	// Name tells it from the other files of one key broker.
	Name string `json:"name"`
	// Include has patterns for more trust files.
	Include   []string   `json:"include"`
	Runtimes  []Runtime  `json:"runtimes"`
	Workloads []Workload `json:"workloads"`
	// SNPFirmware and TDXXFAM describe the hosts, and so cannot be computed.
	SNPFirmware []Firmware `json:"snpFirmware"`
	TDXXFAM     []string   `json:"tdxXFAM"`

	// The files that these name are read only for a push.

	AdminKey string `json:"adminKey"`
	// Secrets are manifests whose Secrets are stored as `ccruntime protect` names them.
	Secrets []Secrets `json:"secrets"`
	// Files has, for a resource, the file with its content.
	Files map[string]string `json:"files"`

	// path is where it was read.
	path string
}

// Runtime is a revision of a CcRuntime whose guests are trusted.
type Runtime struct {
	File string `json:"file"`
	// Classes is empty for all that have SEV-SNP or TDX.
	Classes []string `json:"classes"`
	// Payload is a directory that has the payload's root filesystem, instead of its image.
	Payload     string `json:"payload"`
	KataRelease string `json:"kataRelease"`
	// CommandLines are by class, for a release of Kata that is not known.
	CommandLines map[string]string `json:"commandLines"`
	// VCPUs adds a number, or a range, to those that the workloads need.
	VCPUs intstr.IntOrString `json:"vcpus"`
}

// Workload gives the pods of a manifest some resources.
type Workload struct {
	File string `json:"file"`
	// Name picks one workload of the file.
	Name      string   `json:"name"`
	Resources []string `json:"resources"`
	// GPUs is how many a guest must show, each with evidence that is affirmed.
	GPUs int `json:"gpus"`
}

// Firmware is the level of each part of an SEV-SNP host's.
type Firmware struct {
	Bootloader *uint8 `json:"bootloader"`
	TEE        *uint8 `json:"tee"`
	SNP        *uint8 `json:"snp"`
	Microcode  *uint8 `json:"microcode"`
}

// Secrets is a manifest with Secrets in the clear.
type Secrets struct {
	File string `json:"file"`
	// Repository is what `ccruntime protect` was given, if anything.
	Repository string `json:"repository"`
}

// Is reports whether a path is a trust file, or a directory, which can only be of those.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return err == nil && info.IsDir()
	}
	data, _ := readFile(path, input.ReadManifest)
	objects, _ := input.Objects(data)
	return slices.ContainsFunc(objects, isTrust)
}

func isTrust(object input.Object) bool { return object.Kind == Kind }

func readFile(path string, read func(io.Reader) ([]byte, error)) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return read(file)
}

// Set is all the trust files of one key broker, in the order of their names.
type Set []File

// Read takes trust files, and directories that have some. It follows each file's includes.
func Read(paths []string) (Set, error) {
	r := reader{seen: map[string]bool{}}
	for _, path := range paths {
		if err := r.add(path); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(r.files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(r.files); i++ {
		if first, second := r.files[i-1], r.files[i]; first.Name == second.Name {
			return nil, fmt.Errorf("%s and %s both have the name %s: rename one", first.path, second.path, first.Name)
		}
	}
	return r.files, nil
}

type reader struct {
	files Set
	seen  map[string]bool
}

func (r *reader) add(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return r.addFile(path)
	}
	found := false
	for _, entry := range entries {
		name := filepath.Join(path, entry.Name())
		if entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
			continue
		}
		// A file that cannot be read may be a trust file, so it is not passed over.
		objects, err := load(name, input.Objects)
		if err == nil && slices.ContainsFunc(objects, isTrust) {
			found, err = true, r.addFile(name)
		}
		if err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("%s has no file with kind: %s", path, Kind)
	}
	return nil
}

func (r *reader) addFile(path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil || r.seen[absolute] {
		return err
	}
	r.seen[absolute] = true
	file, err := load(path, parse)
	if err != nil {
		return err
	}
	file.path = path
	r.files = append(r.files, file)
	for _, pattern := range file.Include {
		matches, _ := filepath.Glob(file.locate(pattern))
		if len(matches) == 0 {
			return fmt.Errorf("%s: include: %q matches no file: correct it, or remove it", path, pattern)
		}
		for _, match := range matches {
			if err := r.add(match); err != nil {
				return err
			}
		}
	}
	return nil
}

// load parses a file. An error names it.
func load[T any](path string, parse func([]byte) (T, error)) (value T, err error) {
	data, err := readFile(path, input.ReadManifest)
	if err == nil {
		value, err = parse(data)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func parse(data []byte) (file File, err error) {
	objects, err := input.Objects(data)
	if err != nil {
		return File{}, err
	}
	if len(objects) != 1 || !isTrust(objects[0]) {
		return File{}, fmt.Errorf("it holds %s: a trust file has one object, with kind: %s", input.Describe(objects), Kind)
	}
	err = objects[0].Into(&file)
	switch {
	case file.Version > Version:
		return File{}, fmt.Errorf("version: it has the format %d, and this release reads %d: use a newer ccruntime", file.Version, Version)
	case err != nil:
		return File{}, err
	case file.Version != Version:
		return File{}, fmt.Errorf("version: is required: write version: %d", Version)
	case len(validation.IsDNS1123Subdomain(file.Name)) > 0:
		return File{}, errors.New("name: is required, in lower-case letters, digits and dashes: name the team, or the cluster")
	}
	return file, nil
}

// locate turns a path in the file into one that can be opened.
func (f File) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

// fault takes a field of the file.
func (f File) fault(field string, err error) error {
	return fmt.Errorf("%s: %s: %w", f.path, field, err)
}

// Names are those of the files.
func (s Set) Names() (names []string) {
	for _, file := range s {
		names = append(names, file.Name)
	}
	return names
}
