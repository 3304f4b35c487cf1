package command

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

// FileFlag refuses a second -f, which kubectl would add and a plain flag would drop.
type FileFlag struct{ Path *string }

func (f FileFlag) String() string { return *f.Path }

// Type names the value in the help.
func (f FileFlag) Type() string { return "file" }

// Set takes the one path.
func (f FileFlag) Set(path string) error {
	if *f.Path != "" || path == "" {
		return errors.New("give one file, or - for stdin")
	}
	*f.Path = path
	return nil
}

// AddFileFlag adds the required flag -f.
func AddFileFlag(cmd *cobra.Command, path *string, usage string) {
	cmd.Flags().VarP(FileFlag{path}, "filename", "f", usage)
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("filename"), cmd.MarkFlagFilename("filename", "yaml", "yml", "json")))
}

// InputName is how messages name the value of -f.
func InputName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// ReadInput reads a file, or stdin for "-".
func ReadInput(cmd *cobra.Command, path string) ([]byte, error) {
	return readWith(cmd, path, input.Read)
}

// ReadManifest is ReadInput for a file that may hold workloads, which may be larger.
func ReadManifest(cmd *cobra.Command, path string) ([]byte, error) {
	return readWith(cmd, path, input.ReadManifest)
}

// LoadWorkloads reads a file of workloads, and warns of what it skips there. An error names the file.
func LoadWorkloads(cmd *cobra.Command, path string) (input.Manifest, error) {
	data, err := ReadManifest(cmd, path)
	if err != nil {
		return input.Manifest{}, err
	}
	manifest, err := input.Workloads(data)
	if err != nil {
		return input.Manifest{}, fmt.Errorf("%s: %w", InputName(path), err)
	}
	Warn(cmd, manifest.Warnings...)
	return manifest, nil
}

type readFunc func(io.Reader) ([]byte, error)

// readWith gives way to Ctrl-C, which a read from a terminal does not.
func readWith(cmd *cobra.Command, path string, read readFunc) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func(stdin io.Reader) {
		var err error
		data, err = readFile(path, stdin, read)
		done <- err
	}(cmd.InOrStdin())
	select {
	case err := <-done:
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", InputName(path), err)
		}
		return data, nil
	case <-cmd.Context().Done():
		return nil, fmt.Errorf("interrupted while reading %s", InputName(path))
	}
}

func readFile(path string, stdin io.Reader, read readFunc) ([]byte, error) {
	if path == "-" {
		return read(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := read(file)
	return data, errors.Join(err, file.Close())
}

// LoadText parses a text file in whichever encoding it was saved. An error names the file.
func LoadText[T any](cmd *cobra.Command, path string, parse func([]byte) (T, error)) (value T, err error) {
	data, err := ReadInput(cmd, path)
	if err != nil {
		return value, err
	}
	data, err = input.Text(data)
	if err == nil {
		value, err = parse(data)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", InputName(path), err)
	}
	return value, nil
}
