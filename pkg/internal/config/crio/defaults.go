package crio

import (
	"regexp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// LeakAdvice explains why a node that has a default annotation must not run CRI-O 1.32.0.
const LeakAdvice = "CRI-O 1.32.0 gives one pod's annotations to later pods of a handler that has default initdata: upgrade it to 1.32.1, " +
	"use a runtime-rs class, or apply the CcRuntime without spec.attestation and run `ccruntime initdata -f CCRUNTIME --add-to MANIFEST` for each workload"

var leakingRelease = regexp.MustCompile(`^(cri-o://)?1\.32\.0\b`)

// LeaksDefaultAnnotations takes a version such as 1.32.0-2.el9, with or without cri-o:// before it.
func LeaksDefaultAnnotations(version string) bool { return leakingRelease.MatchString(version) }

// HasDefaultAnnotations reports whether the drop-in for a spec gives some handler a default annotation.
func HasDefaultAnnotations(spec nodespec.Spec) bool {
	return slices.ContainsFunc(spec.Classes, func(class nodespec.Class) bool { return defaultInitData(spec, class) != "" })
}

// defaultInitData is empty for runtime-rs, which has the default in its own configuration.
func defaultInitData(spec nodespec.Spec, class nodespec.Class) string {
	if class.Shim().Rust {
		return ""
	}
	return spec.InitDataOf(class)
}
