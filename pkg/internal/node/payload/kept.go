package payload

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
)

// A node keeps the files that it took from a payload, and a note of all else that it learned there.
// Together they stand in for the payload, so that a switch, a rollback or a changed setting needs no image.

// originVersion is the format of an Origin.
const originVersion = 1

// Origin is what an install has learned of its payload.
type Origin struct {
	Version int `json:"version"`
	// Images names the payload and its overrides, and Stamp tells their files from others under the same names.
	Images  []string     `json:"images"`
	Stamp   string       `json:"stamp"`
	Release kata.Release `json:"release,omitempty"`
	// Shims says why the payload cannot serve a shim. It is empty for one that it may.
	Shims map[string]string `json:"shims,omitempty"`
	// Configs holds the shipped configurations that were read, by path.
	Configs map[string]string `json:"configs,omitempty"`
	// Offers says, for each path or pattern that was asked for, whether the payload has it.
	Offers map[string]bool `json:"offers,omitempty"`
	// Overrides are the paths that came from the override images.
	Overrides []string `json:"overrides,omitempty"`
}

func newOrigin(images []string, stamp string) Origin {
	return Origin{
		Version: originVersion, Images: images, Stamp: stamp,
		Shims: map[string]string{}, Configs: map[string]string{}, Offers: map[string]bool{},
	}
}

// DecodeOrigin returns false for one that is damaged, or is a newer installer's.
func DecodeOrigin(data []byte) (Origin, bool) {
	var origin Origin
	err := json.Unmarshal(data, &origin)
	return origin, err == nil && origin.Version == originVersion
}

// EncodeOrigin returns what has been learned of the payload so far.
func (p *Payload) EncodeOrigin() ([]byte, error) {
	p.origin.Release = p.Release()
	data, err := json.Marshal(p.origin)
	return append(data, '\n'), err
}

// OpenKept returns the payload that an earlier install's files and its origin stand in for.
func OpenKept(origin Origin, files []*File) *Payload {
	p := &Payload{kept: &origin, origin: newOrigin(origin.Images, origin.Stamp), files: index{}, overrides: index{}}
	for _, file := range files {
		p.files[file.Path] = file
	}
	for name, text := range origin.Configs {
		p.files[name] = &File{Path: name, text: []byte(text)}
	}
	for _, name := range origin.Overrides {
		if file := p.files[name]; file != nil {
			p.overrides[name] = file
		}
	}
	p.origin.Overrides = origin.Overrides
	return p
}

// FellShort reports whether a kept payload was asked for something that only the image can give. Its answers are then void.
func (p *Payload) FellShort() bool { return p.fellShort }

// offers reports whether the payload has a path, or a match for a pattern, among the components that are unpacked.
func (p *Payload) offers(pattern string) bool {
	found := p.holds(pattern)
	if p.kept != nil && !found {
		var isKnown bool
		found, isKnown = p.kept.Offers[pattern]
		p.fellShort = p.fellShort || !isKnown
	}
	p.origin.Offers[pattern] = found
	return found
}

func (p *Payload) holds(pattern string) bool { return p.Has(pattern) || len(p.Glob(pattern)) > 0 }

// Stamp goes by the names, sizes and dates of the files of a payload and of its overrides, so it reads none of them.
func Stamp(dir, overrides string) string {
	sum := sha256.New()
	roots := []string{overrides}
	if dir != "" {
		roots = append(roots, filepath.Join(dir, katadeploy.Artifacts))
	}
	for _, root := range roots {
		// A file that cannot be read is reported when it is needed.
		_ = filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				fmt.Fprintln(sum, name[len(root):], info.Size(), info.ModTime().UnixNano())
			}
			return err
		})
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}
