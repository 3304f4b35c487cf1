//go:build e2e

package upstream

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

// guestInit loads the drivers that Kata's own kernel has built in.
const guestInit = `#!/bin/busybox sh
for module in /modules/*; do /bin/busybox insmod $module; done
exec /usr/bin/kata-agent
`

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

// initrd returns a guest with Kata's agent, whose default policy allows everything as Kata's does.
func (m kataMaker) initrd(more ...payload.Entry) []byte {
	root := m.TempDir()
	check(m.T, os.CopyFS(root, os.DirFS(m.cluster.KVMAsset("guest/root"))))
	check(m.T, payload.WriteEntries(root, append(more,
		payload.Program("init", []byte(guestInit)), payload.Program("bin/busybox", m.cluster.Program("root/bin/busybox")),
		m.program("usr/bin/kata-agent", "kata-static/usr/bin/kata-agent"),
		m.program("etc/kata-opa/default-policy.rego", "kata-containers/src/kata-opa/allow-all.rego"),
		payload.File("etc/resolv.conf", ""))))
	pack := exec.Command("sh", "-ec", "mkdir dev proc sys run tmp; find . | bin/busybox cpio -o -H newc")
	pack.Dir = root
	return must(pack.Output())
}

// confidentialInitrd adds the programs that attest and pull images, and the pause container that the host cannot share.
func (m kataMaker) confidentialInitrd() []byte {
	files := []payload.Entry{
		payload.File("etc/ocicrypt_config.json", `{"key-providers": {}}`),
		payload.File("pause_bundle/config.json", `{"ociVersion": "1.0.2", "process": {"args": ["/sleep", "1d"], "cwd": "/", "user": {"uid": 0, "gid": 0}}}`),
		payload.Program("pause_bundle/rootfs/sleep", m.cluster.Program("root/bin/busybox")),
	}
	for _, name := range []string{"attestation-agent", "confidential-data-hub", "api-server-rest"} {
		files = append(files, m.program("usr/local/bin/"+name, "guest-components/"+name))
	}
	return m.initrd(files...)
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

// image returns a payload whose guests boot from an initrd.
func (m kataMaker) image(initrd []byte, more ...payload.Entry) v1.Image {
	const tree, guest = payload.TreeDir + "/", payload.TreeDir + "/share/kata-containers/"
	return plainImage(v1.Config{}, slices.Concat(m.configurations(), []payload.Entry{
		payload.File(tree+"VERSION", "4.1.0\n"),
		m.program(tree+"bin/containerd-shim-kata-v2", "kata-static/opt/kata/bin/containerd-shim-kata-v2"),
		payload.Program(tree+"bin/qemu-system-x86_64", []byte("#!/bin/sh\nexec /usr/bin/qemu-system-x86_64 \"$@\"\n")),
		payload.Program(tree+"libexec/virtiofsd", []byte(virtiofsd)),
		payload.Program(guest+"vmlinux.container", must(os.ReadFile(m.cluster.KVMAsset("guest/vmlinux")))),
		payload.Symlink(guest+"vmlinuz.container", "vmlinux.container"),
	}), append(more, payload.Program(guest+"kata-containers-initrd.img", initrd)))
}

// plainImage leaves its layers uncompressed, because unpacking is slow under emulation.
func plainImage(config v1.Config, layers ...[]payload.Entry) v1.Image {
	image := must(payloadimage.AppendUncompressed(must(payloadimage.FromLayers("amd64")), layers...))
	return must(mutate.Config(image, config))
}
