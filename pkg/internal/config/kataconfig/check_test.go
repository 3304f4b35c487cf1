package kataconfig

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

func TestCheck(t *testing.T) {
	const newer = "[hypervisor.qemu]\nkernel_params = 'a=1 pci=x pci=y'\n# newer_key = 1\n"
	const future = "[hypervisor.qemu]\nfuture_key = 1\nmemory_slots = 'auto'\n[hypervisor.qemu.part]\na = 1\n[section]\non = true\n"
	for _, tt := range []struct{ shim, release, shipped, text, fault, warning string }{
		{shim: "qemu", release: "3.23", text: "hypervisor.qemu.kernel_verity_params = ''", fault: "only Kata 3.27 or later reads it"},
		{shim: "qemu", release: "4.1", text: "hypervisor.qemu.file_mem_backend = ''", fault: "only Kata 3.7 to 3.31 reads it"},
		{shim: "qemu", release: "4.1", text: "hypervisor.qemu.wholly_invented = 1", fault: "the nearest is"},
		{shim: "qemu", release: "4.1", text: "hypervisor.qemu.Default_Memory = 1", fault: "did you mean default_memory?"},
		{shim: "qemu", release: "4.1", text: "hypervisor.qemu.shared_fs = 'virtiofs'", fault: `nearest value is "virtio-fs"`},
		{shim: "qemu", text: "hypervisor.qemu.default_memory = -1", fault: "zero or more"},
		{shim: "qemu", text: "hypervisor.qemu.enable_annotations = [1]", fault: "a list such as"},
		{shim: "qemu", text: "hypervisor.default_memory = 1", fault: "under [hypervisor.qemu]"},
		{shim: "qemu", text: "runtime = 1", fault: "must be a table"},
		{shim: "qemu", text: "hypervisor.qemu = {image = '/a', initrd = '/b'}", fault: "both initrd and image"},
		{shim: "qemu", release: "4.1", text: "hypervisor.qemu.block_device_driver = 'virtio-blk-pci'", fault: `nearest value is "virtio-blk`},
		{shim: "qemu-runtime-rs", release: "4.1", text: "hypervisor.qemu.shared_fs = 'virtiofs'", fault: `nearest value is "virtio-fs"`},
		{shim: "clh", release: "4.1", text: "runtime.vfio_mode = 'guest'", fault: "cannot be"},
		{shim: "qemu-runtime-rs", text: "[hypervisor.clh]", fault: "use [hypervisor.qemu]"},
		{shim: "qemu", text: "hypervisor.qemu.kernel = 'vmlinux'", fault: "must be an absolute path"},
		{shim: "remote", text: "hypervisor.remote.image = 'ami-1'"},

		// These values are known to fail only with Kata 4.1 and, in the hypervisor's table, with QEMU.
		{shim: "qemu", release: "3.23", text: "runtime.vfio_mode = 'guest'", warning: "cannot be"},
		{shim: "clh", release: "4.1", text: "hypervisor.clh.block_device_aio = 'uring'", warning: "cannot be"},

		// The shim ignores these, so an install that has one keeps working.
		{shim: "qemu", text: "[hypervisor.clh]", warning: "use [hypervisor.qemu]"},
		{shim: "qemu", release: "4.1", text: "runtime.enable_debgu = true", warning: "has no effect: did you mean enable_debug?"},
		{shim: "qemu-runtime-rs", release: "4.1", text: "hypervisor.qemu.default_memroy = 1", warning: "has no effect"},
		{shim: "qemu-runtime-rs", release: "4.1", text: "runtime.experimental_force_guest_pull = true", warning: "has no effect"},

		{shim: "qemu", shipped: newer, text: "hypervisor.qemu.newer_key = 2"},
		{shim: "qemu", shipped: newer, text: "hypervisor.qemu.newer_kye = 2", fault: "did you mean newer_key?"},
		{shim: "qemu", shipped: newer, text: "hypervisor.qemu.wholly_invented = 2", warning: "unless this Kata is newer"},
		{shim: "qemu", shipped: newer, text: "hypervisor.qemu.kernel_params = 'a=2 pci=x'", warning: "drops pci=y:"},
		{shim: "qemu", shipped: newer, text: "hypervisor.qemu.kernel_params = 'pci=y a=1 pci=x more'"},

		// A release that is newer than the table is held against its own file, and nothing else is refused for being new.
		{shim: "qemu", release: "4.1", text: "hypervisor.qemu.disable_nested_virtualization = true", fault: "only a Kata after 4.1 reads it"},
		{shim: "qemu", release: "4.4", text: "hypervisor.qemu.disable_nested_virtualization = true"},
		{shim: "qemu", release: "4.4", text: "hypervisor.qemu.file_mem_backend = ''", warning: "only Kata 3.7 to 3.31 reads it"},
		{shim: "qemu", release: "9.0", text: "hypervisor.qemu.future_key = 2", warning: "unless Kata 9.0 reads it"},
		{shim: "qemu", release: "9.0", text: "hypervisor.qemu.shared_fs = 'future-fs'", warning: "cannot be"},
		{shim: "qemu-snp", release: "9.0", text: "hypervisor.qemu.initrd = '/a'", warning: `add image = ""`},
		{shim: "qemu", release: "9.0", shipped: future, text: "hypervisor.qemu = {future_key = 2.5, memory_slots = 'many', part = {a = 2}}\nsection.on = false"},
		{shim: "qemu", release: "9.0", shipped: future, text: "hypervisor.qemu.future_key = 'two'", fault: "must be a number"},
		{shim: "qemu", release: "9.0", shipped: future, text: "hypervisor.qemu.future_kye = 2", fault: "did you mean future_key?"},

		{shim: "qemu-snp", release: "3.23", text: "hypervisor.qemu.initrd = '/a'"},
		{shim: "qemu-snp", release: "4.1", text: "hypervisor.qemu.initrd = '/a'", fault: `add image = ""`},
		{shim: "qemu-snp", release: "4.1", text: "hypervisor.qemu = {initrd = '/a', image = ''}"},
		{shim: "qemu-runtime-rs", release: "4.1",
			text: "[hypervisor.qemu.factory]\nenable_template = true\n[[hypervisor.qemu.guest_extension_images]]\npath = '/a'"},
	} {
		target := Target{Shim: kata.Lookup(tt.shim), Release: kata.ParseRelease(tt.release)}
		if tt.shipped != "" {
			target.Shipped = []byte(tt.shipped)
		}
		got, err := Check([]byte(tt.text), target)
		says := func(list []string, want string) bool {
			return len(list) == min(len(want), 1) && strings.Contains(strings.Join(list, ""), want)
		}
		if err != nil || !says(got.Faults, tt.fault) || !says(got.Warnings, tt.warning) {
			t.Errorf("%+v: got %q, %v", tt, got, err)
		}
	}
}

func TestTheKubeletsDeviceSocketMovesWithItsRoot(t *testing.T) {
	in := Input{Path: "/a/b.toml", KubeletRoot: "/var/lib/k0s/kubelet",
		Shipped: []byte("[hypervisor.qemu]\n[runtime]\npod_resource_api_sock = '/var/lib/kubelet/pod-resources/kubelet.sock'")}
	config, err := Build(in)
	if got := string(config.Files["/a/config.d/22-kubelet-root.toml"]); err != nil ||
		!strings.HasSuffix(got, "[runtime]\npod_resource_api_sock = '/var/lib/k0s/kubelet/pod-resources/kubelet.sock'\n") {
		t.Errorf("got %s, %v", got, err)
	}
}
