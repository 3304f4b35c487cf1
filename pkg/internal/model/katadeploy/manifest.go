package katadeploy

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

// Manifest says which components each shim needs. A plain tree has the zero value.
type Manifest struct {
	// Shims lists components by shim, then by architecture.
	Shims map[string]map[string][]string `json:"shims"`
}

// ParseManifest reads the file at ManifestPath.
func ParseManifest(data []byte) (Manifest, error) {
	var m Manifest
	err := json.Unmarshal(data, &m)
	return m, err
}

// Architecture turns Go's name for an architecture into Kata's.
func Architecture(goarch string) string {
	return cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[goarch], goarch)
}

// Components is empty if the payload lacks the shim for that architecture.
func (m Manifest) Components(shim kata.Shim, goarch string) []string {
	return m.Shims[shim.Name][Architecture(goarch)]
}

// InUnpackOrder lists each component once, with the largest tarball first, so that parallel
// workers end together. Where two components have the same file, a node gets the later one's.
func InUnpackOrder(components []string, tarballSize func(component string) int64) []string {
	ordered := slices.Compact(slices.Sorted(slices.Values(components)))
	slices.SortStableFunc(ordered, func(a, b string) int { return cmp.Compare(tarballSize(b), tarballSize(a)) })
	return ordered
}
