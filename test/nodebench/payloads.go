package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// ballast is what each component weighs, in MiB. As in Kata 4.1.0, that is 973 MiB, and kata-qemu's configuration names all but 393.
var ballast = map[string]int64{
	"shim-v2-go": 160, "qemu": 112, "virtiofsd": 8, "kernel": 44, "rootfs-image": 256,
	"kernel-debug": 300, "rootfs-initrd": 60, "nydus": 33,
}

// makePayloads writes the payloads old and new, which differ in one small file, and returns the size of one.
func (b *bench) makePayloads() (size int64, err error) {
	p := payload.New(payload.Options{Layout: payload.Tarballs, Shims: []string{"qemu"}})
	b.components = p.Shims["qemu"]
	for _, version := range []string{"old", "new"} {
		if err := errors.Join(p.WriteDir(b.path(version)), b.writeSpec(version, version, "")); err != nil {
			return 0, err
		}
	}
	if err := b.writeSpec("edited", "new", "hypervisor.qemu.default_vcpus = 2"); err != nil {
		return 0, err
	}
	for _, component := range b.components {
		tree := b.path("tree", "opt", "kata")
		if err := payload.WriteEntries(tree, p.Components[component]); err != nil {
			return 0, err
		}
		size += ballast[component] << 20
		if err := b.writeBallast(filepath.Join(tree, p.Components[component][0].Name), ballast[component]<<20); err != nil {
			return 0, err
		}
		if err := errors.Join(b.pack(component), os.RemoveAll(b.path("tree"))); err != nil {
			return 0, err
		}
	}
	return size, nil
}

func (b *bench) writeSpec(name, image, kataConfig string) error {
	const format = `{"version":4,"payloadImage":"example.com/%s","classes":[{"name":"kata-qemu","kataConfig":%q}]}`
	return os.WriteFile(b.path(name+".json"), fmt.Appendf(nil, format, image, kataConfig), 0o644)
}

// writeBallast repeats a real program, which compresses as Kata's do: it is longer than zstd's window.
func (b *bench) writeBallast(name string, size int64) error {
	program, err := os.Open(b.installer)
	if err != nil {
		return err
	}
	defer program.Close()
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	defer file.Close()
	for size > 0 {
		n, err := io.Copy(file, io.NewSectionReader(program, 0, size))
		if err != nil || n == 0 {
			return errors.Join(err, io.ErrUnexpectedEOF)
		}
		size -= n
	}
	return file.Close()
}

func (b *bench) pack(component string) error {
	older, newer := b.path("old", payload.TarballPath(component)), b.path("new", payload.TarballPath(component))
	tar := func(tarball string) error {
		return run(exec.Command("tar", "--use-compress-program=zstd -10 -T0", "-cf", tarball, "-C", b.path("tree"), "./opt"))
	}
	if err := errors.Join(tar(older), os.Remove(newer)); err != nil {
		return err
	}
	if component != "virtiofsd" {
		return os.Link(older, newer)
	}
	if err := os.WriteFile(b.path("tree", "opt/kata/libexec/virtiofsd"), []byte("a new release"), 0o755); err != nil {
		return err
	}
	return tar(newer)
}
