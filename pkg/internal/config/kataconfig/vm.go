package kataconfig

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// VM holds the settings that decide what a pod gets of storage, memory, processors and network.
type VM struct {
	VMHypervisor
	VMRuntime
}

// VMHypervisor is the part of VM that stands under [hypervisor.*].
type VMHypervisor struct {
	SharedFS string `toml:"shared_fs"`
	// Memory is in MiB. From Kata 4.0, runtime-rs gives a pod with limits the overhead in place of the default.
	Memory         float64 `toml:"default_memory"`
	VCPUs          float64 `toml:"default_vcpus"`
	OverheadMemory float64 `toml:"overhead_memory"`
	OverheadVCPUs  float64 `toml:"overhead_vcpus"`
}

// VMRuntime is the part of VM that stands under [runtime].
type VMRuntime struct {
	SizesAtBoot     bool   `toml:"static_sandbox_resource_mgmt"`
	NoGuestEmptyDir bool   `toml:"disable_guest_empty_dir"`
	EmptyDirMode    string `toml:"emptydir_mode"`
	Network         string `toml:"internetworking_model"`
}

// ShippedVM returns what Kata's own configuration of a shim has. An unknown release counts as the newest.
func ShippedVM(shim kata.Shim, release kata.Release) VM {
	vm := VM{VMHypervisor{SharedFS: "virtio-fs", Memory: 2048, VCPUs: 1}, VMRuntime{SizesAtBoot: shipsSizingAtBoot(shim, release)}}
	isKata4 := !release.Before(4, 0)
	isRustForNVIDIA := shim.Rust && isKata4 && isNVIDIAs(shim)
	if shim.IsConfidential() || !shim.CanShareFiles() || isRustForNVIDIA {
		vm.SharedFS = "none"
	}
	if shim.NeedsGPU() && !release.Before(3, 28) {
		vm.Memory = 8192
	}
	if shim.Rust && isKata4 {
		vm.OverheadMemory, vm.OverheadVCPUs = shippedOverhead(shim)
	}
	vm.NoGuestEmptyDir = isKata4
	hasBlockEmptyDir := !release.Before(3, 31) || !shim.Rust && !release.Before(3, 28)
	switch {
	case shim.IsConfidential() && hasBlockEmptyDir:
		vm.EmptyDirMode = "block-encrypted"
	case isRustForNVIDIA:
		vm.EmptyDirMode = "block-plain"
	}
	return vm
}

func isNVIDIAs(shim kata.Shim) bool { return strings.Contains(shim.Name, "nvidia") }

func shipsSizingAtBoot(shim kata.Shim, release kata.Release) bool {
	switch {
	case shim.Rust && shim.Hypervisor() == "qemu" && release.Before(3, 27):
		return true
	case shim.TEE == result.SE:
		return !release.Before(4, 0)
	case shim.IsConfidential(), !shim.CanShareFiles():
		return true
	case shim.Rust && shim.Hypervisor() == "qemu":
		return !release.Before(3, 29)
	case shim.Rust:
		return !release.Before(3, 32)
	case isNVIDIAs(shim):
		return !release.Before(3, 27)
	}
	return shim.Name == "clh-azure"
}

func shippedOverhead(shim kata.Shim) (memory, vCPUs float64) {
	switch {
	case !shim.CanShareFiles():
		return 0, 0
	case shim.NeedsGPU():
		return 512, 0.5
	case shim.TEE == result.SE:
		return 768, 0.4
	case shim.IsConfidential():
		return 128, 0.4
	case isNVIDIAs(shim):
		return 128, 0.2
	}
	return 32, 0.2
}

// ShippedAnnotations lists some of the hypervisor settings that Kata's own configuration of a shim lets a pod change.
func ShippedAnnotations(shim kata.Shim, release kata.Release) (settings []string) {
	isPeer, isRustForNVIDIA := !shim.NeedsKVM(), shim.Rust && isNVIDIAs(shim)
	if shim.IsConfidential() || isPeer {
		settings = append(settings, "cc_init_data")
	}
	if !isPeer && !isRustForNVIDIA {
		settings = append(settings, "kernel_params")
	}
	takesSize := shim.IsConfidential() && !shim.Rust || shim.Rust && !release.Before(4, 0)
	if isPeer || takesSize && !isRustForNVIDIA {
		settings = append(settings, "default_memory", "default_vcpus")
	}
	return settings
}

// With lays a configuration file over the settings. What cannot be read changes nothing.
func (vm VM) With(shim kata.Shim, file []byte) VM {
	named, _ := hypervisorName(file)
	table := cmp.Or(shim.Hypervisor(), named)
	merged := struct {
		Hypervisor map[string]VMHypervisor `toml:"hypervisor"`
		Runtime    VMRuntime               `toml:"runtime"`
	}{map[string]VMHypervisor{table: vm.VMHypervisor}, vm.VMRuntime}
	if toml.Unmarshal(bytes.TrimPrefix(file, []byte("\uFEFF")), &merged) != nil {
		return vm
	}
	return VM{merged.Hypervisor[table], merged.Runtime}
}

// SharesFiles reports whether the guest sees the host's files, and not a copy of them.
func (vm VM) SharesFiles(shim kata.Shim) bool { return Effect{SharedFS: vm.SharedFS}.SharesFiles(shim) }
