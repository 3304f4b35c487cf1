// Package runtimeclass builds the RuntimeClasses of a resolved CcRuntime.
package runtimeclass

import (
	"maps"
	"slices"

	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Build returns the classes, then the alias if there is one. selector gives the
// labels of the nodes that can run a class; they win over the user's.
func Build(r resolve.Resolved, selector func(class string) map[string]string) []nodev1.RuntimeClass {
	var classes, alias []nodev1.RuntimeClass
	for _, class := range r.Classes {
		built := Of(class, selector(class.Name))
		classes = append(classes, built)
		if class.Name == r.Alias {
			twin := built.DeepCopy()
			twin.Name = names.AliasClass
			alias = append(alias, *twin)
		}
	}
	return append(classes, alias...)
}

// Of returns one class's RuntimeClass, which also selects the required labels.
func Of(class resolve.Class, required map[string]string) nodev1.RuntimeClass {
	built := nodev1.RuntimeClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: nodev1.SchemeGroupVersion.String(), Kind: "RuntimeClass"},
		ObjectMeta: metav1.ObjectMeta{Name: class.Name},
		Handler:    class.Name,
	}
	if len(class.Overhead) > 0 {
		built.Overhead = &nodev1.Overhead{PodFixed: class.Overhead.DeepCopy()}
	}
	labels := map[string]string{}
	maps.Copy(labels, class.GPUSelector)
	maps.Copy(labels, class.NodeSelector)
	maps.Copy(labels, required)
	if len(labels)+len(class.Tolerations) > 0 {
		built.Scheduling = &nodev1.Scheduling{NodeSelector: labels, Tolerations: slices.Clone(class.Tolerations)}
	}
	return built
}
