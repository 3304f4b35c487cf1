package input

import (
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Manifest is a file that may hold workloads.
type Manifest struct {
	// Data is the file as it was given, and Documents are its top-level values.
	Data      []byte
	Documents []any
	Objects   []Object
	Pods      []Pod
	// Warnings name each object that speaks of a RuntimeClass where no pod was read, and each whose annotations are too large.
	Warnings []string
}

// Workloads is like ParseManifest, but refuses a file that has no pod.
func Workloads(data []byte) (Manifest, error) {
	m, err := ParseManifest(data)
	if err != nil || len(m.Pods) > 0 {
		return m, err
	}
	return m, m.WithWarnings(fmt.Errorf("found no pod; the input holds %s: "+
		"give a Pod, or a workload with a pod template, such as a Deployment or a Job", Describe(m.Objects)))
}

// WithWarnings adds them to an error that says that something was not found, which they may explain.
func (m Manifest) WithWarnings(err error) error {
	for _, warning := range m.Warnings[:min(len(m.Warnings), maxFindings)] {
		err = fmt.Errorf("%w\n  %s", err, warning)
	}
	return err
}

// Pods returns only the pods of Workloads. A command calls Workloads, so that it can show the warnings.
func Pods(data []byte) ([]Pod, error) {
	m, err := Workloads(data)
	return m.Pods, err
}

// ParseManifest finds each pod spec in data, in any kind and at any depth. In Kubernetes' own kinds,
// a field that a pod cannot have is an *Error, because the cluster would not act on it.
func ParseManifest(data []byte) (Manifest, error) {
	docs, err := ofManifests.documentsIn(data)
	if err != nil {
		return Manifest{}, err
	}
	m := Manifest{Data: data}
	for _, doc := range docs {
		m.Documents = append(m.Documents, doc.value)
	}
	m.Objects, err = objectsOf(docs)
	if err != nil {
		return Manifest{}, err
	}
	var findings []resolve.Finding
	for i, object := range m.Objects {
		own, err := m.addPods(i)
		if err != nil {
			return Manifest{}, fmt.Errorf("%s: %w", object.Title(), err)
		}
		for _, finding := range own {
			findings = append(findings, resolve.Finding{Field: object.Title() + ": " + finding.Field, Message: finding.Message})
		}
	}
	return m, newError(findings)
}

// addPods returns what is wrong with them.
func (m *Manifest) addPods(index int) (findings []resolve.Finding, err error) {
	object := m.Objects[index]
	found := searchIn(object)
	if object.IsCore("Pod") && len(found.specs) == 0 {
		found.specs = []Path{{"spec"}}
	}
	first := len(m.Pods)
	for _, spec := range found.specs {
		r, err := readPod(object, spec, len(found.specs) > 1)
		if err != nil {
			return nil, err
		}
		r.pod.Object = index
		m.Pods, findings = append(m.Pods, r.pod), append(findings, r.errors...)
		for _, warning := range r.warnings {
			m.Warnings = append(m.Warnings, object.Title()+": "+warning.String())
		}
	}
	if len(found.specs) > 0 {
		findings = append(findings, object.Duplicates...)
		if meant, isMisspelt := object.misspeltKind(); isMisspelt {
			findings = append(findings, resolve.Finding{Field: "kind", Message: fmt.Sprintf("the cluster has no such kind: did you mean %q?", meant)})
		}
		m.Warnings = append(m.Warnings, sizeWarnings(object, m.Pods[first:])...)
	}
	return m.addStrays(found, findings), nil
}

// addStrays tells of each class that is named outside the pod specs, and returns the findings with any new ones.
func (m *Manifest) addStrays(found search, findings []resolve.Finding) []resolve.Finding {
	template, isBuiltIn := found.object.builtInTemplate()
	var skipped []string
	for _, stray := range found.strays {
		if !isBuiltIn || stray[len(stray)-1] != classKey {
			skipped = append(skipped, stray.String())
			continue
		}
		findings = slices.DeleteFunc(findings, func(f resolve.Finding) bool { return f.Field == stray.String() })
		findings = append(findings, resolve.Finding{Field: stray.String(), Message: "unknown field: it belongs in " + template.Child("spec").String()})
		break
	}
	if len(skipped) > 0 {
		m.Warnings = append(m.Warnings, fmt.Sprintf("%s: skipped %s, which has a runtimeClassName but is not a pod spec: give a pod that is made from it",
			found.object.Title(), phrase.Some(skipped)))
	}
	return findings
}
