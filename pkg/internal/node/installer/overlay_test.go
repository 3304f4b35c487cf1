package installer

import (
	"os"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

const (
	mountTable = "/proc/1/mountinfo"
	rootMount  = "22 1 253:0 / / rw,relatime shared:1 - xfs /dev/vda4 rw\n"
	usualHome  = "/var/lib/containers/storage/overlay"
)

// mountAt is a line of mountinfo.
func mountAt(dir, tags string) string {
	return "310 22 253:0 " + dir + " " + dir + " rw,relatime " + tags + "- xfs /dev/vda4 rw\n"
}

func TestFilesAloneWarnOfAPrivateOverlayMount(t *testing.T) {
	const storageFile = "/etc/containers/storage.conf"
	for name, test := range map[string]struct {
		mounts, file, content string
		// dir is the mount that the warning names, and is empty if there is none.
		dir string
	}{
		"as CRI-O makes it":       {mounts: mountAt(usualHome, ""), dir: usualHome},
		"one that only receives":  {mounts: mountAt(usualHome, "master:1 "), dir: usualHome},
		"over a shared disk":      {mounts: mountAt(usualHome, "shared:7 ") + mountAt(usualHome, ""), dir: usualHome},
		"under another graphroot": {mountAt(`/big\040disk/overlay`, ""), storageFile, "[storage]\ngraphroot = '/big disk/'\n", "/big disk/overlay"},
		"under CRI-O's own root":  {mountAt("/data/overlay", ""), adminsFile, "[crio]\nroot = '/data'\n", "/data/overlay"},
		"behind a link":           {mountAt("/var/opt/overlay", ""), adminsFile, "[crio]\nroot = '/opt'\n", "/var/opt/overlay"},
		"by the driver's old name": {
			mountAt(usualHome+"2", ""), adminsFile, "[crio]\nstorage_driver = 'overlay2'\n", usualHome + "2",
		},
		"no mount":             {},
		"a shared one":         {mounts: mountAt(usualHome, "shared:7 ")},
		"only a container's":   {mounts: mountAt(usualHome+"/5c/merged", "")},
		"only podman's":        {mounts: mountAt(usualHome, ""), file: adminsFile, content: "[crio]\nroot = '/data'\n"},
		"with another driver":  {mounts: mountAt(usualHome, ""), file: storageFile, content: "[storage]\ndriver = 'btrfs'\n"},
		"a table that was cut": {mounts: "310 22 253:0\n"},
	} {
		t.Run(name, func(t *testing.T) {
			n := stoppedNode(t, onCRIO)
			n.write(mountTable, rootMount+test.mounts)
			if test.file != "" {
				n.write(test.file, test.content)
			}
			for _, action := range []result.Action{result.Preflight, result.Apply} {
				warnings := strings.Join(n.ok(action, noRestart, stock(t, "qemu")).Warnings, "")
				wantSame(t, "that "+string(action)+" asks for a reboot", test.dir != "", strings.Contains(warnings, "reboot"))
				wantWords(t, warnings, test.dir)
			}
		})
	}
}

func TestAClassIsNotReadyWhileItsShimCannotSeeContainers(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.write(mountTable, rootMount+mountAt(usualHome, ""))
	n.ok(result.Preflight, stock(t, "qemu"))
	r := n.refused(result.RestartRequired, []string{usualHome, "reboot"}, result.Apply, stock(t, "qemu"))
	wantClasses(t, r, classes{"kata-qemu": result.RestartRequired})
	n.refused(result.RestartRequired, nil, result.Apply, stock(t, "qemu"))
	n.wantRestarts(1)

	// A guest that pulls its own images needs no mount.
	n.ok(result.Apply, stock(t, "qemu", "qemu-coco-dev"))
	wantClasses(t, n.ok(result.Verify), classes{"kata-qemu": result.RestartRequired, "kata-qemu-coco-dev": ""})

	n.write(mountTable, rootMount)
	wantClasses(t, n.ok(result.Verify), classes{"kata-qemu": "", "kata-qemu-coco-dev": ""})
}

func TestApplySharesTheOverlayMountOnceCRIOHasRestarted(t *testing.T) {
	n := bootedNode(t, onCRIO)
	n.write(mountTable, rootMount+mountAt(usualHome, ""))
	n.write("/usr/bin/mount", "")
	must(t, os.Chmod(n.root+"/usr/bin/mount", 0o755))
	withMount := func(o *Options) {
		inner := o.intercept
		o.intercept = func(op, name string, do func() error) error {
			if op != "run" || name != "mount" {
				return inner(op, name, do)
			}
			n.wantRestarts(1)
			n.write(mountTable, rootMount+mountAt(usualHome, "shared:9 "))
			return nil
		}
	}
	n.ok(result.Preflight, stock(t, "qemu"), withMount)
	r := n.ok(result.Apply, stock(t, "qemu"), withMount)
	wantClasses(t, r, classes{"kata-qemu": ""})
	wantSame(t, "the warnings", "", strings.Join(r.Warnings, ""))
}
