package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// configureClasses makes each class's Kata configuration, and excludes those of which no pod could start.
func (d *draft) configureClasses(ctx context.Context, source *payload.Payload) ([]kataconfig.Config, error) {
	if err := source.Load(ctx, d.shims()); err != nil {
		return nil, err
	}
	node := d.rootFSNode(cmp.Or(source.Release(), d.spec.KataRelease()))
	var configs []kataconfig.Config
	for _, class := range d.usable() {
		if d.spec.OSNative && d.result.Action == result.Preflight && !d.host.Exists(kata.OSNativeConfig) {
			continue // The next reboot installs the RHCOS extension.
		}
		config, problem, err := d.configureClass(ctx, class, source, node)
		switch {
		case err != nil:
			return nil, err
		case problem != nil:
			d.exclude(class.Name, problem.Reason, problem.Message)
		default:
			configs = append(configs, config)
		}
	}
	return configs, d.requireUsable()
}

// configureClass returns a problem that concerns the class alone, or an error that stops the install.
func (d *draft) configureClass(
	ctx context.Context, class nodespec.Class, source *payload.Payload, node rootFSNode,
) (config kataconfig.Config, problem *refusal.Error, err error) {
	config, err = d.buildConfig(class, source, node.Kata)
	isUsers := errors.As(err, new(kataconfig.BadOverrides))
	switch {
	case errors.As(err, new(payload.Error)):
		return config, nil, err
	// At a boot it is too late to refuse the spec, and the other classes should work.
	case isUsers && (!d.hasMachineConfig() || d.result.Action == result.Preflight):
		return config, nil, refusal.New(result.BadSpec, "the kataConfig of %s: %v", class.Name, err)
	case isUsers:
		return config, &refusal.Error{Reason: result.BadKataConfig, Message: "its kataConfig: " + err.Error()}, nil
	case errors.As(err, new(kataconfig.BadDropIn)):
		return config, badDropIn(d.spec.ConfigPath(class), err), nil
	case err != nil:
		return config, &refusal.Error{Reason: result.NotInPayload, Message: err.Error()}, nil
	}
	way, problem := judgeRootFS(class, config.Effect, node)
	if problem != nil {
		return config, problem, nil
	}
	absent, err := d.requireFiles(ctx, class, config, source)
	if err != nil || len(absent) > 0 {
		message := fmt.Sprintf("it needs %s, which neither the payload nor the host has: provide that, or change the path in the class's kataConfig",
			strings.Join(absent, " and "))
		return config, &refusal.Error{Reason: result.NotInPayload, Message: message}, err
	}
	d.accept(class, config, way, node.Kata)
	return config, nil, nil
}

// accept records what the node needs to know of a class once its payload and its spec are gone.
func (d *draft) accept(class nodespec.Class, config kataconfig.Config, way result.RootFS, release kata.Release) {
	ready := result.Class{Name: class.Name, Shim: class.ShimName, Ready: true, Annotations: config.Annotations, Features: config.Features, RootFS: way}
	if d.node.Runtime == distro.CRIO {
		ready.CRIOAnnotations = class.CRIOAnnotations
	} else if way != result.ForcedGuestPull {
		ready.Snapshotter = class.Snapshotter
	}
	ready.InitData = firstDelivery(d.spec.InitDataOf(class), release)
	if ready.InitData != "" {
		ready.CommandLine = expectedCommandLine(config.Guest)
	}
	d.setClass(withShimDelivery(ready, config.Effect, d.next.InitData))

	setup := d.next.Setups[class.Name]
	setup.CreateTimeout, setup.CRIOCreateTimeout, setup.Warnings = config.CreateTimeout, class.CRIOCreateTimeout, config.Warnings
	if class.Shim().NeedsGPU() && !config.AsksKubeletForDevices {
		setup.PodAnnotations = append(slices.Clone(setup.PodAnnotations), containerd.CDIAnnotations)
	}
	d.next.Setups[class.Name] = setup
}

func (d *draft) rootFSNode(release kata.Release) rootFSNode {
	node := rootFSNode{Distro: d.node, Kata: release, DefaultSnapshotter: d.containerd.DefaultSnapshotter, Snapshotters: d.containerd.Snapshotters}
	if d.loadedSnapshotters != nil {
		node.Snapshotters = d.loadedSnapshotters
	}
	node.Snapshotters = slices.Clone(node.Snapshotters)
	for s := range d.snapshottersOf(d.next) {
		node.Snapshotters = append(node.Snapshotters, s.Name())
	}
	return node
}

func (d *draft) buildConfig(class nodespec.Class, source *payload.Payload, release kata.Release) (kataconfig.Config, error) {
	in := kataconfig.InputFor(d.spec, class)
	in.Release, in.OSRelease = release, cmp.Or(d.host.Text("/etc/os-release"), d.host.Text("/usr/lib/os-release"))
	if d.node.KubeletRoot != kataconfig.UsualKubeletRoot {
		in.KubeletRoot = d.node.KubeletRoot
	}
	shipped, read := class.Shim().ShippedConfig(), source.Config
	dropIns := source.Glob(kataconfig.DropInDir(shipped) + "/*.toml")
	if d.spec.OSNative {
		if !d.host.Exists(kata.OSNativeConfig) {
			return kataconfig.Config{}, fmt.Errorf("the host has no %s: install its kata-containers package, or use installType bundle", kata.OSNativeConfig)
		}
		shipped, read = kata.OSNativeConfig, d.host.ReadFile
		dropIns, _ = d.host.Walk(kataconfig.DropInDir(shipped))
	}
	err := in.ReadShipped(shipped, dropIns, read)
	if err != nil {
		return kataconfig.Config{}, err
	}
	others := d.dropInsToCopy(in.Path)
	in.OtherDropIns, err = d.readDropIns(others)
	if err != nil {
		return kataconfig.Config{}, err
	}
	config, err := kataconfig.Build(in)
	if err != nil {
		return config, err
	}
	// One of ours takes the place of another's of the same name.
	others = slices.DeleteFunc(others, func(name string) bool { return config.Files[name] != nil })
	for _, name := range others {
		config.Files[name] = in.OtherDropIns[path.Base(name)]
		d.copiedDropIns = append(d.copiedDropIns, name)
	}
	if len(others) > 0 {
		config.Warnings = append(config.Warnings, alsoLoads(others))
	}
	return config, nil
}

func (d *draft) binaryOf(class nodespec.Class) string {
	if d.spec.OSNative {
		return kata.OSNativeBinary
	}
	return class.Shim().Binary()
}

// requireFiles unpacks the files that a class needs, and returns those that neither the payload nor the host has.
func (d *draft) requireFiles(ctx context.Context, class nodespec.Class, config kataconfig.Config, source *payload.Payload) ([]string, error) {
	var inKata, elsewhere []string
	for _, name := range append([]string{d.binaryOf(class)}, config.Required...) {
		switch {
		case strings.HasPrefix(name, hostpath.Kata+"/"):
			inKata = append(inKata, name)
		// The extension builds its guest files at boot, perhaps after we run.
		case d.spec.OSNative && strings.HasPrefix(name, "/var/cache/"):
		case !d.host.Exists(name):
			elsewhere = append(elsewhere, name)
		}
	}
	absent, err := source.Require(ctx, inKata)
	// The admin may keep files of their own there. Ours do not count, because this install deletes them.
	absent = slices.DeleteFunc(absent, func(name string) bool { return d.host.Exists(name) && !d.isOurs(name) })
	return append(absent, elsewhere...), err
}
