//go:build e2e

package hosts_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestPreflightAndApplyRefuseWhatCannotBeWritten(t *testing.T) {
	for _, dir := range []string{"/opt", "/etc", "/etc/containerd", "/var/lib"} {
		t.Run(dir, func(t *testing.T) {
			eachContainerd(t, func(t *testing.T, version string) {
				h := plainHost(t, version)
				h.restrict(dir, syscall.MS_RDONLY)
				h.refused("UnsupportedHost", []string{dir, "read-only"}, qemu)
			})
		})
	}
}

func TestAReadOnlyUsrLocalCostsNothing(t *testing.T) {
	h := plainHost(t, "2.2")
	h.restrict("/usr/local", syscall.MS_RDONLY)
	h.install(qemu, nydus)
	h.expectGuestPull(h.expectHandlers(configFile, "kata-qemu", "kata-qemu-coco-dev"))
}

func TestNothingIsReadyWhereKataMayNotRun(t *testing.T) {
	fresh, installed := plainHost(t, "2.2"), plainHost(t, "2.2")
	installed.install(qemu)
	for _, h := range []*host{fresh, installed} {
		h.restrict("/opt", syscall.MS_NOEXEC)
		h.refused("UnsupportedHost", []string{"/opt/kata", "noexec"}, qemu)
	}
	if got := installed.run("verify"); got.OK || len(got.ready()) > 0 || !strings.Contains(got.Message, "noexec") {
		t.Errorf("verify gave %+v", got)
	}
	installed.ok("remove")
}

func TestStrictMicroK8sIsRefusedByName(t *testing.T) {
	h := plainHost(t, "1.6")
	h.write("/var/snap/microk8s/current/args/containerd-template.toml", h.read(configFile))
	h.write("/etc/systemd/system/multi-user.target.wants/snap.microk8s.daemon-containerd.service", "")
	h.write("/snap/microk8s/current/meta/snap.yaml", "name: microk8s\nconfinement: strict\n")
	h.refused("UnsupportedHost", []string{"strictly confined MicroK8s"}, qemu)
	h.write("/snap/microk8s/current/meta/snap.yaml", "name: microk8s\nconfinement: classic\n")
	h.install(qemu)
}

func TestK3sWithNoBaseTemplateIsRefusedByName(t *testing.T) {
	h := newHost(t, "templated-value", "1.6")
	h.startK3s()
	h.install(qemu) // The admin's own template needs no base.
	h.ok("remove")
	h.must(os.Remove(h.root + k3sTemplate))
	h.refused("UnsupportedHost", []string{"k3s", "base", "1.27.5"}, qemu)
}
