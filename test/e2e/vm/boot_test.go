//go:build e2e && linux

package vm_test

import (
	"bytes"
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
	const stale = "find /var/opt/kata/ /var/opt/kata/current/ -name revisions -prune -o -name '*1.0.0*' -print -o -name cloud-hypervisor -print"
	if left := n.Run(stale); left != "" {
		t.Errorf("the upgrade left, outside the previous tree:\n%s", left)
	}
	r.Stop()
	n.stageSwitchAndRollBack(second)
}

// stageSwitchAndRollBack runs the installer by hand, and puts each spec in place as a MachineConfig would.
func (n *node) stageSwitchAndRollBack(installed release) {
	const installer = "/var/lib/ccruntime/bin/ccruntime-node"
	next := installed
	next.version = "3.0.0"
	entries := must(payload.New(payload.Options{Layout: payload.Tarballs, Version: next.version}).Entries())
	var image bytes.Buffer
	if err := payload.WriteTar(&image, entries); err != nil {
		n.t.Fatal(err)
	}
	n.Feed("mkdir /run/payload; tar -x -C /run/payload", image.Bytes())
	n.Feed("cat >/run/next.json; cp /etc/ccruntime/nodespec.json /run/previous.json",
		[]byte(ccruntime(n.t, strings.Replace(next.ccRuntime(), ":2.0.0", ":3.0.0", 1), "render", "-f", "-", "-o", "nodespec")))

	n.Run(installer + " stage --no-restart --spec /run/next.json --payload /run/payload; rm -r /run/payload")
	n.expectShims(installed.version, next.version)
	n.expectLabels(n.namedPaths(installed))
	n.step("staged " + next.version)

	for _, step := range []struct{ spec, version string }{{"/run/next.json", next.version}, {"/run/previous.json", installed.version}} {
		n.Run("cat " + step.spec + " >/etc/ccruntime/nodespec.json; " + installer + " apply --no-restart --spec " + step.spec)
		n.expectShims(step.version, step.version)
		if wrong := n.Run("restorecon -RFnv /var/opt/kata"); wrong != "" {
			n.t.Errorf("the policy has other labels for:\n%s", wrong)
		}
		n.step("switched to " + step.version)
	}
}

func (n *node) expectShims(current, next string) {
	n.t.Helper()
	const shim = "containerd-shim-kata-v2"
	got := n.Run("for link in current next; do /opt/kata/$link/classes/kata-qemu/" + shim + "; done")
	if want := shim + " " + current + "\n" + shim + " " + next; got != want {
		n.t.Fatalf("the shims say %q, want %q", got, want)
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
