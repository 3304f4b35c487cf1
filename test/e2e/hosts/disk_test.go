//go:build e2e

package hosts_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const (
	mebibyte = 1 << 20
	diskSize = 400 * mebibyte
)

// giveDisk moves a directory to a filesystem of its own.
func (h *host) giveDisk(dir string, size int) {
	saved := h.t.TempDir()
	h.must(exec.Command("cp", "-a", h.root+dir+"/.", saved).Run())
	h.mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", size))
	h.must(exec.Command("cp", "-a", saved+"/.", h.root+dir).Run())
}

// fill leaves so many bytes free on a directory's filesystem. The filler has no name, and lasts until the test ends.
func (h *host) fill(dir string, free int64) {
	filler, err := os.CreateTemp(h.root+dir, "")
	h.must(err)
	h.t.Cleanup(func() { filler.Close() })
	var disk syscall.Statfs_t
	h.must(errors.Join(os.Remove(filler.Name()), syscall.Statfs(h.root+dir, &disk)))
	h.must(syscall.Fallocate(int(filler.Fd()), 0, 0, int64(disk.Bavail)*disk.Bsize-free))
	if _, err := filler.WriteAt(bytes.Repeat([]byte{1}, mebibyte), diskSize); free == 0 && !errors.Is(err, syscall.ENOSPC) {
		h.t.Fatalf("the disk is not full: %v", err)
	}
}

func TestAnInstallStaysAboveTheKubeletsThresholds(t *testing.T) {
	const kubelet, settings = "/etc/systemd/system/kubelet.service", "/var/lib/kubelet/config.yaml"
	// The disk is 20% free, and the install would leave about 7%.
	for title, test := range map[string]struct{ flags, config, refusal string }{
		"the defaults":           {refusal: "imagefs.available<15%"},
		"a lower threshold":      {config: "evictionHard: {nodefs.available: 3%}"},
		"merged with defaults":   {config: "evictionHard: {nodefs.available: 3%}\nmergeDefaultEvictionSettings: true", refusal: "imagefs.available<15%"},
		"a soft threshold":       {config: "evictionHard: {nodefs.available: 3%}\nevictionSoft: {nodefs.available: 12%}", refusal: "nodefs.available<12%"},
		"a quantity":             {config: "evictionHard: {nodefs.available: 50Mi}", refusal: "nodefs.available<50Mi"},
		"a flag over the file":   {flags: "--eviction-hard=memory.available<1Gi,nodefs.available<11%", config: "evictionHard: {nodefs.available: 3%}", refusal: "nodefs.available<11%"},
		"eviction is turned off": {config: "evictionHard: {nodefs.available: 100%, imagefs.available: 0%}"},
	} {
		t.Run(title, func(t *testing.T) {
			h := plainHost(t, "2.2")
			h.write(kubelet, "[Service]\nExecStart=/usr/bin/kubelet --config "+settings+" "+test.flags+"\n")
			h.write(settings, test.config)
			h.payload.GuestPadding = 32 * mebibyte
			h.giveDisk("", diskSize)
			h.fill("/opt", diskSize/5)
			if test.refusal == "" {
				h.install(qemu)
			} else {
				h.refused("NoSpace", []string{"evict", test.refusal}, qemu)
			}
		})
	}
}

func TestADiskThatTheKubeletDoesNotWatchMayFill(t *testing.T) {
	h := plainHost(t, "2.2")
	h.payload.GuestPadding = 48 * mebibyte
	h.giveDisk("/opt", diskSize)
	h.fill("/opt", diskSize/5)
	h.install(qemu)
}

func TestRemovalWorksOnAFullDisk(t *testing.T) {
	for _, dir := range []string{"", "/opt", "/var", "/etc"} {
		t.Run(cmp.Or(dir, "the root"), func(t *testing.T) {
			for version := range containerds {
				h := plainHost(t, version)
				h.giveDisk(dir, diskSize)
				before := h.files()
				h.install(qemu)
				h.fill(dir, 0)
				h.ok("remove")
				h.expectFiles(before)
				h.expectHandlers(configFile)
			}
		})
	}
}
