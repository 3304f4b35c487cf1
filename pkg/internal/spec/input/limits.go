package input

import (
	"bytes"
	"fmt"
	"io"
)

// MaxManifestBytes bounds a file that may hold workloads.
const MaxManifestBytes = 64 << 20

// limits bound the time and the memory that one input takes.
type limits struct{ bytes, values, documents int }

var (
	// usual is far above what a file with a CcRuntime needs. It also bounds what YAML aliases add to any file.
	usual = limits{bytes: 4 << 20, values: 200_000, documents: 1000}
	// ofManifests has room for the workloads of a whole cluster, each with its initdata.
	ofManifests = limits{bytes: MaxManifestBytes, values: 4_000_000, documents: 50_000}
)

const (
	maxDepth = 100
	// maxSpecValues bounds the CcRuntime itself: the time that the API server's
	// validator takes grows with the square of the number of errors.
	maxSpecValues = 5000
)

var (
	errTooDeep = fmt.Errorf("the input is over the limit of %d levels of nesting: look for an unclosed bracket, or an alias inside its own anchor", maxDepth)
	errAliases = fmt.Errorf("YAML aliases expand to over the limit of %d values or %d MiB: write the values out", usual.values, usual.bytes>>20)
)

// Read reads all of r, but stops with an error past the usual limit.
func Read(r io.Reader) ([]byte, error) { return usual.read(r) }

// ReadManifest is Read for a file that may hold workloads, whose limit is higher.
func ReadManifest(r io.Reader) ([]byte, error) { return ofManifests.read(r) }

func (l limits) read(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(l.bytes)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > l.bytes {
		return nil, l.tooLarge()
	}
	return data, nil
}

func (l limits) tooLarge() error {
	return fmt.Errorf("the input is over the limit of %d MiB: give only the objects that are needed", l.bytes>>20)
}

func (l limits) tooMany() error {
	return fmt.Errorf("the input is over the limit of %d values or %d documents: give only the objects that are needed", l.values, l.documents)
}

// estimateValues counts punctuation, so that a huge input is refused before a parser spends memory on it.
func estimateValues(text []byte) int {
	count := 0
	for _, mark := range []string{",", ":", "[", "{", "?", "- ", "-\t", "-\n"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}
