package resolve

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// The keys of the default done labels.
const (
	KataDoneKey      = "katacontainers.io/kata-runtime"
	enclaveCCDoneKey = "confidentialcontainers.org/enclave-cc"
)

var taintEffects = []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

func checkScheduling(f *Findings, spec *v1beta1.CcRuntimeSpec) {
	f.refuseAll(metavalidation.ValidateLabelSelector(spec.CcNodeSelector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("ccNodeSelector")))
	checkTolerations(f, spec.CcTolerations, specPath.Child("ccTolerations"))
	for i, key := range spec.StartupTaints {
		path := specPath.Child("startupTaints").Index(i)
		f.refuseEach(path, key, validation.IsQualifiedName(key))
		if strings.HasPrefix(key, "node.kubernetes.io/") || strings.HasPrefix(key, names.NodeRolePrefix) {
			f.refuse(path, "%s is Kubernetes' own taint, and must not be lifted: use a key of your own, such as example.com/kata-not-ready", key)
		}
	}
}

// checkTolerations applies the API server's rules for a pod.
func checkTolerations(f *Findings, tolerations []corev1.Toleration, listPath *field.Path) {
	for i, toleration := range tolerations {
		path := listPath.Index(i)
		if toleration.Key != "" {
			f.refuseEach(path.Child("key"), toleration.Key, validation.IsQualifiedName(toleration.Key))
		}
		switch toleration.Operator {
		case "", corev1.TolerationOpEqual:
			f.refuseEach(path.Child("value"), toleration.Value, validation.IsValidLabelValue(toleration.Value))
			if toleration.Key == "" {
				f.refuse(path.Child("operator"), "must be Exists where there is no key")
			}
		case corev1.TolerationOpExists:
			if toleration.Value != "" {
				f.refuse(path.Child("value"), "must be empty where the operator is Exists")
			}
		default:
			f.refuse(path.Child("operator"), "%q is not supported: use Equal or Exists", toleration.Operator)
		}
		if !slices.Contains(taintEffects, toleration.Effect) {
			f.refuse(path.Child("effect"), "%q is not an effect: use NoSchedule, PreferNoSchedule or NoExecute", toleration.Effect)
		}
		if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
			f.refuse(path.Child("tolerationSeconds"), "needs the effect NoExecute")
		}
	}
}

func resolveDoneLabels(f *Findings, spec *v1beta1.CcRuntimeSpec, custom bool) (install, uninstall Label) {
	install = Label{KataDoneKey, "true"}
	if spec.RuntimeName == v1beta1.RuntimeEnclaveCC {
		install.Key = enclaveCCDoneKey
	}
	installPath, uninstallPath := configPath.Child("installDoneLabel"), configPath.Child("uninstallDoneLabel")
	install = resolveOneLabel(f, spec.Config.InstallDoneLabel, install, installPath)
	stock := Label{install.Key, "cleanup"}
	uninstall = resolveOneLabel(f, spec.Config.UninstallDoneLabel, stock, uninstallPath)

	if strings.HasPrefix(install.Key, names.NodeRolePrefix) || SelectsOn(spec.CcNodeSelector, install.Key) {
		f.refuse(installPath, "%s also selects nodes, and would be taken off them at removal: use a label of its own", install.Key)
	}
	switch {
	case custom && install == uninstall:
		f.refuse(uninstallPath, "is the same as installDoneLabel, so the two states cannot be told apart: use the value cleanup")
	case !custom && uninstall != stock:
		f.warn(uninstallPath, "has no effect, because only a custom payload sets it: remove it")
	}
	return install, uninstall
}

func resolveOneLabel(f *Findings, labels map[string]string, fallback Label, path *field.Path) Label {
	if len(labels) > 1 {
		f.refuse(path, "has %d labels: keep one", len(labels))
		return fallback
	}
	problems := metavalidation.ValidateLabels(labels, path)
	f.refuseAll(problems)
	for key, value := range labels {
		if len(problems) == 0 {
			return Label{key, value}
		}
	}
	return fallback
}

// SelectsOn reports whether a selector, which may be nil, names a label.
func SelectsOn(selector *metav1.LabelSelector, key string) bool {
	if selector == nil {
		return false
	}
	_, found := selector.MatchLabels[key]
	return found || slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key })
}
