// Package resolve checks a CcRuntime, fills in its defaults and turns it into a
// node spec. It is pure: it needs no cluster and no clock.
package resolve

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// Resolved is a CcRuntime with nothing left to interpret.
type Resolved struct {
	RuntimeName v1beta1.RuntimeName
	// Custom is true where the payload's own commands do the work. Spec is then empty.
	Custom bool
	Spec   nodespec.Spec
	// WithoutDefaults is Spec less the defaults of its classes and the hook's nydus. The first release installed this.
	WithoutDefaults nodespec.Spec
	// Classes are sorted by name, and do not include the alias.
	Classes []Class
	// Alias is the class that is also offered as "kata", if any.
	Alias string
	// PullSecret is empty for none. PullPolicy is never empty.
	PullSecret string
	PullPolicy corev1.PullPolicy
	// Attestation is nil without spec.attestation.
	Attestation *Attestation
	// Windows is empty if nodes may be disrupted at any time.
	Windows []Window
	// InstallDone and UninstallDone always have a key.
	InstallDone, UninstallDone Label
}

// WithoutGPUSelectors returns a copy whose classes select their nodes as they did in the first release.
func (r Resolved) WithoutGPUSelectors() Resolved {
	r.Classes = slices.Clone(r.Classes)
	for i := range r.Classes {
		r.Classes[i].GPUSelector = nil
	}
	return r
}

// Class holds what goes on a RuntimeClass.
type Class struct {
	Name string
	Shim kata.Shim
	// GPUSelector holds the labels that NVIDIA asks for. NodeSelector wins over it.
	GPUSelector map[string]string
	// Overhead is Kata's figures with the user's on top; only the user's for a custom payload.
	Overhead     corev1.ResourceList
	NodeSelector map[string]string
	Tolerations  []corev1.Toleration
	// PermittedAnnotations are those that the pod policy lets through for this class alone. They are whole names, sorted.
	PermittedAnnotations []string
}

// PermittedAnnotations are those of one class. A class that the CcRuntime lacks has none.
func (r Resolved) PermittedAnnotations(class string) []string {
	for i := range r.Classes {
		if r.Classes[i].Name == class {
			return r.Classes[i].PermittedAnnotations
		}
	}
	return nil
}

// Label is one node label.
type Label struct{ Key, Value string }

// Finding is one thing wrong with a CcRuntime.
type Finding struct {
	// Field is a path such as spec.config.runtimeClasses[1].name.
	Field string
	// Message gives the cause and the fix.
	Message string
}

func (f Finding) String() string { return f.Field + ": " + f.Message }

// Findings are all that one pass found. Errors make the CcRuntime unusable.
type Findings struct{ Errors, Warnings []Finding }
