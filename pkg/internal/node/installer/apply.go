package installer

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// draft is a transaction in the making.
type draft struct {
	*session
	spec nodespec.Spec
	// previous is never nil.
	previous, next *install
	tx             *transaction
}

// apply also serves preflight and dry runs, which stop once the plan is made.
func (s *session) apply(ctx context.Context) error {
	spec, specErr := s.readSpec()
	if err := s.open(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.detect(ctx), specErr); err != nil {
		return err
	}
	if owned := s.managedRevision(); owned != "" && owned != s.result.Revision && s.result.Action == result.Apply {
		return refuse(result.ForeignInstall, "a MachineConfig gives this node another spec, in %s: change or remove that MachineConfig instead", hostpath.NodeSpec)
	}
	d := &draft{session: s, spec: spec, previous: s.record.Install.orEmpty(), tx: &transaction{Key: s.result.Revision, Retry: s.Retry}}
	if err := d.plan(ctx); err != nil {
		return err
	}
	if s.readOnly() {
		s.result.Changes, s.result.Classes = d.tx.changes(), d.next.Classes
		s.describeNode(s.peek(ctx))
		return nil
	}
	if err := d.carryOut(ctx); err != nil {
		return err
	}
	s.loadModules(ctx)
	return s.report(ctx)
}

func (s *session) readSpec() (nodespec.Spec, error) {
	specFile, err := os.Open(s.Spec)
	if err != nil {
		return nodespec.Spec{}, refuse(result.BadSpec, "%v: check --spec", err)
	}
	defer specFile.Close()
	data, err := io.ReadAll(io.LimitReader(specFile, nodespec.MaxSize+1))
	if err != nil {
		return nodespec.Spec{}, refuse(result.BadSpec, "%v: check --spec", err)
	}
	s.result.Revision = nodespec.RevisionOf(data)
	spec, err := nodespec.Decode(data)
	if err != nil {
		return spec, refuse(result.BadSpec, "%v", err)
	}
	return spec, nil
}

// managedRevision is that of the MachineConfig's spec, or "" if there is none.
func (s *session) managedRevision() string {
	data, err := s.host.ReadFile(hostpath.NodeSpec)
	if err != nil {
		return ""
	}
	return nodespec.RevisionOf(data)
}

func (d *draft) plan(ctx context.Context) error {
	if d.filesAreCurrent() {
		d.next = new(*d.previous)
		d.next.Managed = d.managed()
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
	if err := d.planOwnedFiles(); err != nil {
		return err
	}
	d.planLabels()
	d.tx.Next = d.next
	d.planDrops()
	return d.planServices(ctx)
}

// filesAreCurrent reports whether the payload can be left unread. A tag may
// have moved since, and a rerun must not upgrade a node outside its wave.
func (d *draft) filesAreCurrent() bool {
	if d.previous.Revision != d.tx.Key {
		return false
	}
	for _, class := range d.previous.Classes {
		lackedHardware := class.Reason == result.NoKVM || class.Reason == result.NoTEE
		if !class.Ready && (d.Retry != d.previous.Retry || lackedHardware && (d.NoRestart || d.hardwareFor(class.Name) == nil)) {
			return false
		}
	}
	return !slices.ContainsFunc(d.previous.Files, func(f file) bool { return d.conditionOf(f) != intact })
}

func (s *session) refuseIfRolledBack(key string) error {
	if f := s.record.Failure; f != nil && f.Final && f.Key == key && f.Retry == s.Retry && s.result.Action != result.Preflight {
		return f.refusal
	}
	return nil
}

// planLabels leaves alone any rule that the admin already has for one of our patterns.
func (d *draft) planLabels() {
	d.next.Labels, d.next.Registered = selinux.Rules(d.spec), nil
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
	d.tx.Drop = slices.DeleteFunc(slices.Clone(d.previous.Files), func(f file) bool { return kept[f.Path] })
	d.next.Adopted = slices.DeleteFunc(slices.Clone(d.next.Adopted), func(name string) bool { return kept[name] })
}

func (d *draft) changesNothing() bool {
	local := selinux.LocalRules(d.host)
	rulesLost := slices.ContainsFunc(d.next.Registered, func(r selinux.Rule) bool { return !slices.Contains(local, r) })
	return d.record.Pending == nil && len(d.tx.changes()) == 0 && d.tx.Service == nil && !rulesLost && reflect.DeepEqual(d.previous, d.next)
}

func (d *draft) carryOut(ctx context.Context) error {
	if d.changesNothing() {
		if d.record.Failure != nil {
			d.record.Failure = nil
			if err := d.save(); err != nil {
				return err
			}
		}
		return d.markInstalled()
	}
	if err := d.refuseIfRolledBack(d.tx.Key); err != nil {
		return err
	}
	return d.execute(ctx, d.tx)
}

// afterFailure clears away an unfinished plan, and says which classes still work.
func (s *session) afterFailure(ctx context.Context, cause error) {
	if s.unlock != nil && !s.readOnly() {
		if err := s.noteFailure(ctx, cause); err != nil {
			s.warn("could not tidy up (%v); the next run will", err)
		}
	}
	planned := s.result.Classes
	s.result.Classes = nil
	if s.record.Install != nil && s.node.Runtime != "" {
		_ = s.survey(ctx, s.peek(ctx)) // the cause is already known
	} else {
		s.describeNode(s.peek(ctx))
	}
	for _, class := range planned {
		if !class.Ready && !slices.ContainsFunc(s.result.Classes, func(c result.Class) bool { return c.Name == class.Name }) {
			s.result.Classes = append(s.result.Classes, class)
		}
	}
}

// noteFailure keeps a failure only where it is needed later: to prevent a
// second attempt, or for verify to pass on after a boot.
func (s *session) noteFailure(ctx context.Context, cause error) error {
	if tx := s.record.Pending; tx != nil {
		if tx.Configured || tx.Committed || s.host.Exists(proceedPath) {
			return nil // it is the next run's to finish
		}
		if err := s.finish(ctx); err != nil {
			return err
		}
	}
	noted := s.record.Failure
	switch {
	case noted != nil && noted.Final:
		return nil
	case s.result.Action == result.Apply && s.managedRevision() == s.result.Revision && s.managed():
		s.record.Failure = &failure{refusal: classify(cause), Key: s.result.Revision}
	case noted != nil && !s.managed():
		s.record.Failure = nil
	default:
		return nil
	}
	return s.save()
}

// loadModules spares the first pod a failure on hosts that do not load them on demand.
func (s *session) loadModules(ctx context.Context) {
	if _, found := s.host.LookPath("modprobe"); !found || !s.host.Exists("/sys/module") || !s.host.Exists("/dev/kvm") {
		return
	}
	for _, module := range []string{"vhost_vsock", "vhost_net"} {
		if s.host.Exists("/sys/module/" + module) {
			continue
		}
		if err := s.host.Run(ctx, "", "modprobe", module); err != nil {
			s.warn("cannot load the module %s, which Kata's VMs need (%v): install the kernel's extra modules", module, err)
		}
	}
}
