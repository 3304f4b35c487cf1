package kata

import (
	"slices"
	"strings"
)

// The names of the pod annotations that Kata reads.
const (
	AnnotationPrefix = "io.katacontainers."
	ConfigPrefix     = AnnotationPrefix + "config."
	// HypervisorPrefix starts the only annotations that Kata itself holds against a list, enable_annotations.
	HypervisorPrefix = ConfigPrefix + "hypervisor."
	// ConfigPathAnnotation has a shim before 4.0 load any file as its configuration.
	ConfigPathAnnotation = AnnotationPrefix + "config_path"
	// VirtiofsdArgsAnnotation gives arguments to a program that runs as root on the node.
	// The configurations of Kata 3 have it in enable_annotations.
	VirtiofsdArgsAnnotation = HypervisorPrefix + "virtio_fs_extra_args"
)

// HarmlessAnnotations tune a pod's own VM. They take no protection away from it or from the node.
var HarmlessAnnotations = []string{
	ConfigPrefix + "agent.cdh_api_timeout",
	ConfigPrefix + "agent.cdh_api_timeout_ms",
	ConfigPrefix + "agent.container_pipe_size",
	ConfigPrefix + "agent.enable_tracing",
	ConfigPrefix + "runtime.create_container_timeout",
	ConfigPrefix + "runtime.enable_vcpus_pinning",
	ConfigPrefix + "runtime.experimental_force_guest_pull",
	ConfigPrefix + "runtime.vfio_mode",
	AnnotationPrefix + "container.resource.swap_in_bytes",
	AnnotationPrefix + "container.resource.swappiness",
	AnnotationPrefix + "enable_vcpus_pinning",
}

// WeakeningAnnotations are the others that the shims up to NewestKnown take from any pod.
var WeakeningAnnotations = []string{
	ConfigPrefix + "agent.kernel_modules",
	ConfigPrefix + "agent.policy",
	ConfigPrefix + "runtime.agent_name",
	ConfigPrefix + "runtime.disable_guest_seccomp",
	ConfigPrefix + "runtime.disable_new_netns",
	ConfigPrefix + "runtime.enable_pprof",
	ConfigPrefix + "runtime.experimental",
	ConfigPrefix + "runtime.guest_selinux_label",
	ConfigPrefix + "runtime.hypervisor_name",
	ConfigPrefix + "runtime.internetworking_model",
	ConfigPrefix + "runtime.name",
	ConfigPrefix + "runtime.sandbox_bind_mounts",
	ConfigPrefix + "runtime.sandbox_cgroup_only",
	ConfigPrefix + "runtime.shared_mounts",
	ConfigPathAnnotation,
}

// NeedsPermission reports whether a pod may have an annotation only if its class allows it by name.
// That includes any that a later Kata adds.
func NeedsPermission(annotation string) bool {
	if strings.HasPrefix(annotation, HypervisorPrefix) {
		return annotation == VirtiofsdArgsAnnotation
	}
	return strings.HasPrefix(annotation, AnnotationPrefix) && !slices.Contains(HarmlessAnnotations, annotation)
}
