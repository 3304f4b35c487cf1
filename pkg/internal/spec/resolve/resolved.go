// Package resolve checks a CcRuntime, fills in its defaults and turns it into a
// node spec. It is pure: it needs no cluster and no clock.
package resolve

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// Resolved is a CcRuntime with nothing left to interpret.
type Resolved struct {
	RuntimeName v1beta1.RuntimeName
	// Custom is true where the payload's own commands do the work. Spec is then empty.
	Custom bool
	Spec   nodespec.Spec
	// Inputs are empty for a custom payload.
	Inputs Inputs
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

// Class holds what goes on a RuntimeClass. A revision stores it.
type Class struct {
	Name string    `json:"name"`
	Shim kata.Shim `json:"shim"`
	// GPUSelector holds the labels that NVIDIA asks for. NodeSelector wins over it.
	GPUSelector map[string]string `json:"gpuSelector,omitempty"`
	// Overhead is Kata's figures with the user's on top; only the user's for a custom payload.
	Overhead     corev1.ResourceList `json:"overhead,omitempty"`
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
	// PermittedAnnotations are those that the pod policy lets through for this class alone. They are
	// whole names, sorted. They are not stored, because the policy follows the spec at once.
	PermittedAnnotations []string `json:"-"`
}

// Selects reports whether a node has the labels that the class asks for.
func (c Class) Selects(nodeLabels map[string]string) bool {
	wanted := labels.Merge(c.GPUSelector, c.NodeSelector)
	return labels.ValidatedSetSelector(wanted).Matches(labels.Set(nodeLabels))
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

// HandlerOf returns the class that the alias stands for. Any other name stays as it is.
func (r Resolved) HandlerOf(class string) string {
	if class == names.AliasClass && r.Alias != "" {
		return r.Alias
	}
	return class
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
