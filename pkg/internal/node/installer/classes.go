package installer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// planInstall decides which classes the node can serve, and stages their files.
// The cheap checks, and all that concern the host, come before the first write.
func (d *draft) planInstall(ctx context.Context) error {
	d.next = &transaction.Install{
		Revision: d.tx.Key, Retry: d.Retry, Runtime: d.node.RuntimeVersion(), Managed: d.hasMachineConfig(),
		Adopted: d.previous.Adopted, StaleRuntime: d.previous.StaleRuntime, Setups: map[string]transaction.Setup{},
		InitData: initdata.Describe(d.spec.InitData),
	}
	if status := d.runtimeStatus(ctx); status != nil {
		d.loadedSnapshotters = status.Snapshotters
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
	if err := d.checkCanChange(); err != nil {
		return err
	}
	planned := d.handlers()
	configs, err := d.configureClasses(ctx, source)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(planned, d.handlers()) {
		if err := d.planRuntime(ctx); err != nil {
			return err
		}
	}
	return d.stageFiles(ctx, source, stage, configs)
}

func (d *draft) openPayload(sink payload.Sink) (*payload.Payload, error) {
	overrides := payload.Overrides{Dir: d.Overrides, HasHook: d.spec.NydusImage != ""}
	images := map[payload.Kind]string{payload.Runtime: d.spec.RuntimeImage, payload.Kernel: d.spec.GuestKernelImage, payload.Initrd: d.spec.GuestInitrdImage}
	for kind, image := range images {
		if image != "" {
			overrides.Kinds = append(overrides.Kinds, kind)
		}
	}
	slices.Sort(overrides.Kinds)
	if d.spec.OSNative {
		return payload.Open("", overrides, sink)
	}
	if d.Payload == "" {
		return nil, refusal.New(result.BadPayload, "this spec needs a payload: pass --payload with the root filesystem of %s",
			cmp.Or(d.spec.PayloadImage, "its image"))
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
			shims = append(shims, class.Shim())
		}
	}
	return shims
}

func (d *draft) setClass(class result.Class) {
	d.next.Classes = slices.Clone(d.next.Classes) // The previous install may share the slice.
	d.next.Classes[slices.IndexFunc(d.next.Classes, func(c result.Class) bool { return c.Name == class.Name })] = class
}

func (d *draft) exclude(name string, reason result.Reason, message string) {
	at := slices.IndexFunc(d.next.Classes, func(c result.Class) bool { return c.Name == name })
	d.setClass(d.next.Classes[at].Unavailable(reason, message))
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
		d.next.Classes = append(d.next.Classes, result.Class{Name: class.Name, Shim: class.ShimName, Ready: true})
		d.next.Setups[class.Name] = transaction.Setup{Config: d.spec.ConfigPath(class), PodAnnotations: containerd.KataAnnotations, Unlinked: !d.canLink(class)}
		if !d.spec.OSNative {
			if err := source.CheckShim(class.Shim()); err != nil {
				d.exclude(class.Name, result.NotInPayload, err.Error())
				continue
			}
		} else if class.Shim().Name != "qemu" {
			d.exclude(class.Name, result.NotInPayload, "the operating system's Kata has only kata-qemu: use installType bundle for other classes")
			continue
		}
		problem := probe.MissingHardware(d.host, class.Shim())
		switch {
		case problem == nil:
		case d.NoRestart:
			d.warn("%s: %s", class.Name, problem.Message)
		case problem.Reason != result.NoKVM && d.result.Action == result.Preflight && len(d.spec.KernelArguments) > 0:
			d.warn("%s: the %s is off for now; the kernel arguments may turn it on at the reboot", class.Name, strings.TrimPrefix(string(problem.Reason), "No"))
		default:
			d.exclude(class.Name, problem.Reason, problem.Message)
		}
	}
}

func (d *draft) stageFiles(ctx context.Context, source *payload.Payload, stage *stager, configs []kataconfig.Config) error {
	var wanted []string
	generated := d.emptyDropIns()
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
	files, err = stage.generate(files, generated, d.configLinks())
	if err != nil {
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
