package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/tools/initdatafile"
)

// LoadInitData reads the initdata that a file holds or describes, and prints its warnings.
func LoadInitData(cmd *cobra.Command, path string, read func([]byte) (initdatafile.Source, error)) (initdatafile.Source, error) {
	data, err := ReadManifest(cmd, path)
	if err != nil {
		return initdatafile.Source{}, err
	}
	source, err := read(data)
	if err != nil {
		return source, fmt.Errorf("%s: %w", InputName(path), err)
	}
	for _, warning := range source.Warnings {
		Warn(cmd, InputName(path)+": "+warning)
	}
	return source, nil
}

// InitDataFaults returns the faults of a file's initdata as one error, or nil.
func InitDataFaults(path string, source initdatafile.Source) error {
	if len(source.Faults) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s", InputName(path), strings.Join(source.Faults, "\n  "))
}
