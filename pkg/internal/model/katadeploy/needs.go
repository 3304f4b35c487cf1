package katadeploy

import (
	"path"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// KataRuntime is the companion that reads only a Go shim's configuration.
const KataRuntime = hostpath.Kata + "/bin/kata-runtime"

// Companions are small files that no configuration names, but that an admin needs to debug a pod.
func Companions() []string {
	return []string{
		hostpath.Kata + "/VERSION",
		hostpath.Kata + "/versions.yaml",
		KataRuntime,
		hostpath.Kata + "/bin/kata-monitor",
		hostpath.Kata + "/bin/kata-ctl",
		hostpath.Kata + "/bin/kata-collect-data.sh",
	}
}

// DataDir returns the directory that a program needs but no configuration names. Only QEMU has one, for its firmware.
func DataDir(program string) (dir string, hasOne bool) {
	variant, isQEMU := qemuVariant(program)
	return hostpath.Kata + "/share/kata-qemu" + variant, isQEMU
}

// LikelyComponent guesses which component has a file, from the names that Kata's build gives
// to both. Some manifests leave out a component that a configuration needs.
func LikelyComponent(name string) string {
	base := path.Base(name)
	if variant, isQEMU := qemuVariant(name); isQEMU {
		return "qemu" + variant
	}
	for _, rule := range []struct{ prefix, suffix, component string }{
		{"vmlinux", ".container", "kernel"},
		{"vmlinuz", ".container", "kernel"},
		{"kata-containers-initrd", ".img", "rootfs-initrd"},
		{"kata-containers", ".img", "rootfs-image"},
		{"OVMF.inteltdx", ".fd", "ovmf-tdx"},
		{"AMDSEV", ".fd", "ovmf-sev"},
		{"OVMF", ".fd", "ovmf"},
		{"nydusd", "", "nydus"},
		{"jailer", "", "firecracker"},
	} {
		if variant, found := strings.CutPrefix(base, rule.prefix); found {
			return rule.component + strings.TrimSuffix(variant, rule.suffix)
		}
	}
	return base
}

// qemuVariant returns "-X" for qemu-system-<arch>-X, and "" for the plain build.
func qemuVariant(name string) (string, bool) {
	rest, isQEMU := strings.CutPrefix(path.Base(name), "qemu-system-")
	if _, variant, found := strings.Cut(rest, "-"); found {
		return "-" + variant, isQEMU
	}
	return "", isQEMU
}
