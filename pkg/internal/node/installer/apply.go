package installer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// draft is a transaction that is being planned.
type draft struct {
	*session
	spec nodespec.Spec
	// previous is the present install, and is never nil. next is the planned one.
	previous, next *transaction.Install
	tx             *transaction.Transaction
	// containerd is the last plan for its configuration, and loadedSnapshotters those that it runs now, if it says.
	containerd         containerd.Plan
	loadedSnapshotters []string
	// modules are the kernel modules that the snapshotters need.
	modules []string
	// copiedDropIns are other people's files that the tree gets a copy of.
	copiedDropIns []string
}

// apply also serves preflight and dry runs, which stop once the plan is made.
func (s *session) apply(ctx context.Context) error {
	d, err := s.newDraft(ctx)
	if err == nil {
		err = d.plan(ctx)
	}
	if err != nil {
		s.result.HostRefused = ctx.Err() == nil && s.isHostRefusal(err)
		return err
	}
	if s.readOnly() {
		s.result.Changes = d.tx.Changes()
		s.describeNode(s.runtimeStatus(ctx))
		d.reportPlannedClasses()
		return nil
	}
	s.loadModules(ctx, d.modules...)
	if err := d.applyPlan(ctx); err != nil {
		return err
	}
	if s.host.Exists("/dev/kvm") {
		s.loadModules(ctx, "vhost_vsock", "vhost_net")
	}
	s.shareOverlayMount(ctx)
	return s.report(ctx)
}

func (s *session) newDraft(ctx context.Context) (*draft, error) {
	spec, specErr := s.readSpec()
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(s.detect(ctx), specErr); err != nil {
		return nil, err
	}
	if owned := s.machineConfigRevision(); owned != "" && owned != s.result.Revision && s.result.Action == result.Apply {
		return nil, refusal.New(result.ForeignInstall, "a MachineConfig gives this node another spec, in %s: change or remove that MachineConfig instead",
			hostpath.NodeSpec)
	}
	d := &draft{session: s, spec: spec, previous: s.runner.Record.Install.OrEmpty(), tx: &transaction.Transaction{Key: s.result.Revision, Retry: s.Retry}}
	return d, d.checkKataCanRun(!spec.OSNative)
}

func (s *session) readSpec() (nodespec.Spec, error) {
	specFile, err := os.Open(s.Spec)
	if err != nil {
		return nodespec.Spec{}, refusal.New(result.BadSpec, "%v: check --spec", err)
	}
	defer specFile.Close()
	data, err := io.ReadAll(io.LimitReader(specFile, nodespec.MaxSize+1))
	if err != nil {
		return nodespec.Spec{}, refusal.New(result.BadSpec, "%v: check --spec", err)
	}
	s.result.Revision = nodespec.RevisionOf(data)
	spec, err := nodespec.Decode(data)
	if err != nil {
		return spec, refusal.New(result.BadSpec, "%v", err)
	}
	return spec, nil
}

// machineConfigRevision is the revision of the MachineConfig's node spec, or "" if there is none.
func (s *session) machineConfigRevision() string {
	data, err := s.host.ReadFile(hostpath.NodeSpec)
	if err != nil {
		return ""
	}
	return nodespec.RevisionOf(data)
}

func (d *draft) plan(ctx context.Context) error {
	if d.filesAreCurrent() {
		d.next = new(*d.previous)
		d.next.Managed = d.hasMachineConfig()
		d.result.Warnings = slices.Concat(d.result.Warnings, d.next.Notes)
		if err := d.planRuntime(ctx); err != nil {
			return err
		}
	} else {
		if err := d.refuseIfRolledBack(d.tx.Key); err != nil {
			return err
		}
		if err := d.planInstall(ctx); err != nil {
			return err
		}
	}
	d.planLabels()
	if err := d.planOwnedFiles(); err != nil {
		return err
	}
	d.tx.Next = d.next
	d.planDrops()
	if err := d.spareInputs(d.tx, d.containerd.Inputs); err != nil {
		return err
	}
	d.tx.OrderEdits()
	if len(d.tx.Changes()) > 0 {
		if err := d.checkCanChange(); err != nil {
			return err
		}
	}
	return d.planServices(ctx)
}

// planInstall plans a revision's tree, and the switch to it.
func (d *draft) planInstall(ctx context.Context) error {
	st, err := d.newStager()
	if err != nil {
		return err
	}
	files, err := d.planTree(ctx, st)
	if err != nil {
		return err
	}
	return d.newLayout(st).planSwitch(files)
}

// note warns of something that only the first run for a revision can see. Later runs repeat it.
func (d *draft) note(format string, args ...any) {
	d.warn(format, args...)
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.next.Notes, text) {
		d.next.Notes = append(slices.Clip(d.next.Notes), text)
	}
}

func (d *draft) reportPlannedClasses() {
	d.result.Classes, d.result.InitData = slices.Clone(d.next.Classes), d.next.InitData
	for i, class := range d.next.Classes {
		if class.Ready {
			// A drop-in that is planned for this CRI-O does not leak.
			d.result.Classes[i], _ = d.withCRIODelivery(class, crio.HasDefaultAnnotations(d.servedByCRIO()))
			d.warnOfClass(d.result.Classes[i], d.next.Setups[class.Name])
		}
	}
}

// filesAreCurrent reports whether the payload can be left unread. A tag may
// have moved since, and a rerun must not upgrade a node outside its wave.
func (d *draft) filesAreCurrent() bool {
	if d.previous.Revision != d.tx.Key {
		return false
	}
	for _, class := range d.previous.Classes {
		mayWorkNow := lacksHardware(class) && (d.NoRestart || probe.MissingHardware(d.host, kata.ShimOf(class)) == nil)
		if !class.Ready && (d.Retry != d.previous.Retry || mayWorkNow) {
			return false
		}
	}
	return d.areIntact(d.previous.FilesInService())
}

func (s *session) refuseIfRolledBack(key string) error {
	f := s.runner.Record.Failure
	isSameTry := f != nil && f.Key == key && f.Retry == s.Retry
	if isSameTry && f.Final && s.result.Action != result.Preflight {
		return f.Error
	}
	return nil
}

// planLabels leaves alone any rule that the admin already has for one of our patterns.
func (d *draft) planLabels() {
	d.next.Registered = nil
	if !selinux.CanRegister(d.host) {
		if selinux.Active(d.host) {
			d.warn("the host has no semanage, so Kata's files are labelled directly and a restorecon would undo that: install semanage")
		}
		return
	}
	local := selinux.LocalRules(d.host)
	for _, rule := range d.next.Labels {
		switch {
		case !selinux.HasPattern(local, rule.Pattern) || selinux.HasPattern(d.previous.Registered, rule.Pattern):
			d.next.Registered = append(d.next.Registered, rule)
		case !slices.Contains(local, rule):
			d.warn("the host's own SELinux rule for %s is kept, though its type is not %s", rule.Pattern, rule.Type)
		}
	}
}

// planDrops lists the files that the next install no longer has.
func (d *draft) planDrops() {
	kept := map[string]bool{}
	for _, f := range d.next.Files {
		kept[f.Path] = true
	}
	for _, owned := range d.next.Owned {
		kept[owned.Path] = true
	}
	d.tx.Drop = slices.DeleteFunc(slices.Clone(d.previous.Files), func(f transaction.File) bool { return kept[f.Path] })
	d.next.Adopted = slices.DeleteFunc(slices.Clone(d.next.Adopted), func(name string) bool { return kept[name] })
}

func (d *draft) changesNothing() bool {
	local := selinux.LocalRules(d.host)
	rulesLost := slices.ContainsFunc(d.next.Registered, func(r selinux.Rule) bool { return !slices.Contains(local, r) })
	recordStays := d.runner.Record.Pending == nil && !d.runner.Recovered && reflect.DeepEqual(d.previous, d.next)
	hostStays := len(d.tx.Changes()) == 0 && d.tx.Service == nil && !rulesLost
	return recordStays && hostStays
}

func (d *draft) applyPlan(ctx context.Context) error {
	if d.changesNothing() {
		if d.runner.Record.Failure != nil {
			if err := d.runner.SetFailure(nil); err != nil {
				return err
			}
		}
		return d.runner.MarkInstalled()
	}
	if err := d.refuseIfRolledBack(d.tx.Key); err != nil {
		return err
	}
	return d.execute(ctx, d.tx)
}

// reportFailure clears away an unfinished plan, and says which classes still work.
func (s *session) reportFailure(ctx context.Context, cause error) {
	if s.runner.Locked() && !s.readOnly() {
		if err := s.recordFailure(ctx, cause); err != nil {
			s.warn("could not clean up (%v); the next run tries again", err)
		}
	}
	planned := s.result.Classes
	s.result.Classes = nil
	if s.runner.Record.Install != nil && s.node.Runtime != "" {
		_ = s.reportClasses(ctx, s.runtimeStatus(ctx)) // The result reports cause, not this error.
	} else {
		s.describeNode(s.runtimeStatus(ctx))
	}
	for _, class := range planned {
		if !class.Ready && !slices.ContainsFunc(s.result.Classes, func(c result.Class) bool { return c.Name == class.Name }) {
			s.result.Classes = append(s.result.Classes, class)
		}
	}
}

// recordFailure keeps a failure only where it is needed later: to prevent a
// second attempt, or for verify to pass on after a boot.
func (s *session) recordFailure(ctx context.Context, cause error) error {
	// A transaction that is still open is left for the next run to finish.
	if err := s.runner.Abandon(ctx); err != nil || s.runner.Record.Pending != nil {
		return err
	}
	noted := s.runner.Record.Failure
	switch {
	case noted != nil && noted.Final, refusal.From(cause).Reason == result.NoPayload:
		return nil
	case s.result.Action == result.Apply && s.machineConfigRevision() == s.result.Revision && s.hasMachineConfig():
		return s.runner.SetFailure(&transaction.Failure{Error: refusal.From(cause), Key: s.result.Revision})
	case noted != nil && !s.hasMachineConfig():
		return s.runner.SetFailure(nil)
	}
	return nil
}

// loadModules loads kernel modules that Kata needs, because some hosts do not load them on demand.
func (s *session) loadModules(ctx context.Context, modules ...string) {
	if _, found := s.host.LookPath("modprobe"); !found || !s.host.Exists("/sys/module") {
		return
	}
	for _, module := range modules {
		if s.host.Exists("/sys/module/" + module) {
			continue
		}
		if err := s.host.Run(ctx, "", "modprobe", module); err != nil {
			s.warn("cannot load the module %s, which Kata's VMs need (%v): install the kernel's extra modules", module, err)
		}
	}
}
