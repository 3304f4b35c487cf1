package podcheck

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/runtimeclass"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Imagine returns the cluster that some CcRuntimes would make, without its nodes.
func Imagine(runtimes []resolve.Resolved, isOnCRIO bool) Cluster {
	cluster := Cluster{Runtimes: runtimes, IsOnCRIO: isOnCRIO, NodesAreHidden: true, isImagined: true}
	for _, runtime := range runtimes {
		cluster.Classes = append(cluster.Classes, runtimeclass.Build(runtime, func(string) map[string]string { return nil })...)
	}
	return cluster
}

func (c Cluster) runtimeWith(handler string) (resolve.Resolved, bool) {
	for _, runtime := range c.Runtimes {
		if slices.ContainsFunc(runtime.Classes, func(class resolve.Class) bool { return class.Name == handler }) {
			return runtime, true
		}
	}
	return resolve.Resolved{}, false
}

// checkWithNoNode holds the pod against a node of which only the CcRuntimes tell.
func (r *request) checkWithNoNode(cluster Cluster) findings {
	c := nodeCheck{request: r, node: &corev1.Node{}, isImagined: true}
	// No container runtime in use lacks these two.
	c.report.Features = result.Features{result.Seccomp: result.Supported, result.Sysctls: result.Supported}
	if cluster.isImagined && !cluster.IsOnCRIO {
		c.report.Runtime = "containerd://"
	}
	for _, runtime := range cluster.Runtimes {
		for _, workload := range runtime.Spec.Workloads {
			c.report.Workloads = append(c.report.Workloads, result.Workload(workload))
		}
		for _, class := range runtime.Spec.Classes {
			if class.Name == r.class.Handler {
				c.report.Classes, c.report.InitData = []result.Class{imagineClass(runtime.Spec, class)}, initdata.Describe(runtime.Spec.InitData)
			}
		}
	}
	c.checkFeatures()
	c.checkSysctls()
	c.checkAnnotations()
	if c.isKata() {
		c.checkInitData()
	}
	return c.findings
}

// imagineClass is what a node would report of a class, so far as Kata's defaults and the spec tell.
func imagineClass(spec nodespec.Spec, class nodespec.Class) result.Class {
	overrides := kataconfig.ReadOverrides(class.Shim(), []byte(class.KataConfig))
	enabled := overrides.Annotations
	if enabled == nil {
		enabled = kataconfig.ShippedAnnotations(class.Shim(), spec.KataRelease())
	}
	imagined := result.Class{
		Name: class.Name, Shim: class.ShimName, Ready: true,
		Features:    result.Features{result.Seccomp: result.Unsupported}.With(overrides.Features),
		Annotations: slices.Concat(enabled, class.AllowedAnnotations), CRIOAnnotations: class.CRIOAnnotations,
	}
	if spec.InitDataOf(class) != "" {
		imagined.InitData = result.ByShim // The rules know where a pod must bring it.
	}
	return imagined
}
