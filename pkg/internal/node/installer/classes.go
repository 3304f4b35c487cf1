package installer

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// planTree decides which classes the node can serve, and returns the files of their tree, whose content it has staged.
func (d *draft) planTree(ctx context.Context, st *stager) ([]*payload.File, error) {
	content, err := d.planContent(ctx, st)
	if err != nil {
		return nil, err
	}
	if err := d.checkNoClassBreaks(); err != nil {
		return nil, err
	}
	files, err := content.stage(st)
	return files, cmp.Or(err, st.checkRoom())
}

// planContent reads the payload only if no tree on the node will do.
func (d *draft) planContent(ctx context.Context, st *stager) (treeContent, error) {
	if status := d.runtimeStatus(ctx); status != nil {
		d.loadedSnapshotters = status.Snapshotters
	}
	if kept := d.keptPayload(); kept != nil {
		resultBefore, txBefore := d.result, *d.tx
		content, err := d.planClasses(ctx, kept)
		if !kept.FellShort() {
			return content, err
		}
		d.result, *d.tx = resultBefore, txBefore
	}
	source, err := d.openPayload(st.put)
	if err != nil {
		return treeContent{}, err
	}
	return d.planClasses(ctx, source)
}

// planClasses makes the cheap checks, and all that concern the host, before it unpacks anything.
func (d *draft) planClasses(ctx context.Context, source *payload.Payload) (none treeContent, err error) {
	d.next = &transaction.Install{
		Revision: d.tx.Key, Retry: d.Retry, Runtime: d.node.RuntimeVersion(), Managed: d.hasMachineConfig(),
		Adopted: d.previous.Adopted, StaleRuntime: d.previous.StaleRuntime, Setups: map[string]transaction.Setup{},
		InitData: initdata.Describe(d.spec.InitData), Labels: selinux.Rules(d.spec),
	}
	// At a boot the MCO has already had its turn.
	if d.spec.OSNative && d.result.Action != result.Apply {
		if err := d.checkExtension(); err != nil {
			return none, err
		}
	}
	d.selectClasses(source)
	if err := d.planTakeover(); err != nil {
		return none, err
	}
	if err := d.planSnapshotters(source); err != nil {
		return none, err
	}
	if err := d.planRuntime(ctx); err != nil {
		return none, err
	}
	if err := d.checkCanChange(); err != nil {
		return none, err
	}
	planned := d.containerdHandlers()
	configs, err := d.configureClasses(ctx, source)
	if err != nil {
		return none, err
	}
	if !reflect.DeepEqual(planned, d.containerdHandlers()) {
		if err := d.planRuntime(ctx); err != nil {
			return none, err
		}
	}
	return d.chooseContent(ctx, source, configs)
}

// checkNoClassBreaks keeps the node on its revision if a class that works there would not under the new one.
// A repair and a rollback go ahead, because they only bring back what the node has had.
func (d *draft) checkNoClassBreaks() error {
	if d.tx.Key == d.previous.Revision || d.tx.Key == d.previous.Previous {
		return nil
	}
	for _, class := range d.next.Classes {
		if !class.Ready && !lacksHardware(class) && slices.Contains(d.previous.Handlers(), class.Name) {
			return refusal.New(result.BadSpec, "this change would break class %s, which now works on the node: %s. "+
				"Nothing was changed; correct the spec, or remove the class from it", class.Name, class.Message)
		}
	}
	return nil
}

func lacksHardware(class result.Class) bool {
	return slices.Contains([]result.Reason{result.NoKVM, result.NoTEE, result.NoIOMMU}, class.Reason)
}

// isOurs reports whether we installed a file, or took it over.
func (d *draft) isOurs(name string) bool {
	_, installed := d.previous.File(name)
	return installed || slices.Contains(d.next.Adopted, name)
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
		d.next.Setups[class.Name] = transaction.Setup{
			Config: d.spec.ConfigPath(class), Next: d.spec.NextHandler(class.Name),
			PodAnnotations: containerd.KataAnnotations, Unlinked: !d.canLink(class),
		}
		if !d.spec.OSNative {
			if problem := source.WhyNoShim(class.Shim()); problem != "" {
				d.exclude(class.Name, result.NotInPayload, problem)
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
