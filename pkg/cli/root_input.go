package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/render"
)

// fileFlag refuses a second -f, which kubectl would add and a plain flag would drop.
type fileFlag struct{ path *string }

func (f fileFlag) String() string { return *f.path }
func (f fileFlag) Type() string   { return "file" }

func (f fileFlag) Set(path string) error {
	if *f.path != "" || path == "" {
		return errors.New("give one file, or - for stdin")
	}
	*f.path = path
	return nil
}

// addFileFlag adds the required flag -f.
func addFileFlag(cmd *cobra.Command, path *string, usage string) {
	cmd.Flags().VarP(fileFlag{path}, "filename", "f", usage)
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("filename"), cmd.MarkFlagFilename("filename", "yaml", "yml", "json")))
}

// inputName is how messages name the value of -f.
func inputName(path string) string { return input.NameOf(path) }

// readInput reads a file, or stdin for "-". It gives way to Ctrl-C, which a read from a terminal does not.
func readInput(cmd *cobra.Command, path string) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func(stdin io.Reader) {
		var err error
		data, err = readFile(path, stdin)
		done <- err
	}(cmd.InOrStdin())
	select {
	case err := <-done:
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", inputName(path), err)
		}
		return data, nil
	case <-cmd.Context().Done():
		return nil, fmt.Errorf("interrupted while reading %s", inputName(path))
	}
}

func readFile(path string, stdin io.Reader) ([]byte, error) {
	if path == "-" {
		return input.Read(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := input.Read(file)
	return data, errors.Join(err, file.Close())
}

// loadCcRuntime reads a CcRuntime, and refuses what the API server or the operator would.
func loadCcRuntime(cmd *cobra.Command, path string) (*v1beta1.CcRuntime, error) {
	data, err := readInput(cmd, path)
	if err != nil {
		return nil, err
	}
	cr, err := render.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inputName(path), err)
	}
	return cr, nil
}

// loadText parses a text file in whichever encoding it was saved. An error names the file.
func loadText[T any](cmd *cobra.Command, path string, parse func([]byte) (T, error)) (value T, err error) {
	data, err := readInput(cmd, path)
	if err != nil {
		return value, err
	}
	if data, err = input.Text(data); err == nil {
		value, err = parse(data)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", inputName(path), err)
	}
	return value, nil
}

// checkName applies one of Kubernetes' rules for names to an argument.
func checkName(argument, name string, problemsOf func(string) []string) error {
	if problems := problemsOf(name); len(problems) > 0 {
		return usageError{fmt.Errorf("%s: %q is not valid: %s", argument, name, resolve.WithoutRegexp(problems[0]))}
	}
	return nil
}
