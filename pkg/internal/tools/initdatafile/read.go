// Package initdatafile finds initdata in a user's file, and adds it to the pods of a manifest.
package initdatafile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Source is the initdata that a file holds or describes.
type Source struct {
	initdata.Document
	initdata.Findings
	// Runtime and its Config are nil unless the file holds a CcRuntime.
	Runtime *resolve.Resolved
	Config  *v1beta1.InstallConfig
}

// ErrNoAnnotation is the error for a manifest whose pods have no initdata. The fix depends on what the caller is to do.
var ErrNoAnnotation = errors.New("no pod has the annotation " + initdata.Annotation)

var (
	// oneWord is what no manifest or TOML can be, once its line ends are gone.
	oneWord = regexp.MustCompile(`^["']?([\w+/-]+=*)["']?$`)
	// tomlStart is a key or a table on the first line that is no comment.
	tomlStart = regexp.MustCompile(`^(\s*#.*\n)*\s*(["']?\w+["']?\s*=|\[\s*["']?data)`)
)

// Read takes a CcRuntime, a pod or workload that has the annotation, the annotation's value, or the TOML itself.
func Read(data []byte) (Source, error) {
	text, err := input.Text(data)
	if err != nil {
		return Source{}, err
	}
	if value := oneWord.FindStringSubmatch(strings.Join(strings.Fields(string(text)), "")); value != nil {
		return checked(initdata.Decode(value[1]))
	}
	if !tomlStart.Match(text) {
		return fromObjects(data)
	}
	source, err := checked(initdata.Parse(string(text)))
	if string(text) != string(data) {
		source.Warnings = append(source.Warnings, "the digest and the annotation are those of this text as UTF-8 with LF line ends; "+
			"another tool that encodes the file as it is gets another digest")
	}
	return source, err
}

// ReadWorkload is like Read, but where a file holds both a CcRuntime and pods with initdata, it returns the pods' initdata.
func ReadWorkload(data []byte) (Source, error) {
	manifest, err := input.ParseManifest(data)
	if !input.HasCcRuntime(manifest.Objects) || len(manifest.Pods) == 0 {
		return Read(data)
	}
	if err != nil {
		return Source{}, err
	}
	source, err := fromPods(manifest)
	if errors.Is(err, ErrNoAnnotation) {
		return Read(data)
	}
	if err != nil {
		return Source{}, err
	}
	cr, err := input.UsableCcRuntime(data)
	if err != nil {
		return Source{}, err
	}
	resolved, _ := resolve.Resolve(cr)
	source.Runtime, source.Config = &resolved, &cr.Spec.Config
	return source, nil
}

func checked(document initdata.Document, err error) (Source, error) {
	if err != nil {
		return Source{}, err
	}
	return Source{Document: document, Findings: document.Check()}, nil
}

func fromObjects(data []byte) (Source, error) {
	manifest, err := input.ParseManifest(data)
	switch {
	case input.HasCcRuntime(manifest.Objects):
		return ReadCcRuntime(data)
	case err != nil:
		return Source{}, err
	case len(manifest.Pods) == 0:
		return Source{}, manifest.WithWarnings(fmt.Errorf("found no initdata; the input holds %s: "+
			"give a CcRuntime, a workload that has the annotation, the annotation's value, or the TOML", input.Describe(manifest.Objects)))
	}
	return fromPods(manifest)
}

// ReadCcRuntime takes only a CcRuntime.
func ReadCcRuntime(data []byte) (Source, error) {
	cr, err := input.UsableCcRuntime(data)
	if err != nil {
		return Source{}, err
	}
	resolved, findings := resolve.Resolve(cr)
	if resolved.Attestation == nil {
		return Source{}, errors.New("spec.attestation: is required: give at least kbs.url, the key broker's address")
	}
	source := Source{Document: resolved.Attestation.InitData, Runtime: &resolved, Config: &cr.Spec.Config}
	for _, warning := range findings.Warnings {
		if strings.HasPrefix(warning.Field, "spec.attestation") {
			source.Warnings = append(source.Warnings, warning.String())
		}
	}
	return source, nil
}

func fromPods(manifest input.Manifest) (Source, error) {
	var first *initdata.Document
	for _, pod := range manifest.Pods {
		value, isSet := pod.Annotations[initdata.Annotation]
		if !isSet {
			continue
		}
		document, err := initdata.Decode(value)
		switch {
		case err != nil:
			return Source{}, fmt.Errorf("%s: %s %w", pod.Title(), initdata.Annotation, err)
		case first == nil:
			first = &document
		case first.Text != document.Text:
			return Source{}, fmt.Errorf("%s has other initdata than the pods before it: give each a file of its own, or name the file in a trust file", pod.Title())
		}
	}
	if first == nil {
		return Source{}, ErrNoAnnotation
	}
	source, err := checked(*first, nil)
	source.Warnings = append(source.Warnings, manifest.Warnings...)
	return source, err
}
