package installer

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

// What kata-deploy and the archived operator's reqs-payload leave on a host.
const (
	legacyDir          = "/opt/confidential-containers"
	legacyContainerd   = unitDir + "/containerd.service.d/containerd-for-cc-override.conf"
	kataDeployDropIn   = "99-kata-deploy"
	kataDeployDebug    = "100-debug"
	kataDeployDebugged = "[crio.runtime]\nlog_level = \"debug\""
)

// kataDeployEntries leaves out whatever else shares /opt/kata.
var kataDeployEntries = []string{"VERSION", "versions.yaml", "bin", "containerd", "include", "lib", "libexec", "nydus-snapshotter", "runtime-rs", "share"}

var configFlag = regexp.MustCompile(`--config[ =](\S+)`)

func foreign(name string) error {
	return refuse(result.ForeignInstall, "%s is from another Kata installer, such as kata-deploy: uninstall that first, or take it over with --adopt", name)
}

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

// setAsideKataDeploy serves a MachineConfig's boot, which cannot be given
// --adopt. kata-deploy's drop-in would win over ours, so it goes until removal.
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
		switch name := shim.Binary(); {
		case !d.host.Exists(name) || d.isOurs(name):
		case d.Adopt:
			return d.adoptKata()
		case !d.managed() && slices.ContainsFunc(d.shims(), func(s kata.Shim) bool { return s.Binary() == name }):
			return foreign(name)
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
		d.warn("the node goes on running the containerd in %s/bin: to go back to the host's own, delete %s and restart it", legacyDir, legacyContainerd)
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

// legacyNydus describes the snapshotter that reqs-payload or kata-deploy set up, if there is one.
func (d *draft) legacyNydus() *nydus {
	unit := d.host.Text(nydusUnit)
	if d.previous.Nydus != nil || !strings.Contains(unit, legacyDir+"/") && !strings.Contains(unit, hostpath.Kata+"/") {
		return nil
	}
	settings := nydusSettings{Root: nydusRoot, Address: nydusSocket}
	if match := configFlag.FindStringSubmatch(unit); match != nil {
		// Where its file cannot be read, it runs with the defaults or not at all.
		_ = toml.Unmarshal([]byte(d.host.Text(match[1])), &settings)
	}
	return &nydus{Root: settings.Root, Socket: settings.Address, Kept: true}
}

// adoptNydus takes over the old snapshotter's files. Its unit was required by
// containerd's, which would then stop whenever it does, so those links go at once.
func (d *draft) adoptNydus(ourLink string) error {
	d.adopt(nydusUnit, ourLink)
	for _, name := range []string{"/bin/containerd-nydus-grpc", "/bin/nydus-overlayfs", "/share/nydus-snapshotter"} {
		if err := d.adoptTree(legacyDir + name); err != nil {
			return err
		}
	}
	d.adoptLink("/usr/local/bin/nydus-overlayfs", legacyDir)
	d.adoptLink("/usr/bin/nydus-overlayfs", legacyDir)
	units, _ := d.host.Walk(unitDir)
	for _, name := range units {
		if path.Base(name) != path.Base(nydusUnit) || name == nydusUnit || name == ourLink {
			continue
		}
		deletion, err := d.editFor(name, nil, false)
		if err == nil {
			err = d.adoptDirs(path.Dir(name))
		}
		if err != nil {
			return err
		}
		d.tx.Edits = append(d.tx.Edits, deletion...)
	}
	return d.adoptDirs(legacyDir, legacyDir+"/bin", legacyDir+"/share")
}
