package podrules

import (
	"fmt"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

const (
	memoryAnnotation = kata.HypervisorPrefix + "default_memory"
	vCPUsAnnotation  = kata.HypervisorPrefix + "default_vcpus"
)

// total is the CEL for a pod's requests or limits of a resource, as the kubelet counts them: the sum
// over the containers that run together, or more if an init container or the pod itself has more.
func total(kind, resource string) string {
	amount := fmt.Sprintf(`quantity(c.?resources.?%s.?%s.orValue("0")).asApproximateFloat()`, kind, resource)
	return `([$running.map(c, ` + amount + `).sum()] + ($initContainers + [$spec]).map(c, ` + amount + `)).max()`
}

// needed is the CEL for the sum of the requests, in which a container that has only a limit requests that.
func needed(resource string) string {
	return fmt.Sprintf(`$running.map(c, quantity(c.?resources.?requests.?%s.or(c.?resources.?limits.?%[1]s).orValue("0")).asApproximateFloat()).sum()`, resource)
}

// Memory is in MiB, and processors in thousandths.
var sizingVariables = []Variable{
	{"running", `$spec.containers + $initContainers.filter(c, c.?restartPolicy.orValue("") == "Always")`},
	{"memoryLimit", total("limits", "memory") + ` / 1048576.0`},
	{"cpuLimit", total("limits", "cpu") + ` * 1000.0`},
	{"memoryAsked", `int([` + needed("memory") + ` / 1048576.0, ` + total("requests", "memory") + ` / 1048576.0, double($memoryLimit)].max())`},
	{"cpuAsked", `int([` + needed("cpu") + ` * 1000.0, ` + total("requests", "cpu") + ` * 1000.0, double($cpuLimit)].max() + 0.5)`},

	{"ignoresLimits", `$isOnCRIO && $facts.sizing in ["boot", "limits"]`},
	{"usesLimits", `!$ignoresLimits && $facts.sizing != "cloud"`},
	{"dropsDefault", `$usesLimits && $facts.sizing == "limits" && $memoryLimit + $cpuLimit > 0.0`},
	// The Go shim takes a number of MiB, and runtime-rs also a size such as 4GiB.
	{"annotatedMemory", annotation(memoryAnnotation) + `.replace("B", "")`},
	{"baseMemory", `$dropsDefault ? double($facts.overheadMemory) :
		$annotatedMemory.matches("^[0-9]{1,9}$") ? double($annotatedMemory) :
		$annotatedMemory.matches("^[0-9]{1,9}[MG]i?$") ? quantity($annotatedMemory).asApproximateFloat() / 1048576.0 : double($facts.memory)`},
	{"annotatedVCPUs", annotation(vCPUsAnnotation)},
	{"baseVCPUs", `double($dropsDefault ? $facts.overheadVCPUs : $annotatedVCPUs.matches("^[0-9]{1,4}([.][0-9]{1,9})?$") ? $annotatedVCPUs : $facts.vCPUs)`},
	{"vmMemory", `int($baseMemory + ($usesLimits ? $memoryLimit : 0.0))`},
	{"vmVCPUs", `[1, (int($baseVCPUs * 1000.0 + ($usesLimits ? $cpuLimit : 0.0) + 0.5) + 999) / 1000].max()`},
	{"hasOnlyOverhead", `$dropsDefault && $memoryLimit == 0.0`},

	{"resizing", `$containers.filter(c, has(c.resizePolicy)).map(c, c.name)`},
	{"withHostGPU", `$containers.filter(c, "nvidia.com/gpu" in c.?resources.?limits.orValue({})).map(c, c.name)`},
}

const (
	lacksMemory = `the pod asks for {$memoryAsked} MiB and its VM gets {$vmMemory} MiB, because `
	lacksCPU    = `the pod asks for {$cpuAsked}m and its VM gets {$vmVCPUs} vCPU, because `
	byLimits    = `Kata sizes a VM by limits and never by requests: `
	notOnCRIO   = `{$className} sizes a VM at boot, when CRI-O has told it of no limit: set the annotation `
)

var sizingRules = []Rule{{
	Name: "memory-without-limit", Subject: "resources.requests.memory", Answer: No,
	when:    `$usesLimits && !$hasOnlyOverhead && $memoryAsked > $vmMemory`,
	message: lacksMemory + byLimits + `set resources.limits.memory on each container`,
}, {
	Name: "cpu-without-limit", Subject: "resources.requests.cpu", Answer: No,
	when:    `$usesLimits && $cpuAsked > $vmVCPUs * 1000`,
	message: lacksCPU + byLimits + `set resources.limits.cpu and resources.limits.memory on each container`,
}, {
	Name: "cpu-limit-alone", Subject: "resources.limits.memory", Answer: No,
	when:    `$hasOnlyOverhead`,
	message: `{$className} gives a pod that has only a CPU limit a VM of {$vmMemory} MiB: set a memory limit on each container`,
}, {
	Name: "memory-on-crio", Subject: "resources", Answer: No,
	when:    `$ignoresLimits && $memoryAsked > $vmMemory`,
	message: lacksMemory + notOnCRIO + memoryAnnotation,
}, {
	Name: "cpu-on-crio", Subject: "resources", Answer: No,
	when:    `$ignoresLimits && $cpuAsked > $vmVCPUs * 1000`,
	message: lacksCPU + notOnCRIO + vCPUsAnnotation,
}, {
	Name: "resize-in-place", Subject: "resizePolicy", Answer: Yes,
	when:    `$facts.sizing != "hotplug" && size($resizing) > 0`,
	message: `the VM of {$className} keeps the size that it boots with, so a resize cannot give {$resizing...} more`,
}, {
	Name: "host-gpu", Subject: "nvidia.com/gpu", Answer: No,
	when:    `$facts.hasGPU == "true" && size($withHostGPU) > 0`,
	message: `names a GPU of the host's containers, and {$className} passes a whole GPU to its VM: ask for nvidia.com/pgpu`,
}, {
	Name: "host-gpu-without-passthrough", Subject: "nvidia.com/gpu", Answer: No,
	when:    `$facts.hasGPU == "false" && $facts.sizing != "cloud" && size($withHostGPU) > 0`,
	message: `names a GPU that the node's kernel drives, which a VM cannot use: ask for nvidia.com/pgpu under a class such as kata-qemu-nvidia-gpu`,
}}
