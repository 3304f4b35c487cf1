package installer

import (
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// What kata-deploy and the archived operator's reqs-payload leave on a host.
const (
	legacyContainerd   = hostpath.SystemdUnits + "/containerd.service.d/containerd-for-cc-override.conf"
	kataDeployDropIn   = "99-kata-deploy"
	kataDeployDebug    = "100-debug"
	kataDeployDebugged = "[crio.runtime]\nlog_level = \"debug\""
)

// kataDeployEntries are what kata-deploy puts in /opt/kata. Anything else there is not adopted.
var kataDeployEntries = []string{"VERSION", "versions.yaml", "bin", "containerd", "include", "lib", "libexec", "nydus-snapshotter", "runtime-rs", "share"}

func (d *draft) kataDeployDropIns() []string {
	main, debug := path.Join(d.node.Config, kataDeployDropIn), path.Join(d.node.Config, kataDeployDebug)
	if d.node.Runtime != distro.CRIO || !d.host.Exists(main) {
		return nil
	}
	if content := d.host.Text(debug); d.host.Exists(debug) && (content == "" || content == kataDeployDebugged) {
		return []string{main, debug}
	}
	return []string{main}
}

// setAsideKataDeploy is for a MachineConfig's boot, which cannot pass --adopt.
// kata-deploy's drop-in would override ours, so we set it aside until removal.
func (d *draft) setAsideKataDeploy() []wantedFile {
	var names []string
	if !d.Adopt {
		names = d.kataDeployDropIns()
	}
	for _, name := range names {
		d.warn("%s is from kata-deploy; it is set aside, and removal puts it back", name)
	}
	for _, owned := range d.previous.Owned {
		if owned.SetAside && !slices.Contains(names, owned.Path) {
			names = append(names, owned.Path)
		}
	}
	wanted := make([]wantedFile, len(names))
	for i, name := range names {
		wanted[i] = wantedFile{path: name, restart: true}
	}
	return wanted
}

// planTakeover refuses another installer's Kata or, with --adopt, makes its files ours.
func (d *draft) planTakeover() error {
	for _, shim := range []kata.Shim{{}, {Rust: true}} {
		name := shim.Binary()
		switch {
		case !d.host.Exists(name) || d.isOurs(name):
		case d.Adopt:
			return d.adoptKata()
		case !d.hasMachineConfig() && slices.ContainsFunc(d.shims(), func(s kata.Shim) bool { return s.Binary() == name }):
			return refusal.Foreign(name)
		}
	}
	return nil
}

func (d *draft) adoptKata() error {
	for _, entry := range kataDeployEntries {
		if err := d.adoptTree(path.Join(hostpath.Kata, entry)); err != nil {
			return err
		}
	}
	links, _ := d.host.Walk(path.Dir(containerd.ShimLink("")))
	for _, name := range links {
		if strings.HasPrefix(path.Base(name), "containerd-shim-kata") {
			d.adoptLink(name, hostpath.Kata)
		}
	}
	if d.host.Exists(legacyContainerd) {
		d.note("the node goes on running the containerd in %s/bin: to go back to the host's own, delete %s and restart it",
			hostpath.ArchivedOperator, legacyContainerd)
	}
	return d.adoptDirs(hostpath.Kata)
}

func (d *draft) adopt(names ...string) {
	adopted := slices.Concat(d.next.Adopted, names)
	slices.Sort(adopted)
	d.next.Adopted = slices.Compact(adopted)
}

// adoptTree takes over a file, or a directory and all in it.
func (d *draft) adoptTree(name string) error {
	info, err := d.host.Lstat(name)
	if err == nil && !info.IsDir() {
		d.adopt(name)
	}
	files, dirs := d.host.Walk(name)
	if err == nil && info.IsDir() {
		d.adopt(files...)
		return d.adoptDirs(dirs...)
	}
	return nil
}

func (d *draft) adoptDirs(dirs ...string) error {
	for _, dir := range dirs {
		resolved, err := d.host.Resolve(dir)
		if err != nil {
			return err
		}
		d.tx.Dirs = append(d.tx.Dirs, resolved)
	}
	return nil
}

func (d *draft) adoptLink(name, into string) {
	if target, _ := d.host.Readlink(name); strings.HasPrefix(target, into+"/") {
		d.adopt(name)
	}
}
