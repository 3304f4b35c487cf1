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

// recordVersion is the newest format of the record. Version 1 holds one CcRuntime, with no signatures and no canary's image.
const recordVersion = 2

// record says what a directory holds.
type record struct {
	Version int `json:"version"`
	// Set is the content of version 1, and Sets that of version 2.
	Set
	Sets []*Set `json:"sets,omitempty"`
}

// encodeRecord writes version 1 wherever that is enough, so that the first release can read the directory.
func encodeRecord(sets []*Set) ([]byte, error) {
	r := record{Version: recordVersion, Sets: sets}
	if len(sets) == 1 && !slices.ContainsFunc(sets[0].Images, Image.needsVersion2) {
		r = record{Version: 1, Set: *sets[0]}
	}
	return json.MarshalIndent(r, "", "  ")
}

func (i Image) needsVersion2() bool { return len(i.Signatures) > 0 || i.Field == canaryField }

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
		r.Sets = []*Set{&r.Set}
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
