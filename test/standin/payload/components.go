package payload

import (
	"fmt"
	"path"
	"strings"
)

const guestDir = "share/kata-containers/"

var fixedPaths = map[string]string{
	"shim-v2-go":                  "bin/containerd-shim-kata-v2",
	"shim-v2-rust":                "runtime-rs/bin/containerd-shim-kata-v2",
	"cloud-hypervisor":            "bin/cloud-hypervisor",
	"firecracker":                 "bin/firecracker",
	"virtiofsd":                   "libexec/virtiofsd",
	"nydus":                       "libexec/nydusd",
	"ovmf":                        "share/ovmf/OVMF.fd",
	"ovmf-sev":                    "share/ovmf/AMDSEV.fd",
	"ovmf-tdx":                    "share/ovmf/OVMF.inteltdx.fd",
	"boot-image-se":               guestDir + "kata-containers-se.img",
	"rootfs-image-coco-extension": guestDir + "kata-containers-coco-extension.img",
}

// mainFile is the file of a component that a configuration names.
func (o Options) mainFile(component string) string {
	if variant, ok := strings.CutPrefix(component, "qemu"); ok {
		return "bin/qemu-system-" + strings.TrimSuffix(machines[o.Arch], "le") + variant
	}
	if variant, ok := strings.CutPrefix(component, "kernel"); ok {
		return guestDir + "vmlinux" + variant + ".container"
	}
	if fixed, ok := fixedPaths[component]; ok {
		return fixed
	}
	variant := strings.TrimPrefix(strings.TrimPrefix(component, "rootfs"), "-image")
	return guestDir + "kata-containers" + variant + ".img"
}

func (o Options) component(name string) []Entry {
	main := o.mainFile(name)
	switch {
	case name == "shim-v2-go":
		return []Entry{o.program(main, o.ShimBinary), o.program("bin/kata-runtime", nil), o.program("bin/kata-monitor", nil)}
	case name == "shim-v2-rust":
		return []Entry{o.program(main, o.ShimBinary)}
	case name == "firecracker":
		return []Entry{o.program(main, nil), o.program("bin/jailer", nil)}
	case strings.HasPrefix(name, "qemu"):
		data := "share/kata-" + name + "/qemu/"
		return []Entry{
			o.program(main, nil), o.file(data + "bios-256k.bin"), o.file(data + "kvmvapic.bin"),
			{Name: data + "bios.bin", Mode: 0o644, HardLink: data + "bios-256k.bin"},
		}
	case strings.HasPrefix(name, "kernel"):
		release := "-6.18." + o.Version + strings.TrimPrefix(name, "kernel")
		compressed := o.file(guestDir + "vmlinuz" + release)
		if o.Measurable {
			compressed = File(compressed.Name, string(EFIProgram("vmlinuz"+release)))
		}
		return append(linked(main, o.file(guestDir+"vmlinux"+release)), linked(compressedKernel(main), compressed)...)
	case strings.HasPrefix(name, "rootfs") && fixedPaths[name] == "":
		kind, variant, _ := strings.Cut(strings.TrimPrefix(name, "rootfs-"), "-")
		guest := o.file(strings.TrimSuffix(guestDir+"kata-ubuntu-noble-"+variant, "-") + "." + kind)
		guest.Padding = o.GuestPadding
		return linked(main, guest)
	case name == "boot-image-se" && o.EmptySEImage:
		return []Entry{File(main, "")}
	case name == "ovmf-sev":
		return []Entry{File(main, string(SEVFirmware()))}
	case name == "ovmf-tdx" && o.Measurable:
		return []Entry{File(main, string(TDXFirmware()))}
	case strings.HasPrefix(main, "share/"):
		return []Entry{o.file(main)}
	}
	return []Entry{o.program(main, nil)}
}

func compressedKernel(name string) string { return strings.Replace(name, "vmlinux", "vmlinuz", 1) }

func linked(name string, target Entry) []Entry {
	return []Entry{target, Symlink(name, path.Base(target.Name))}
}

func (o Options) file(name string) Entry { return File(name, path.Base(name)+" "+o.Version+"\n") }

// program is, without a binary, a script that prints its name and version.
func (o Options) program(name string, binary []byte) Entry {
	if binary == nil {
		binary = fmt.Appendf(nil, "#!/bin/sh\necho '%s %s'\n", path.Base(name), o.Version)
	}
	return Program(name, binary)
}

func (o Options) extra() []Entry {
	entries := []Entry{File(TreeDir+"/VERSION", o.Version+"\n"), o.program(Artifacts+"/scripts/kata-deploy.sh", nil)}
	if o.Layout == Tarballs {
		entries = []Entry{
			o.program("usr/bin/kata-deploy", nil), File(Artifacts+"/versions.yaml", "version: "+o.Version+"\n"),
			// Not a component, and not to be unpacked: it is no archive.
			o.file(TarballDir + "/kata-deploy-static-binary.tar.zst"),
		}
	}
	if !o.Nydus && o.NydusBinary == nil {
		return entries
	}
	var helper []byte
	if o.NydusBinary != nil {
		helper = []byte(NydusHelper)
	}
	return append(entries,
		o.program(NydusDir+"/containerd-nydus-grpc", o.NydusBinary), o.program(NydusDir+"/nydus-overlayfs", helper),
		File(NydusDir+"/config-guest-pulling.toml", nydusConfig), File(NydusDir+"/nydus-snapshotter.service", nydusUnit))
}

// NydusHelper stands for nydus-overlayfs, which mount.fuse runs with the arguments of mount.
const NydusHelper = "#!/bin/sh\nexec mount -t overlay \"$@\"\n"

const nydusConfig = `version = 1
root = "@SNAPSHOTTER_ROOT_DIR@"
address = "@SNAPSHOTTER_GRPC_SOCKET_ADDRESS@"

[daemon]
fs_driver = "proxy"

[snapshot]
enable_kata_volume = true
nydus_overlayfs_path = "@NYDUS_OVERLAYFS_PATH@"
`

const nydusUnit = `[Unit]
Description=Miniature nydus snapshotter
Before=@CONTAINERD_SERVICE@

[Service]
ExecStart=@CONTAINERD_NYDUS_GRPC_BINARY@ --config @CONFIG_GUEST_PULLING@ --log-to-stdout
Restart=always

[Install]
WantedBy=@CONTAINERD_SERVICE@
`
