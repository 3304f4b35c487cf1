//go:build linux

package nodes

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/lab/vm"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// KVMAsset is the path of a file that kvm.sh made.
func (c *Cluster) KVMAsset(name string) string {
	c.t.Helper()
	top, err := controlplane.Root()
	c.must(err)
	dir, err := output(exec.Command(filepath.Join(top, "test/lab/nodes/kvm.sh")))
	c.must(err)
	return filepath.Join(strings.TrimSpace(dir), name)
}

// BootKVMNode joins a VM with a kernel of its own, in which KVM works and Debian's QEMU can start guests. A
// cluster can have one. Its pulls from quay.io go to the cluster's registry too. It does not wait for the node to be Ready.
func (c *Cluster) BootKVMNode(name string) *vm.VM {
	c.t.Helper()
	number := int(c.number)*10 + 9
	tap := fmt.Sprint("kvm", number)
	c.run(exec.Command("sh", "-ec", `ip tuntap add $1 mode tap; ip link set $1 master br0 up; ip route replace 10.88.$2.0/24 via 10.77.0.$2`, "sh", tap, fmt.Sprint(number)))
	machine := vm.Start(c.t, vm.Options{Disk: c.KVMAsset("disk"), Nested: true, Tap: tap})

	kubeconfig, err := os.ReadFile(c.Kubeconfig())
	c.must(err)
	var files bytes.Buffer
	c.must(payload.WriteTar(&files, append(c.joiningFiles(name, number, RegistryHost, "quay.io"), payload.File("etc/kubernetes/kubeconfig", string(kubeconfig)))))
	machine.Feed(fmt.Sprintf(`tar -x -C /; hostname -F /etc/hostname
		ip address add 10.77.0.%d/24 dev eth1; ip link set eth1 up; ip route replace default via %s
		modprobe kvm_amd
		mount -o remount,huge=always /dev/shm # Kata's guests have their memory there.
		systemctl enable --now containerd kubelet`, number, bridgeAddress), files.Bytes())
	return machine
}
