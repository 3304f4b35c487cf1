// Package initdatafile finds initdata in a user's file, and adds it to the pods of a manifest.
package initdatafile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	// Runtime is nil unless the file is a CcRuntime.
	Runtime *resolve.Resolved
}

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
		source.Warnings = append(source.Warnings, "the digest and the annotation are those of this text as UTF-8 with LF line ends; another tool that encodes the file as it is gets another digest")
	}
	return source, err
}

func checked(document initdata.Document, err error) (Source, error) {
	if err != nil {
		return Source{}, err
	}
	return Source{Document: document, Findings: document.Check()}, nil
}

func fromObjects(data []byte) (Source, error) {
	objects, err := input.Objects(data)
	if err != nil {
		return Source{}, err
	}
	if slices.ContainsFunc(objects, func(o input.Object) bool { return strings.EqualFold(o.Kind, v1beta1.Kind) }) {
		return fromCcRuntime(data)
	}
	pods, err := input.Pods(data)
	if len(pods) == 0 {
		return Source{}, fmt.Errorf("found no initdata; the input holds %s: give a CcRuntime, a workload that has the annotation, the annotation's value, or the TOML", input.Describe(objects))
	} else if err != nil {
		return Source{}, err
	}
	return fromPods(pods)
}

func fromCcRuntime(data []byte) (Source, error) {
	cr, err := input.UsableCcRuntime(data)
	if err != nil {
		return Source{}, err
	}
	resolved, findings := resolve.Resolve(cr)
	if resolved.Attestation == nil {
		return Source{}, errors.New("spec.attestation: is required: give at least kbs.url, the key broker's address")
	}
	source := Source{Document: resolved.Attestation.InitData, Runtime: &resolved}
	for _, warning := range findings.Warnings {
		if strings.HasPrefix(warning.Field, "spec.attestation") {
			source.Warnings = append(source.Warnings, warning.String())
		}
	}
	return source, nil
}

func fromPods(pods []input.Pod) (Source, error) {
	var first *initdata.Document
	for _, pod := range pods {
		value, isSet := pod.Annotations[initdata.Annotation]
		if !isSet {
			continue
		}
		document, err := initdata.Decode(value)
		switch {
		case err != nil:
			return Source{}, fmt.Errorf("%s/%s: %s %w", pod.Kind, pod.Name, initdata.Annotation, err)
		case first == nil:
			first = &document
		case first.Text != document.Text:
			return Source{}, fmt.Errorf("%s/%s has other initdata than the workloads before it: give each a file of its own", pod.Kind, pod.Name)
		}
	}
	if first == nil {
		return Source{}, fmt.Errorf("no pod has the annotation %s: to add it, give the CcRuntime with -f, and this file with --add-to", initdata.Annotation)
	}
	return checked(*first, nil)
}
