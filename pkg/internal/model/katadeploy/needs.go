package katadeploy

import (
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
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

// IsQEMUData reports whether a path is in some QEMU's DataDir.
func IsQEMUData(name string) bool { return strings.HasPrefix(name, hostpath.Kata+"/share/kata-qemu") }

// ComponentsToTry returns those to unpack next in search of some missing files, and none once the search is over.
// listed are the manifest's for the shims. It lists more than a configuration names, such as a debug kernel, so the
// likely ones go first. Some manifests also leave out a component that a configuration needs.
func ComponentsToTry(missing, listed []string, canUnpack func(component string) bool) []string {
	if len(missing) == 0 {
		return nil
	}
	var likely []string
	for _, name := range missing {
		likely = append(likely, LikelyComponent(name))
	}
	for _, candidates := range [][]string{LikelyListed(missing, listed), slices.Clone(listed), likely} {
		if left := slices.DeleteFunc(candidates, func(c string) bool { return !canUnpack(c) }); len(left) > 0 {
			return left
		}
	}
	return nil
}

// LikelyListed returns those of the listed components that are likely to have one of the files.
func LikelyListed(names, listed []string) (components []string) {
	for _, name := range names {
		if component := LikelyComponent(name); slices.Contains(listed, component) {
			components = append(components, component)
		}
	}
	return components
}

// LikelyComponent guesses which component has a file, from the names that Kata's build gives to both.
func LikelyComponent(name string) string {
	base := path.Base(name)
	if kata.IsShimBinary(name) || kata.IsShippedConfig(name) {
		if strings.Contains(name, "/runtime-rs/") {
			return "shim-v2-rust"
		}
		return "shim-v2-go"
	}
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
