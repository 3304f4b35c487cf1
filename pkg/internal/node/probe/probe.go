// Package probe finds out what a node's hardware, kernel and kubelet support.
// If the host does not show whether it has a feature, the feature is left out, which means unknown.
package probe

import (
	"maps"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// Switches are the files in which the kernel says that it can run confidential guests.
var Switches = map[result.Feature]string{
	result.TDX: "/sys/module/kvm_intel/parameters/tdx",
	result.SEV: "/sys/module/kvm_amd/parameters/sev",
	result.SNP: "/sys/module/kvm_amd/parameters/sev_snp",
	result.SE:  "/sys/firmware/uv/prot_virt_host",
}

func switchedOn(h *host.Host, name string) bool {
	value := h.Text(name)
	return strings.HasPrefix(value, "Y") || strings.HasPrefix(value, "1")
}

// Hardware says whether the node has KVM, an IOMMU and each TEE.
func Hardware(h *host.Host) result.Features {
	features := result.Features{}
	answer := func(feature result.Feature, present bool, evidence string) {
		if present || h.Exists(evidence) {
			features[feature] = result.SupportIf(present)
		}
	}
	answer(result.KVM, h.Exists("/dev/kvm"), "/dev")
	answer(result.SGX, h.Exists("/dev/sgx_enclave") || h.Exists("/dev/sgx/enclave"), "/dev")
	groups, _ := h.ReadDir("/sys/kernel/iommu_groups")
	answer(result.IOMMU, len(groups) > 0, "/sys/kernel")
	for feature, name := range Switches {
		answer(feature, switchedOn(h, name), "/sys/module")
	}
	return features
}

// Features says what the node supports. status is nil if the runtime did not answer.
func Features(h *host.Host, status *cri.Status) result.Features {
	features := Hardware(h)
	if process := h.Text("/proc/1/status"); process != "" {
		features[result.Seccomp] = result.SupportIf(strings.Contains(process, "\nSeccomp:"))
	}
	// A security module needs both the kernel and the runtime.
	module := func(feature result.Feature, inKernel bool, inRuntime *bool) {
		switch {
		case !inKernel && h.Exists("/sys/module"):
			features[feature] = result.Unsupported
		case inKernel && inRuntime != nil:
			features[feature] = result.SupportIf(*inRuntime)
		}
	}
	var selinux, appArmor *bool
	if status != nil {
		maps.Copy(features, status.Handlers[""])
		// The CRI obliges every runtime that answers to set a pod's sysctls.
		features[result.Sysctls] = result.Supported
		if config := status.Containerd; config != nil {
			_, hasParser := h.LookPath("apparmor_parser")
			selinux, appArmor = &config.EnableSELinux, new(hasParser && !config.DisableAppArmor)
		} else if status.CRIO != nil {
			selinux = status.CRIO.SELinux
		}
	}
	module(result.SELinux, h.Exists("/sys/fs/selinux/enforce"), selinux)
	module(result.AppArmor, switchedOn(h, "/sys/module/apparmor/parameters/enabled"), appArmor)
	return features
}
