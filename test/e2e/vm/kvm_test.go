//go:build e2e && linux

package vm_test

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/lab/vm"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// expectClasses runs verify. want gives each class "" if it is ready, or else words of its message.
func (n *node) expectClasses(kvm string, want map[string]string) {
	n.t.Helper()
	verified := n.result("/var/lib/ccruntime/bin/ccruntime-node verify")
	if verified.Features["kvm"] != kvm || verified.Features["sev-snp"] != "unsupported" || len(verified.Classes) != len(want) {
		n.t.Errorf("verify says %+v, want kvm to be %s, and no SEV-SNP", verified, kvm)
	}
	for _, class := range verified.Classes {
		if words := want[class.Name]; class.Ready != (words == "") || !strings.Contains(class.Message, words) {
			n.t.Errorf("verify says %+v, want %q", class, words)
		}
	}
}

func TestTheInstallerMeetsARealKernelsKVMAndModules(t *testing.T) {
	t.Parallel()
	r, n := startRegistry(t), startNodeWith(t, vm.Options{Nested: true})
	n.trust(r)
	// This machine has no udev, which loads KVM on others.
	n.Run("echo kvm_amd >/etc/modules-load.d/kvm.conf; test ! -e /dev/kvm -a ! -e /sys/module/vhost_vsock")
	n.apply(publish(r, payload.Tarballs, "1.0.0", "kata-qemu", "kata-clh", "kata-qemu-snp").ccRuntime())

	const modulesWork = ": </dev/kvm; : </dev/vhost-vsock; : </dev/vhost-net"
	n.Run(modulesWork)
	n.expectClasses("supported", map[string]string{"kata-qemu": "", "kata-clh": "", "kata-qemu-snp": "sev-snp"})
	n.Reboot()
	n.Run(modulesWork)
	n.step("a boot with nothing to install has loaded the modules too")

	// Some distributions ship the module in a package of extras. Cloud Hypervisor does without it.
	n.Run("mount -o remount,rw /usr; rm $(modinfo -n vhost_vsock); depmod")
	n.Reboot()
	n.expectRunning("crio", "kubelet")
	n.expectClasses("supported", map[string]string{"kata-qemu": "vhost_vsock", "kata-clh": "", "kata-qemu-snp": "vhost_vsock"})

	n.Run("rmmod kvm_amd")
	n.expectClasses("unsupported", map[string]string{"kata-qemu": "/dev/kvm", "kata-clh": "/dev/kvm", "kata-qemu-snp": "/dev/kvm"})
}
