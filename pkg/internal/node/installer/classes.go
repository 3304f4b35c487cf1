package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

const usualKubeletRoot = "/var/lib/kubelet"

// planInstall decides which classes the node can serve, and stages their files.
// The cheap checks, and all that concern the host, come before the first write.
func (d *draft) planInstall(ctx context.Context) error {
	d.next = &transaction.Install{
		Revision: d.tx.Key, Retry: d.Retry, Runtime: d.node.RuntimeVersion(), Managed: d.hasMachineConfig(),
		Adopted: d.previous.Adopted, StaleRuntime: d.previous.StaleRuntime,
	}
	stage, err := d.newStager()
	if err != nil {
		return err
	}
	source, err := d.openPayload(stage.put)
	if err != nil {
		return err
	}
	d.selectClasses(source)
	if err := d.planTakeover(); err != nil {
		return err
	}
	if err := d.planSnapshotters(source); err != nil {
		return err
	}
	if err := d.planRuntime(ctx); err != nil {
		return err
	}
	candidates := len(d.usable())
	configs, err := d.configureClasses(ctx, source)
	if err != nil {
		return err
	}
	if len(d.usable()) != candidates {
		if err := d.planRuntime(ctx); err != nil {
			return err
		}
	}
	return d.stageFiles(ctx, source, stage, configs)
}

func (d *draft) openPayload(sink payload.Sink) (*payload.Payload, error) {
	overrides := payload.Overrides{Dir: d.Overrides}
	for kind, image := range map[payload.Kind]string{payload.Runtime: d.spec.RuntimeImage, payload.Kernel: d.spec.GuestKernelImage, payload.Initrd: d.spec.GuestInitrdImage} {
		if image != "" {
			overrides.Kinds = append(overrides.Kinds, kind)
		}
	}
	slices.Sort(overrides.Kinds)
	if d.spec.OSNative {
		return payload.Open("", overrides, sink)
	}
	if d.Payload == "" {
		return nil, refusal.New(result.BadPayload, "this spec needs a payload: pass --payload with the root filesystem of %s", cmp.Or(d.spec.PayloadImage, "its image"))
	}
	return payload.Open(d.Payload, overrides, sink)
}

// usable lists the classes that have not been excluded so far.
func (d *draft) usable() []nodespec.Class {
	handlers := d.next.Handlers()
	return slices.DeleteFunc(slices.Clone(d.spec.Classes), func(c nodespec.Class) bool { return !slices.Contains(handlers, c.Name) })
}

func (d *draft) shims() (shims []kata.Shim) {
	if !d.spec.OSNative {
		for _, class := range d.usable() {
			shims = append(shims, kata.Lookup(class.Name))
		}
	}
	return shims
}

func (d *draft) setClass(class result.Class) {
	d.next.Classes = slices.Clone(d.next.Classes) // The previous install may share the slice.
	d.next.Classes[slices.IndexFunc(d.next.Classes, func(c result.Class) bool { return c.Name == class.Name })] = class
}

func (d *draft) exclude(name string, reason result.Reason, message string) {
	d.setClass(result.Class{Name: name, Reason: reason, Message: message})
}

// requireUsable refuses a plan with no class left.
func (d *draft) requireUsable() error {
	if len(d.usable()) > 0 {
		return nil
	}
	d.result.Classes = d.next.Classes
	return noUsableClass(d.next.Classes)
}

func noUsableClass(classes []result.Class) error {
	var causes []string
	for _, class := range classes[:min(len(classes), 3)] {
		causes = append(causes, class.Name+": "+class.Message)
	}
	if more := len(classes) - len(causes); more > 0 {
		causes = append(causes, fmt.Sprintf("and %d more", more))
	}
	return refusal.New(result.NoUsableClass, "no class can run on this node; %s", strings.Join(causes, "; "))
}

func (d *draft) selectClasses(source *payload.Payload) {
	for _, class := range d.spec.Classes {
		d.next.Classes = append(d.next.Classes, result.Class{Name: class.Name, Ready: true})
		if !d.spec.OSNative {
			if err := source.CheckShim(kata.Lookup(class.Name)); err != nil {
				d.exclude(class.Name, result.NotInPayload, err.Error())
				continue
			}
		} else if class.Shim() != "qemu" {
			d.exclude(class.Name, result.NotInPayload, "the operating system's Kata has only kata-qemu: use installType bundle for other classes")
			continue
		}
		switch problem := d.missingHardware(class.Name); {
		case problem == nil:
		case d.NoRestart:
			d.warn("%s: %s", class.Name, problem.Message)
		case problem.Reason == result.NoTEE && d.result.Action == result.Preflight && len(d.spec.KernelArguments) > 0:
			d.warn("%s: the TEE is off for now; the kernel arguments may turn it on at the reboot", class.Name)
		default:
			d.exclude(class.Name, problem.Reason, problem.Message)
		}
	}
}

// missingHardware returns what hardware the node lacks for a class, or nil.
func (s *session) missingHardware(class string) *refusal.Error {
	shim, hardware := kata.Lookup(class), probe.Hardware(s.host)
	if shim.NeedsKVM() && hardware.Of(result.KVM) != result.Supported {
		return &refusal.Error{Reason: result.NoKVM, Message: "the node has no /dev/kvm: turn on virtualisation in its firmware, or nested virtualisation if it is a VM"}
	}
	if shim.TEE != "" && hardware.Of(shim.TEE) != result.Supported {
		return &refusal.Error{Reason: result.NoTEE, Message: fmt.Sprintf("the node has no %s (%s is not on): turn it on in the firmware and the kernel, if the processor has it", shim.TEE, probe.Switches[shim.TEE])}
	}
	return nil
}

// configureClasses makes each class's Kata configuration, and excludes those that name a missing file.
func (d *draft) configureClasses(ctx context.Context, source *payload.Payload) ([]kataconfig.Config, error) {
	d.logf("reading the payload")
	if err := source.Load(ctx, d.shims()); err != nil {
		return nil, err
	}
	var configs []kataconfig.Config
	for _, class := range d.usable() {
		if d.spec.OSNative && d.result.Action == result.Preflight && !d.host.Exists(kata.OSNativeConfig) {
			continue // The next reboot installs the RHCOS extension.
		}
		config, err := d.configure(class, source)
		if errors.As(err, new(payload.Error)) {
			return nil, err
		} else if err != nil {
			d.exclude(class.Name, result.NotInPayload, err.Error())
			continue
		}
		absent, err := d.requireFiles(ctx, class, config, source)
		if err != nil {
			return nil, err
		}
		if len(absent) > 0 {
			d.exclude(class.Name, result.NotInPayload, fmt.Sprintf("it needs %s, which neither the payload nor the host has: provide that, or change the path in the class's kataConfig", strings.Join(absent, " and ")))
			continue
		}
		d.setClass(result.Class{Name: class.Name, Ready: true, Annotations: config.Annotations, Features: config.Features})
		configs = append(configs, config)
	}
	return configs, d.requireUsable()
}

func (d *draft) configure(class nodespec.Class, source *payload.Payload) (kataconfig.Config, error) {
	in := kataconfig.Input{
		Class: class, Debug: d.spec.Debug, ShippedDropIns: map[string][]byte{},
		OSRelease: cmp.Or(d.host.Text("/etc/os-release"), d.host.Text("/usr/lib/os-release")),
	}
	if d.spec.GuestKernelImage != "" {
		in.Kernel = payload.GuestKernel
	}
	if d.spec.GuestInitrdImage != "" {
		in.Initrd = payload.GuestInitrd
	}
	if d.node.KubeletRoot != usualKubeletRoot {
		in.KubeletRoot = d.node.KubeletRoot
	}
	shipped, read := kata.Lookup(class.Name).ShippedConfig(), source.Config
	dropIns := source.Glob(path.Dir(shipped) + "/config.d/*.toml")
	if d.spec.OSNative {
		if !d.host.Exists(kata.OSNativeConfig) {
			return kataconfig.Config{}, fmt.Errorf("the host has no %s: install its kata-containers package, or use installType bundle", kata.OSNativeConfig)
		}
		shipped, read = kata.OSNativeConfig, d.host.ReadFile
		dropIns, _ = d.host.Walk(path.Dir(shipped) + "/config.d")
	}
	var err error
	if in.Shipped, err = read(shipped); err != nil {
		return kataconfig.Config{}, err
	}
	for _, name := range dropIns {
		if in.ShippedDropIns[path.Base(name)], err = read(name); err != nil {
			return kataconfig.Config{}, err
		}
	}
	return kataconfig.Build(in)
}

func (d *draft) binaryOf(class nodespec.Class) string {
	if d.spec.OSNative {
		return kata.OSNativeBinary
	}
	return kata.Lookup(class.Name).Binary()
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

func (d *draft) stageFiles(ctx context.Context, source *payload.Payload, stage *stager, configs []kataconfig.Config) error {
	var wanted []string
	generated := map[string][]byte{}
	for _, config := range configs {
		wanted = slices.Concat(wanted, config.Required, config.Optional)
		maps.Copy(generated, config.Files)
	}
	for s, state := range d.snapshottersOf(d.next) {
		if !state.Kept {
			wanted = slices.AppendSeq(wanted, maps.Keys(s.Programs()))
			maps.Copy(generated, s.ConfigFiles(state))
		}
	}
	files, err := source.Select(ctx, d.shims(), wanted)
	if err != nil {
		return err
	}
	if files, err = stage.generate(files, generated); err != nil {
		return err
	}
	for _, f := range files {
		staged, err := stage.complete(f)
		if err == nil {
			err = d.planFile(f, staged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
