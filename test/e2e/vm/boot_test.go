//go:build e2e && linux

package vm_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

// As on RHCOS 9, nothing equates /var/opt with /opt here.
func TestABootInstallsThenNeedsNoNetworkThenUpgrades(t *testing.T) {
	t.Parallel()
	r, n := startRegistry(t), startNode(t)
	n.trust(r)
	first := publish(r, payload.Tree, "1.0.0", "kata-qemu", "kata-clh", "kata-qemu-runtime-rs", "kata-qemu-tdx")
	first.installer = r.Push("ccruntime:whole", operatorImage)

	before := len(r.Requests())
	n.apply(first.ccRuntime())
	n.expectInstalledAtBoot(first)
	for _, image := range []string{"ccruntime", "kata/payload"} {
		pulled := func(request string) bool { return strings.HasPrefix(request, "GET /v2/"+image+"/blobs/") }
		if !slices.ContainsFunc(r.Requests()[before:], pulled) {
			t.Errorf("the boot did not pull %s: %q", image, r.Requests()[before:])
		}
	}

	// crio-wipe deletes the images at each boot, so any need of them would show.
	before = len(r.Requests())
	n.Reboot()
	n.expectInstalledAtBoot(first)
	if requests := r.Requests()[before:]; len(requests) > 0 {
		t.Errorf("a boot with nothing to do made requests: %q", requests)
	}
	if _, err := n.Try("test ! -e /run/containers -a ! -e /var/lib/containers/storage", nil); err != nil {
		t.Errorf("a boot with nothing to do ran podman: %v", err)
	}

	second := publish(r, payload.Tarballs, "2.0.0", "kata-qemu", "kata-qemu-snp")
	kernel := r.Push("kernel:own", must(payloadimage.FromLayers("amd64", []payload.Entry{payload.File("kernel", "the user's kernel")})))
	n.apply(second.ccRuntime() + "    guestKernelImage: " + kernel)
	n.expectInstalledAtBoot(second)
	n.Run(`grep -x "the user's kernel" ` + strings.Join(n.namedPaths(second), " "))
	if stale := n.Run("find /var/opt/kata -name '*1.0.0*' -o -name cloud-hypervisor -o -name '*inteltdx*'"); stale != "" {
		t.Errorf("the upgrade left:\n%s", stale)
	}
}

// As on recent Fedora, /var/opt is equated with /opt here. The registry wants the cluster's pull secret.
func TestTheNodeHealsWhenTheRegistryReturns(t *testing.T) {
	t.Parallel()
	r, n := startRegistry(t), startNode(t)
	n.trust(r)
	n.Run("echo '/var/opt /opt' >>/etc/selinux/default/contexts/files/file_contexts.subs_dist; restorecon /var/opt")
	r.RequireLogin("cluster", "secret")
	pullSecret := fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, r.Host, base64.StdEncoding.EncodeToString([]byte("cluster:secret")))
	n.Feed("install -D -m 600 /dev/stdin /var/lib/kubelet/config.json", pullSecret)
	wanted := publish(r, payload.Tarballs, "1.0.0", "kata-qemu", "kata-qemu-snp-runtime-rs")

	r.Stop()
	n.apply(wanted.ccRuntime())
	n.expectHandlers()
	if cause := n.Run("cat /var/lib/ccruntime/boot-error"); !strings.Contains(cause, wanted.installer) {
		t.Errorf("the recorded cause does not name the image: %s", cause)
	}
	// The registry stays down until a retry has failed too.
	n.Await("systemctl is-failed ccruntime-retry.service")
	n.expectCRIOStarts(1)
	boot := n.Run(bootID)

	// CRI-O's next start fails. It comes back by itself, and the kubelet, which requires it, does not.
	n.Feed("install -D -m 644 /dev/stdin /run/systemd/system/crio.service.d/fail-once.conf; touch /run/fail-once; systemctl daemon-reload",
		[]byte("[Service]\nExecStartPre=/bin/sh -c '! rm /run/fail-once'\n"))
	r.Restart()
	n.Await(retryIsOff)
	n.Run("test ! -e /run/fail-once")
	n.expectRunning("crio", "kubelet")
	n.expectInstalled(wanted)
	n.expectCRIOStarts(2)
	if now := n.Run(bootID); now != boot {
		t.Error("the node rebooted")
	}
	if failed := n.Run("systemctl --failed --no-legend"); failed != "" {
		t.Errorf("units are still failed:\n%s", failed)
	}
}
