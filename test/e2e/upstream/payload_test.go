//go:build e2e

package upstream

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

const (
	guestDir   = payload.TreeDir + "/share/kata-containers/"
	initrdPath = guestDir + "kata-containers-initrd.img"
	// loadDrivers loads those that Kata's own kernel has built in.
	loadDrivers = "#!/bin/busybox sh\nfor module in /modules/*; do /bin/busybox insmod $module; done\n"
	// startImage does what Kata's own kernel does with a guest's image, but for dm-verity.
	startImage = loadDrivers + `/bin/busybox mount -t devtmpfs dev /dev
/bin/busybox mount -t ext4 -o ro /dev/vda /tmp
/bin/busybox mount -o move /dev /tmp/dev
exec /bin/busybox switch_root /tmp /usr/lib/systemd/systemd
`
	// qemu gives a guest that boots an image the initrd with startImage.
	// It keeps to one processor, because a guest that moves between emulated ones can crash the node.
	qemu = `#!/bin/bash
[[ $* = *-initrd* || $* != *-kernel* ]] || set -- "$@" -initrd "${0%/bin/*}/share/kata-qemu/drivers.img"
arguments=() previous=
for word; do
	[[ $previous = -append && -e ` + strayWordFile + ` ]] && word+=" $(<` + strayWordFile + `)"
	arguments+=("$word") previous=$word
done
exec taskset -c 1 /usr/bin/qemu-system-x86_64 "${arguments[@]}"
`
	// strayWordFile, if the node has it, holds a word that its guests get on their kernel command line.
	strayWordFile = "/etc/stray-word"
	agentUnit     = "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/usr/bin/kata-agent\nStandardOutput=tty\n"
)

// virtiofsd lets Debian's older program take the flags of the one that Kata ships.
const virtiofsd = `#!/bin/bash
flags=()
for flag; do
	case $flag in
	--shared-dir=*) flags+=(-o "source=${flag#*=}") ;;
	--cache=*) flags+=(-o "cache=${flag#*=}") ;;
	--announce-submounts) flags+=(-o announce_submounts) ;;
	*) flags+=("$flag") ;;
	esac
done
exec /usr/lib/qemu/virtiofsd "${flags[@]}"
`

// kataMaker puts upstream's programs together with Debian's kernel and QEMU, in place of those that Kata builds.
type kataMaker struct {
	*testing.T
	cluster *nodes.Cluster
}

func (m kataMaker) program(name, upstream string) payload.Entry {
	return payload.Program(name, must(os.ReadFile(need(m.T, upstream))))
}

// tree returns a directory with some of the lab's files for guests, and some more.
func (m kataMaker) tree(asset string, more ...payload.Entry) string {
	root := m.TempDir()
	check(m.T, exec.Command("cp", "-a", m.cluster.KVMAsset(asset)+"/.", root).Run())
	check(m.T, payload.WriteEntries(root, append(more, payload.File("etc/resolv.conf", ""))))
	for dir := range strings.FieldsSeq("dev proc sys run tmp") {
		check(m.T, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	return root
}

func (m kataMaker) cpio(init string, more ...payload.Entry) []byte {
	pack := exec.Command("sh", "-ec", "find . | bin/busybox cpio -o -H newc")
	pack.Dir = m.tree("guest/root", append(more, payload.Program("init", []byte(init)), payload.Program("bin/busybox", m.cluster.Program("root/bin/busybox")))...)
	return must(pack.Output())
}

// agent has a default policy that allows everything, as Kata's does.
func (m kataMaker) agent() []payload.Entry {
	return []payload.Entry{
		m.program("usr/bin/kata-agent", "kata-static/usr/bin/kata-agent"),
		m.program("etc/kata-opa/default-policy.rego", "kata-containers/src/kata-opa/allow-all.rego"),
	}
}

// initrd returns a guest whose init is Kata's agent.
func (m kataMaker) initrd(more ...payload.Entry) []payload.Entry {
	return []payload.Entry{payload.Program(initrdPath, m.cpio(loadDrivers+"exec /usr/bin/kata-agent\n", append(m.agent(), more...)...))}
}

// confidentialGuest returns an image whose init is systemd. It has the programs that attest and pull images, and the pause container.
func (m kataMaker) confidentialGuest() []payload.Entry {
	files := append(m.agent(),
		payload.File("etc/ocicrypt_config.json", `{"key-providers": {}}`), payload.File("etc/machine-id", ""), payload.Symlink("var/run", "../run"),
		payload.File("etc/os-release", "ID=debian\n"),
		payload.File("etc/systemd/system/kata-containers.target", "[Unit]\nDefaultDependencies=no\nRequires=kata-agent.service\n"),
		payload.File("etc/systemd/system/kata-agent.service", agentUnit),
		payload.File("pause_bundle/config.json", `{"ociVersion": "1.0.2", "process": {"args": ["/sleep", "1d"], "cwd": "/", "user": {"uid": 0, "gid": 0}}}`),
		payload.Program("pause_bundle/rootfs/sleep", m.cluster.Program("root/bin/busybox")))
	for _, name := range []string{"attestation-agent", "confidential-data-hub", "api-server-rest"} {
		files = append(files, m.program("usr/local/bin/"+name, "guest-components/"+name))
	}
	disk := filepath.Join(m.TempDir(), "disk")
	pack := exec.Command("sh", "-ec", `mkfs.ext4 -q -O ^has_journal -d "$1" "$2" $(($(du -sm "$1" | cut -f1) * 11 / 10 + 8))M`, "sh", m.tree("guest/systemd", files...), disk)
	if out, err := pack.CombinedOutput(); err != nil {
		m.Fatalf("%v: %s", err, out)
	}
	return []payload.Entry{
		payload.Program(guestDir+"kata-containers-confidential.img", must(os.ReadFile(disk))),
		payload.Program(payload.TreeDir+"/share/kata-qemu/drivers.img", m.cpio(startImage)),
	}
}

// configurations are Kata's own.
func (m kataMaker) configurations() (entries []payload.Entry) {
	release := need(m.T, "kata-static/opt/kata")
	check(m.T, fs.WalkDir(os.DirFS(release), "share/defaults", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			entries = append(entries, payload.File(payload.TreeDir+"/"+name, string(must(os.ReadFile(filepath.Join(release, name))))))
		}
		return err
	}))
	return entries
}

// image returns a payload with a guest's files.
func (m kataMaker) image(guest []payload.Entry, more ...payload.Entry) v1.Image {
	const tree = payload.TreeDir + "/"
	return plainImage(v1.Config{}, slices.Concat(m.configurations(), []payload.Entry{
		payload.File(tree+"VERSION", "4.1.0\n"),
		m.program(tree+"bin/containerd-shim-kata-v2", "kata-static/opt/kata/bin/containerd-shim-kata-v2"),
		payload.Program(tree+"bin/qemu-system-x86_64", []byte(qemu)),
		payload.Program(tree+"libexec/virtiofsd", []byte(virtiofsd)),
		payload.Program(guestDir+"vmlinux.container", must(os.ReadFile(m.cluster.KVMAsset("guest/vmlinux")))),
		payload.Symlink(guestDir+"vmlinuz.container", "vmlinux.container"),
	}), append(more, guest...))
}

// plainImage leaves its layers uncompressed, because unpacking is slow under emulation.
func plainImage(config v1.Config, layers ...[]payload.Entry) v1.Image {
	image := must(payloadimage.AppendUncompressed(must(payloadimage.FromLayers("amd64")), layers...))
	return must(mutate.Config(image, config))
}
