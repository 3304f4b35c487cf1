package resolve

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

const (
	classPrefix  = "kata-"
	defaultClass = classPrefix + "qemu"
)

// declaredClass is a class and the place where the user wrote it.
type declaredClass struct {
	v1beta1.RuntimeClass
	path, namePath *field.Path
}

func (c declaredClass) name() string { return string(c.Name) }

func (c declaredClass) shim() kata.Shim { return kata.Lookup(cmp.Or(c.Shim, c.name())) }

// resolveDeclaredClasses returns the classes sorted by name, from whichever field has them.
func resolveDeclaredClasses(f *Findings, config *v1beta1.InstallConfig, custom bool) []declaredClass {
	var classes []declaredClass
	add := func(class v1beta1.RuntimeClass, path, namePath *field.Path) {
		if slices.ContainsFunc(classes, func(c declaredClass) bool { return c.Name == class.Name }) {
			f.refuse(path, "%s is listed twice: keep one", class.Name)
			return
		}
		classes = append(classes, declaredClass{class, path, namePath})
	}
	listPath, namesPath := configPath.Child("runtimeClasses"), configPath.Child("runtimeClassNames")
	for i, class := range config.RuntimeClasses {
		add(class, listPath.Index(i), listPath.Index(i).Child("name"))
	}
	if len(classes) == 0 {
		for i, name := range config.RuntimeClassNames {
			add(v1beta1.RuntimeClass{Name: name}, namesPath.Index(i), namesPath.Index(i))
		}
	} else if len(config.RuntimeClassNames) > 0 {
		f.warn(namesPath, "has no effect together with runtimeClasses: move its names there")
	}
	if len(classes) == 0 && !custom {
		add(v1beta1.RuntimeClass{Name: defaultClass}, listPath, listPath)
	}
	slices.SortFunc(classes, func(a, b declaredClass) int { return strings.Compare(a.name(), b.name()) })
	return classes
}

func resolveAlias(f *Findings, config *v1beta1.InstallConfig, classes []declaredClass, custom bool) string {
	target := config.DefaultRuntimeClassName
	// A custom payload with no list has classes of its own choosing.
	if target == "" || len(classes) == 0 {
		return ""
	}
	var listed []string
	for _, class := range classes {
		listed = append(listed, class.name())
	}
	if !slices.Contains(listed, target) {
		f.refuse(configPath.Child("defaultRuntimeClassName"), "%q is not among the classes (%s): add it to runtimeClasses, or name one of those", target, strings.Join(listed, ", "))
		return ""
	}
	if custom && (!strings.HasPrefix(target, classPrefix) || slices.Contains(listed, names.AliasClass)) {
		return ""
	}
	return target
}

// resolveHandler is the part of a native class that reaches the node.
func resolveHandler(f *Findings, class declaredClass) nodespec.Class {
	checkShim(f, class)
	if class.PullType != "" && class.PullType != v1beta1.PullTypeGuest {
		f.refuse(class.path.Child("pulltype"), "%q is not a pull type: use %s, or leave it empty", class.PullType, v1beta1.PullTypeGuest)
	}
	handler := nodespec.Class{
		Name:        class.name(),
		Snapshotter: class.Snapshotter,
		GuestPull:   class.PullType == v1beta1.PullTypeGuest,
		KataConfig:  class.KataConfig,
		Debug:       class.Debug, CRIOAnnotations: sortedSet(class.CRIOAnnotations), KataCreateTimeout: int64(class.CreateTimeoutSeconds),
	}
	if shim := class.shim().Name; classPrefix+shim != class.name() && class.Shim != "" {
		handler.ShimName = shim
	}
	for i, entry := range class.AllowedAnnotations {
		if isHypervisorSetting(entry) {
			allowSetting(f, &handler, entry, class.path.Child("allowedAnnotations").Index(i))
		}
	}
	return handler
}

// resolveRuntimeClass is the part of a class that stays in the cluster.
func resolveRuntimeClass(f *Findings, class declaredClass, nodes *metav1.LabelSelector, custom bool) Class {
	selectorPath := class.path.Child("nodeSelector")
	f.refuseAll(metavalidation.ValidateLabels(class.NodeSelector, selectorPath))
	if nodes != nil {
		for key, value := range class.NodeSelector {
			if selected, both := nodes.MatchLabels[key]; both && selected != value {
				f.refuse(selectorPath, "wants %s=%s where spec.ccNodeSelector wants %q, so no node could run the class: make them agree", key, value, selected)
			}
		}
	}
	checkTolerations(f, class.Tolerations, class.path.Child("tolerations"))
	for i, toleration := range class.Tolerations {
		if slices.ContainsFunc(class.Tolerations[:i], func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }) {
			f.refuse(class.path.Child("tolerations").Index(i), "repeats an earlier toleration, which a RuntimeClass may not: keep one")
		}
	}
	for name, quantity := range class.Overhead {
		checkOverhead(f, name, quantity, class.path.Child("overhead").Key(string(name)))
	}
	overhead := class.Overhead.DeepCopy()
	if !custom {
		overhead = class.nativeOverhead()
	}
	resolved := Class{Name: class.name(), Shim: class.shim(), Overhead: overhead, NodeSelector: maps.Clone(class.NodeSelector), Tolerations: slices.Clone(class.Tolerations)}
	if !custom {
		resolved.GPUSelector = class.gpuSelector()
	}
	return resolved
}

func (c declaredClass) nativeOverhead() corev1.ResourceList {
	shim := c.shim()
	overhead := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(shim.CPU),
		corev1.ResourceMemory: resource.MustParse(shim.Memory),
	}
	maps.Copy(overhead, withoutHuge(c.Overhead))
	return overhead
}

func withoutHuge(overhead corev1.ResourceList) corev1.ResourceList {
	kept := overhead.DeepCopy()
	maps.DeleteFunc(kept, func(_ corev1.ResourceName, quantity resource.Quantity) bool { return isHuge(quantity) })
	return kept
}

// isHuge guards exact arithmetic, which on a value such as 1e999999999 does not end.
func isHuge(quantity resource.Quantity) bool {
	return !(math.Abs(quantity.AsApproximateFloat64()) < 1e15)
}

// checkOverhead applies the API server's rules for a RuntimeClass.
func checkOverhead(f *Findings, name corev1.ResourceName, quantity resource.Quantity, path *field.Path) {
	if isHuge(quantity) {
		f.refuse(path, "is larger than any node: give a size such as 320Mi")
		return
	}
	whole := quantity.MilliValue()%1000 == 0
	extended := strings.Contains(string(name), "/")
	isBasic := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
	standard := isBasic || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
	f.refuseEach(path, string(name), validation.IsQualifiedName(string(name)))
	switch {
	case !standard && !extended:
		f.refuse(path, "is not a resource: use cpu, memory, ephemeral-storage, hugepages-<size> or <domain>/<name>")
	case quantity.Sign() < 0:
		f.refuse(path, "%s is negative: give zero or more", &quantity)
	case extended && !whole:
		f.refuse(path, "%s is not a whole number, as an extended resource must be", &quantity)
	case name == corev1.ResourceMemory && quantity.Sign() > 0 && quantity.CmpInt64(1<<20) < 0:
		f.warn(path, "%s is less than one mebibyte: write the unit as in 320Mi", &quantity)
	}
}
