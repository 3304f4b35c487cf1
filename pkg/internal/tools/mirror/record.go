package mirror

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// recordVersion is the format that is written. migrate.go reads the older one.
const recordVersion = 2

// record says what a directory holds.
type record struct {
	Version int    `json:"version"`
	Sets    []*Set `json:"sets"`
}

func encodeRecord(sets []*Set) ([]byte, error) {
	return json.MarshalIndent(record{Version: recordVersion, Sets: sets}, "", "  ")
}

func readRecord(dir string) ([]*Set, error) {
	file := filepath.Join(dir, recordFile)
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var r record
	err = json.Unmarshal(data, &r)
	if r.Version > recordVersion {
		return nil, fmt.Errorf("%s has version %d, and this ccruntime reads up to %d: use the release that wrote it", file, r.Version, recordVersion)
	}
	if r.Version == 1 {
		r, err = fromVersion1(data)
	}
	if err == nil {
		err = r.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; copy it again, or delete it and rerun mirror --to-dir", file, err)
	}
	return r.Sets, nil
}

func (r record) validate() error {
	incomplete := func(s *Set) bool { return s == nil || s.CcRuntime == nil || len(s.Images) == 0 }
	if r.Version < 1 || len(r.Sets) == 0 || slices.ContainsFunc(r.Sets, incomplete) {
		return errors.New("it lacks the version, the CcRuntime or the images")
	}
	seen := map[string]bool{}
	for _, set := range r.Sets {
		for _, image := range set.Images {
			if imageFields(set.CcRuntime)[image.Field] == nil {
				return fmt.Errorf("%q is not an image field", image.Field)
			}
		}
		// The name becomes part of a file's name.
		name := set.CcRuntime.Name
		if len(validation.IsDNS1123Subdomain(name)) > 0 || seen[name] {
			return fmt.Errorf("the CcRuntime name %q is not valid, or is used twice", name)
		}
		seen[name] = true
	}
	return nil
}
