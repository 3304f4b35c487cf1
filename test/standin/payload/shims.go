package payload

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// machines maps Go's architectures to the manifest's.
var machines = map[string]string{"amd64": "x86_64", "arm64": "aarch64", "s390x": "s390x", "ppc64le": "ppc64le"}

// shim names the components behind each key of a shim's configuration.
type shim struct {
	architectures string
	// hypervisor is the name of the configuration's table.
	hypervisor                   string
	vmm, kernel, guest, firmware string
	// confidential shims share no filesystem. Their configuration names virtiofsd, but they lack it.
	confidential bool

	family    string
	rust      bool
	extension string
}

var families = map[string]shim{
	"qemu":            {architectures: "amd64 arm64 s390x ppc64le", hypervisor: "qemu", vmm: "qemu", kernel: "kernel", guest: "rootfs-image"},
	"clh":             {architectures: "amd64 arm64", hypervisor: "clh", vmm: "cloud-hypervisor", kernel: "kernel", guest: "rootfs-image"},
	"fc":              {architectures: "amd64 arm64", hypervisor: "firecracker", vmm: "firecracker", kernel: "kernel", guest: "rootfs-image"},
	"dragonball":      {architectures: "amd64 arm64", hypervisor: "dragonball", kernel: "kernel-dragonball-experimental", guest: "rootfs-image", rust: true},
	"remote":          {architectures: "amd64 s390x ppc64le", hypervisor: "remote"},
	"qemu-nvidia-gpu": {architectures: "amd64", hypervisor: "qemu", vmm: "qemu", kernel: "kernel-nvidia-gpu", guest: "rootfs-image-nvidia-gpu", firmware: "ovmf"},

	"qemu-coco-dev":       confidential("amd64 s390x", "qemu", "kernel", "rootfs-image-confidential", ""),
	"qemu-sev":            confidential("amd64", "qemu", "kernel", "rootfs-initrd-confidential", "ovmf"),
	"qemu-snp":            confidential("amd64", "qemu", "kernel", "rootfs-image-confidential", "ovmf-sev"),
	"qemu-tdx":            confidential("amd64", "qemu", "kernel", "rootfs-image-confidential", "ovmf-tdx"),
	"qemu-se":             confidential("s390x", "qemu", "boot-image-se", "", ""),
	"qemu-nvidia-gpu-snp": confidential("amd64", "qemu-snp-experimental", "kernel-nvidia-gpu", "rootfs-image-nvidia-gpu-confidential", "ovmf-sev"),
	"qemu-nvidia-gpu-tdx": confidential("amd64", "qemu-tdx-experimental", "kernel-nvidia-gpu", "rootfs-image-nvidia-gpu-confidential", "ovmf-tdx"),
}

func confidential(architectures, vmm, kernel, guest, firmware string) shim {
	return shim{architectures: architectures, hypervisor: "qemu", vmm: vmm, kernel: kernel, guest: guest, firmware: firmware, confidential: true}
}

const rustSuffix = "-runtime-rs"

var rustTwins = []string{"qemu", "clh", "qemu-coco-dev", "qemu-snp", "qemu-tdx"}

// Shims lists the shims that a payload can have on a Go architecture.
func Shims(arch string) []string {
	var names []string
	for _, family := range slices.Sorted(maps.Keys(families)) {
		if !slices.Contains(strings.Fields(families[family].architectures), arch) {
			continue
		}
		names = append(names, family)
		if slices.Contains(rustTwins, family) {
			names = append(names, family+rustSuffix)
		}
	}
	return names
}

func lookup(name, arch string) shim {
	if !slices.Contains(Shims(arch), name) {
		panic(fmt.Sprintf("no shim %q on %s; there are %v", name, arch, Shims(arch)))
	}
	family, twin := strings.CutSuffix(name, rustSuffix)
	s := families[family]
	s.family, s.rust = family, s.rust || twin
	if twin && s.confidential {
		s.guest, s.extension = "rootfs-image", "rootfs-image-coco-extension"
	}
	if family == "qemu" && arch == "ppc64le" {
		s.guest = "rootfs-initrd"
	}
	return s
}

func (s shim) runtime() string {
	if s.rust {
		return "shim-v2-rust"
	}
	return "shim-v2-go"
}

func (s shim) defaultsDir() string {
	if s.rust {
		return "share/defaults/kata-containers/runtime-rs"
	}
	return "share/defaults/kata-containers"
}

func (s shim) namesVirtiofsd() bool {
	return s.hypervisor != "remote" && s.hypervisor != "firecracker"
}

// components includes, as Kata's manifest does, some that the configuration does not name.
func (s shim) components() []string {
	all := []string{s.runtime(), s.vmm, s.kernel, s.guest, s.extension, s.firmware}
	if s.namesVirtiofsd() && !s.confidential {
		all = append(all, "virtiofsd")
	}
	if s.family == "qemu" || s.family == "clh" {
		all = append(all, "nydus", "kernel-debug")
		if s.guest != "rootfs-initrd" {
			all = append(all, "rootfs-initrd")
		}
	}
	return slices.DeleteFunc(all, func(component string) bool { return component == "" })
}
