package payload

import (
	"fmt"
	"strings"
)

// The values that a TDX configuration has with Options.TDXPlaceholders.
const (
	QEMUPlaceholder = "PLACEHOLDER_FOR_DISTRO_QEMU_WITH_TDX_SUPPORT"
	OVMFPlaceholder = "PLACEHOLDER_FOR_DISTRO_OVMF_WITH_TDX_SUPPORT"
)

type configText struct{ strings.Builder }

func (c *configText) line(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (o Options) installed(component string) string {
	if component == "" {
		return ""
	}
	return "/opt/kata/" + o.mainFile(component)
}

func (o Options) config(s shim) string {
	var c configText
	c.line("# A miniature Kata configuration, version %s.\n\n[hypervisor.%s]", o.Version, s.hypervisor)
	if s.hypervisor == "remote" {
		c.line(`remote_hypervisor_socket = "/run/peerpod/hypervisor.sock"` + "\nremote_hypervisor_timeout = 600")
	} else {
		o.writePaths(&c, s)
	}
	annotations := `"enable_iommu", "virtio_fs_extra_args", "kernel_params"`
	if s.confidential {
		annotations += `, "default_vcpus", "default_memory", "cc_init_data"`
		c.line("confidential_guest = %t", s.family != "qemu-coco-dev")
	}
	c.line("enable_annotations = [%s]", annotations)
	c.line(`kernel_params = "cgroup_no_v1=all systemd.unified_cgroup_hierarchy=1"`)
	c.line("default_vcpus = 1\ndefault_memory = 2048\nenable_debug = false")
	verity := ""
	if o.Measurable && s.confidential {
		verity = "root_hash=" + strings.Repeat("a", 64) + ",salt=" + strings.Repeat("b", 64) + ",data_blocks=100,data_block_size=4096,hash_block_size=4096"
		c.line("kernel_verity_params = %q", verity)
	}
	if s.extension != "" {
		c.line("\n[[hypervisor.qemu.guest_extension_images]]\nname = \"coco\"\npath = %q\nverity_params = %q", o.installed(s.extension), verity)
	}
	c.line("\n[agent.kata]\nenable_debug = false\ndebug_console_enabled = false\nkernel_modules = []")
	c.line("\n[runtime]\nenable_debug = false\ninternetworking_model = \"tcfilter\"\nexperimental_force_guest_pull = false")
	if s.rust {
		c.line("name = \"virt_container\"\nhypervisor_name = %q\nagent_name = \"kata\"", s.hypervisor)
	}
	return c.String()
}

func (o Options) writePaths(c *configText, s shim) {
	vmm, kernel, firmware := o.installed(s.vmm), o.installed(s.kernel), o.installed(s.firmware)
	if o.TDXPlaceholders && strings.HasSuffix(s.family, "-tdx") {
		vmm, firmware = QEMUPlaceholder, OVMFPlaceholder
	}
	if s.confidential {
		kernel = compressedKernel(kernel)
	}
	c.line("path = %q\nkernel = %q", vmm, kernel)
	if vmm != "" {
		c.line("valid_hypervisor_paths = [%q]", vmm)
	}
	if strings.HasPrefix(s.guest, "rootfs-initrd") {
		c.line("initrd = %q", o.installed(s.guest))
	} else if s.guest != "" {
		c.line("image = %q\n# initrd = %q\nrootfs_type = \"ext4\"", o.installed(s.guest), o.installed("rootfs-initrd"))
	}
	if !s.namesVirtiofsd() {
		c.line("jailer_path = %[1]q\nvalid_jailer_paths = [%[1]q]", "/opt/kata/bin/jailer")
		return
	}
	sharedFS := "virtio-fs"
	if s.confidential {
		sharedFS = "none"
	}
	c.line("firmware = %q\nfirmware_volume = \"\"\nshared_fs = %q", firmware, sharedFS)
	c.line("virtio_fs_daemon = %[1]q\nvalid_virtio_fs_daemon_paths = [%[1]q]", o.installed("virtiofsd"))
	c.line(`entropy_source = "/dev/urandom"` + "\n" + `vhost_user_store_path = "/var/run/kata-containers/vhost-user"`)
}
