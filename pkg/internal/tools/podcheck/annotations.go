package podcheck

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

func isCRIOAnnotation(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return strings.HasPrefix(key, "io.kubernetes.cri-o.") || strings.HasSuffix(domain, ".crio.io") || key == "io.containers.trace-syscall"
}

func (r *request) checkOuterAnnotations(problems *findings) {
	for _, key := range r.OuterAnnotations {
		if _, onPod := r.Annotations[key]; !onPod && (isCRIOAnnotation(key) || strings.HasPrefix(key, kata.AnnotationPrefix)) {
			problems.add(No, key, "is on the %s, where no runtime sees it: move it to the pod template's metadata", r.Kind)
		}
	}
}

func (c *nodeCheck) checkAnnotations() {
	for _, key := range slices.Sorted(maps.Keys(c.Annotations)) {
		switch {
		case strings.HasPrefix(key, kata.AnnotationPrefix):
			c.checkKataAnnotation(key)
		case isCRIOAnnotation(key):
			c.checkCRIOAnnotation(key)
		}
	}
}

func (c *nodeCheck) checkKataAnnotation(key string) {
	setting, guarded := strings.CutPrefix(key, kata.HypervisorPrefix)
	class := c.reportedClass()
	// Kata takes each entry as a regular expression that may match anywhere in the name.
	enables := func(pattern string) bool {
		matched, err := regexp.MatchString(pattern, setting)
		return err == nil && matched
	}
	switch {
	case !c.isKata():
		c.add(No, key, "only Kata reads it: set runtimeClassName to a Kata class")
	case !guarded || slices.ContainsFunc(class.Annotations, enables):
	case c.isImagined || class.Name == "" || c.report.Truncated && class.Annotations == nil:
		c.add(Unknown, key, "it is unknown which hypervisor settings %s lets a pod change: "+
			"to be sure, add %s to that class's allowedAnnotations in the CcRuntime", c.class.Handler, setting)
	default:
		c.add(No, key, "%s does not let a pod change %s: add it to that class's allowedAnnotations in the CcRuntime", class.Name, setting)
	}
}

// runtime reads like containerd://2.2.1, and is empty if nothing names it.
func (c *nodeCheck) runtime() string {
	return cmp.Or(c.node.Status.NodeInfo.ContainerRuntimeVersion, c.report.Runtime)
}

func (c *nodeCheck) checkCRIOAnnotation(key string) {
	if name, _, _ := strings.Cut(c.runtime(), "://"); name != "" && name != "cri-o" {
		c.add(No, key, "only CRI-O reads it, and the node runs %s", name)
		return
	}
	if c.crioAllows(key) && slices.Contains(userNamespaceAnnotations, key) {
		c.checkKubeletLeavesUsers(key)
	}
}

// crioAllows adds a finding unless the handler or the pod's workload allows an annotation.
func (c *nodeCheck) crioAllows(key string) bool {
	// CRI-O goes by prefix, because some annotations end in a container's name.
	allows := func(allowed []string) bool {
		return slices.ContainsFunc(allowed, func(name string) bool { return strings.HasPrefix(key, name) })
	}
	if c.class.Handler == "" && allows(c.report.RuntimeAnnotations) || allows(c.reportedClass().CRIOAnnotations) {
		return true
	}
	var active, activeAllowing, activators []string
	for _, workload := range c.report.Workloads {
		_, activated := c.Annotations[workload.ActivationAnnotation]
		if activated {
			active = append(active, workload.Name)
		}
		if allows(workload.AllowedAnnotations) {
			activators = append(activators, workload.ActivationAnnotation+" (workload "+workload.Name+")")
			if activated {
				activeAllowing = append(activeAllowing, workload.Name)
			}
		}
	}
	// Of a handler that is neither the default nor ours, the report lacks the list.
	answer, verb := No, "drops"
	if c.isImagined || c.class.Handler != "" && c.reportedClass().Name == "" {
		answer, verb = Unknown, "may drop"
	}
	switch {
	case len(activeAllowing) > 0 && len(activeAllowing) == len(active):
		return true
	case len(activeAllowing) > 0:
		c.add(Unknown, key, "the pod activates the workloads %s, of which CRI-O picks one at random: activate only %s",
			strings.Join(active, " and "), activeAllowing[0])
	case len(activators) > 0:
		c.add(answer, key, "CRI-O %s it, because the pod activates no workload that allows it: add the annotation %s", verb, strings.Join(activators, " or "))
	case !c.knowsWorkloads():
		c.add(Unknown, key, "it is unknown which workloads the node's CRI-O has; "+
			"the pod needs the activation annotation of one that allows it, such as io.openshift.builder on OpenShift")
	default:
		c.add(answer, key, "CRI-O %s it, because no workload allows it: %s", verb, c.workloadAdvice(key))
	}
	return false
}

// knowsWorkloads tells a report that lists none from one that could not list them.
func (c *nodeCheck) knowsWorkloads() bool {
	succeeded := c.reported && c.report.OK
	complete := succeeded && !c.report.Truncated && c.report.Action != result.Preflight
	return complete || len(c.report.Workloads) > 0 && !c.isImagined
}

func (c *nodeCheck) workloadAdvice(key string) string {
	allowed := slices.Clone(c.report.RuntimeAnnotations)
	for _, workload := range c.report.Workloads {
		allowed = append(allowed, workload.AllowedAnnotations...)
	}
	// The names share a long start, so only what follows it tells a slip.
	const shared = "io.kubernetes.cri-o."
	for _, name := range allowed {
		if _, isSlip := spelling.Nearest(strings.TrimPrefix(key, shared), []string{strings.TrimPrefix(name, shared)}); isSlip && name != key {
			return "did you mean " + name + "?"
		}
	}
	return "add one to a CcRuntime's spec.crio.workloads, and its activation annotation to the pod"
}
