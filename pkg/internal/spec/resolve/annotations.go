package resolve

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// wholeAnnotation spells out an entry of allowedAnnotations, such as default_memory or runtime.disable_new_netns.
func wholeAnnotation(entry string) string {
	switch section, _, _ := strings.Cut(entry, "."); section {
	case "io":
		return entry
	case "agent", "runtime":
		return kata.ConfigPrefix + entry
	default:
		return kata.HypervisorPrefix + entry
	}
}

func isHypervisorSetting(entry string) bool {
	return strings.HasPrefix(wholeAnnotation(entry), kata.HypervisorPrefix)
}

// needsInstaller reports whether an entry means something only in Kata's configuration, and nothing to the pod policy.
func needsInstaller(entry string) bool {
	return isHypervisorSetting(entry) && !kata.NeedsPermission(wholeAnnotation(entry))
}

// allowSetting adds a hypervisor setting, by its short name or its whole annotation, to those that Kata lets a pod change.
func allowSetting(f *Findings, handler *nodespec.Class, entry string, path *field.Path) {
	setting := strings.TrimPrefix(entry, kata.HypervisorPrefix)
	if !settingName.MatchString(setting) || strings.HasPrefix(setting, "io.") {
		f.refuse(path, "%q is not a hypervisor setting: give a name such as default_memory", entry)
		return
	}
	if problem := kataconfig.CheckAnnotation(setting, nil); problem != "" {
		f.warn(path, "%s", problem)
	}
	if at, found := slices.BinarySearch(handler.AllowedAnnotations, setting); !found {
		handler.AllowedAnnotations = slices.Insert(handler.AllowedAnnotations, at, setting)
	}
}

// resolvePermittedAnnotations are those that the pod policy refuses unless a class allows them, and that this class does.
// The node spec has the hypervisor's, since an environment variable can allow them too.
func resolvePermittedAnnotations(f *Findings, class declaredClass, node nodespec.Spec) []string {
	var allowed []string
	for i, entry := range class.AllowedAnnotations {
		if !isHypervisorSetting(entry) {
			checkAnnotation(f, wholeAnnotation(entry), class.path.Child("allowedAnnotations").Index(i))
		}
		allowed = append(allowed, wholeAnnotation(entry))
	}
	for _, handler := range node.Classes {
		if handler.Name == class.name() && slices.Contains(handler.AllowedAnnotations, virtiofsdArgs) {
			allowed = append(allowed, kata.VirtiofsdArgsAnnotation)
		}
	}
	return sortedSet(slices.DeleteFunc(allowed, func(annotation string) bool { return !kata.NeedsPermission(annotation) }))
}

var virtiofsdArgs = strings.TrimPrefix(kata.VirtiofsdArgsAnnotation, kata.HypervisorPrefix)

func checkAnnotation(f *Findings, annotation string, path *field.Path) {
	switch {
	case !strings.HasPrefix(annotation, kata.AnnotationPrefix):
		f.refuse(path, "%q is not one of Kata's annotations: give a name such as default_memory or runtime.disable_guest_seccomp", annotation)
	case kata.NeedsPermission(annotation) && !slices.Contains(kata.WeakeningAnnotations, annotation):
		nearest, _ := spelling.Nearest(annotation, kata.WeakeningAnnotations)
		f.warn(path, "Kata up to %s does not read %s: the nearest is %s", kata.NewestKnown, annotation, nearest)
	}
}

// ConfigPathRisk explains how pods could become root on CRI-O nodes that no admission policy protects.
// It is nil if the payload has no such hole, or the spec accepts the risk.
func ConfigPathRisk(cr *v1beta1.CcRuntime) *Finding {
	spec, config := &cr.Spec, &cr.Spec.Config
	if spec.RuntimeName == v1beta1.RuntimeEnclaveCC || slices.Contains(spec.AcceptRisks, v1beta1.RiskRootOnNodes) {
		return nil
	}
	path, fix := configPath.Child("payloadImage"), "use Kata 4.0 or later"
	var cause string
	switch release := kata.TaggedRelease(string(config.PayloadImage)); {
	case config.InstallType == v1beta1.InstallOSNative:
		path, cause = configPath.Child("installType"), "the Kata of the OS image may be older than 4.0"
		fix += " with installType bundle"
	case config.RuntimeImage != "":
		path, cause = configPath.Child("runtimeImage"), "this image may bring a Kata that is older than 4.0"
		fix = "remove it"
	case release == 0:
		cause = "its tag names no release, so its Kata may be older than 4.0"
		fix += " and name it, as in kata-deploy:4.1.0 or kata-deploy:4.1.0@sha256:DIGEST"
	case release.ReadsConfigPath():
		cause = fmt.Sprintf("Kata %s is older than 4.0", release)
	default:
		return nil
	}
	return &Finding{path.String(), fmt.Sprintf(
		"%s. On CRI-O, any pod's author can then become root on the node with the annotation %s, "+
			"and a cluster before Kubernetes 1.30 or OpenShift 4.17 has no admission policy to refuse it. "+
			"Upgrade the cluster; or %s; or add %s to spec.acceptRisks",
		cause, kata.ConfigPathAnnotation, fix, v1beta1.RiskRootOnNodes)}
}
