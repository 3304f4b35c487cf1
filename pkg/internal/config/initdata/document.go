// Package initdata writes and checks initdata: the document that tells a
// confidential guest where to attest, and what its agent may do. A TEE binds the
// document's digest to the guest's evidence, so key brokers can demand it.
package initdata

import (
	"cmp"
	"crypto"
	_ "crypto/sha256" // for sha256
	_ "crypto/sha512" // for sha384 and sha512
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata/agentpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// The files that Kata's agent takes from a document.
const (
	attesterFile = "aa.toml"
	hubFile      = "cdh.toml"
	policyFile   = "policy.rego"
)

const kataVersion = "0.1.0"

var algorithms = map[string]crypto.Hash{"sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512}

// Document is initdata that Kata can read.
type Document struct {
	// Text is the TOML. The digest covers exactly these bytes.
	Text      string `toml:"-"`
	Version   string `toml:"version"`
	Algorithm string `toml:"algorithm"`
	// Files are by name.
	Files map[string]string `toml:"data"`
}

// Parse refuses what would crash a shim or stop a guest's agent.
func Parse(text string) (Document, error) {
	d := Document{Text: text}
	// An empty table leaves a map nil, but not a pointer.
	var tables struct {
		Data *struct{} `toml:"data"`
	}
	if err := cmp.Or(toml.Unmarshal([]byte(text), &d), toml.Unmarshal([]byte(text), &tables)); err != nil {
		return Document{}, fmt.Errorf(`is not initdata: %s; `+
			`it needs version, algorithm and a table [data] of strings, with keys in quotes, as in "aa.toml"`, tomlProblem(err))
	}
	switch _, known := algorithms[d.Algorithm]; {
	case d.Version != kataVersion:
		return Document{}, fmt.Errorf("has the version %.20q: write version = %q, the only one that Kata reads", d.Version, kataVersion)
	case !known:
		return Document{}, fmt.Errorf("has the algorithm %.20q, on which Kata's shim would crash: use %s",
			d.Algorithm, strings.Join(slices.Sorted(maps.Keys(algorithms)), ", "))
	case tables.Data == nil:
		return Document{}, errors.New(`has no table [data]: add it, with "aa.toml", "cdh.toml" and "policy.rego"`)
	}
	return d, nil
}

// tomlProblem gives the line and the cause, but not the line's text, which may hold a credential.
func tomlProblem(err error) string {
	problem := strings.TrimPrefix(err.Error(), "toml: ")
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return fmt.Sprintf("line %d: %s", line, problem)
	}
	return problem
}

// Sum is the document's digest, by its own algorithm.
func (d Document) Sum() []byte {
	hash := algorithms[d.Algorithm].New()
	hash.Write([]byte(d.Text))
	return hash.Sum(nil)
}

// Digest is the Sum in hex.
func (d Document) Digest() string { return hex.EncodeToString(d.Sum()) }

// IsGenerated reports whether Build gives exactly this document for the settings that it holds.
// If so, it has nothing that could not be made again.
func (d Document) IsGenerated() bool {
	settings := d.settings()
	noExec := Build(settings)
	settings.AllowAll = true
	return d.Text == noExec.Text || d.Text == Build(settings).Text
}

// Describe returns what a node reports of a document, or nil if the text is none.
func Describe(text string) *result.InitData {
	d, err := Parse(text)
	if err != nil {
		return nil
	}
	return &result.InitData{Digest: d.Digest(), NoExec: d.alwaysRefuses(agentpolicy.Exec), FixedPolicy: d.alwaysRefuses(agentpolicy.SetPolicy)}
}
