package containerd

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

// Configure plans the change from what the host has to what is wanted. The
// plan has no edits if containerd would see no difference.
func Configure(ctx context.Context, root string, host distro.Host, want Want) (Plan, error) {
	// If no handler uses our snapshotter, someone else's of the same name is no conflict.
	want.Proxies = usedProxies(root, host, want)
	p := newPlanner(root, host, want)
	plan, err := p.configure(ctx)
	if err != nil && p.schema == 1 && host.Version.AtLeast(2, 0) {
		// Some 2.x releases ignore the CRI section of a version 1 file. Only `containerd config dump` shows which.
		p = newPlanner(root, host, want)
		p.ignoresSchema1 = true
		if second, err := p.configure(ctx); err == nil && p.dumpAgrees(second) {
			return second, nil
		}
	}
	return plan, err
}

// dumpAgrees reports whether containerd confirmed the plan. A plan with no edits was confirmed by an earlier run.
func (p *planner) dumpAgrees(plan Plan) bool { return p.confirmed || len(plan.Edits) == 0 }

// usedProxies leaves out the snapshotters whose handlers this containerd cannot serve.
func usedProxies(root string, host distro.Host, want Want) []Proxy {
	want.Adopt = true
	trial := newPlanner(root, host, want)
	if len(want.Proxies) == 0 || trial.edit() != nil {
		return want.Proxies
	}
	return slices.DeleteFunc(slices.Clone(want.Proxies), func(proxy Proxy) bool {
		return !slices.ContainsFunc(trial.added, func(s setting) bool { return entryOf(s.Key) == proxyEntry+proxy.Name })
	})
}

func (p *planner) edit() error {
	for _, step := range []func() error{p.clean, p.resolveConflicts, p.readBaseline, p.add, p.repeatLate} {
		if err := step(); err != nil {
			return err
		}
	}
	if p.noteForcedSettings() {
		again := newPlanner(string(p.root), p.host, p.want)
		again.forcedBy, again.ignoresSchema1 = p.forcedBy, p.ignoresSchema1
		*p = *again
		return p.edit()
	}
	return nil
}

func (p *planner) configure(ctx context.Context) (Plan, error) {
	if err := p.edit(); err != nil {
		return Plan{}, err
	}
	p.plan.Inputs = p.inputs()
	if p.hasCopies && p.copiesAreCurrent() {
		p.plan.Owned = p.want.Ours.Tables
		return p.plan, nil
	}
	p.dropCosmeticEdits()
	return p.finish(ctx)
}

func (p *planner) loadUnedited() (chain, error) {
	return (&workspace{p.root, map[string]*file{}}).load(p.config, nil)
}

// planner first takes away all that is ours, then adds all that is wanted.
type planner struct {
	workspace
	host distro.Host
	want Want
	plan Plan
	// config is the file that containerd is started with, or the one that it is copied from.
	config string
	// templates are k3s's, by schema. hadTemplate is set if the one in use had our lines.
	templates   map[schema]*file
	hadTemplate bool
	// renderedIsAssumed is set if the host has no file that k3s rendered from the template in use.
	renderedIsAssumed bool
	// hasCopies is set if some file had our tables without our marks, and the record did not know.
	hasCopies bool

	// baseline is the configuration with nothing of ours, and current is its merged values.
	baseline chain
	current  values
	schema   schema
	names    pluginNames
	// dropIn is nil unless we write one.
	dropIn *file
	// forcedBy names, by key, the file that has the last word on a host setting.
	forcedBy map[string]string
	// added lists the settings that must take effect after the edits.
	added []setting
	// ignoresSchema1 is set if containerd ignores a version 1 file's CRI section. We then add a version 3 drop-in.
	ignoresSchema1 bool
	// confirmed is set once the host's containerd has accepted the edits.
	confirmed bool
}

func newPlanner(root string, host distro.Host, want Want) *planner {
	p := &planner{workspace: workspace{distro.Root(root), map[string]*file{}}, host: host, want: want, config: host.Config, forcedBy: map[string]string{}}
	if host.Layout == distro.VariableTemplate {
		p.config = host.Source
	}
	return p
}

// clean takes away all that is ours, and loads the rest as the baseline.
func (p *planner) clean() (err error) {
	for _, dir := range append(p.dropInDirs(), p.lateDropInDir()) {
		f, err := p.open(path.Join(dir, dropInName))
		if err != nil {
			return err
		}
		f.delete()
	}
	switch p.host.Layout {
	case distro.GoTemplate:
		err = p.cleanTemplates()
	case distro.MergedSnippets:
		err = p.predictMerge()
	default:
		err = p.renewConfigCopy()
	}
	if err != nil {
		return err
	}
	for _, entry := range p.want.Ours.Tables { // The admin may no longer import a file that we edited.
		name, _, _ := strings.Cut(entry, "#")
		f, err := p.open(name)
		if err != nil {
			return err
		}
		p.cleanFile(f)
	}
	p.baseline, err = p.load(p.config, p.cleanFile)
	return err
}

func (p *planner) cleanFile(f *file) {
	if f.cleaned {
		return
	}
	f.cleaned = true
	var owned []string
	for _, entry := range p.want.Ours.Tables {
		if name, ok := strings.CutPrefix(entry, f.path+"#"); ok {
			owned = append(owned, name)
		}
	}
	copies := p.copiesIn(f)
	p.hasCopies = p.hasCopies || !f.generated && slices.ContainsFunc(copies, func(entry string) bool { return !slices.Contains(owned, entry) })
	f.strip(append(owned, copies...))
	if !f.generated && isSkeleton(f.Text) {
		f.delete()
	}
}

// readBaseline reads the baseline, and refuses one that we cannot extend.
func (p *planner) readBaseline() (err error) {
	p.baseline, err = p.load(p.config, nil)
	if err != nil {
		return err
	}
	if err := p.baseline.checkCRI(); err != nil {
		return err
	}
	if p.templates != nil {
		template, _ := p.templateInUse()
		foreseeTemplate(template, p.baseline[0].values)
	}
	p.current = p.baseline.merged(p.replacesSections())
	switch {
	case !p.baseline[0].present, p.ignoresSchema1:
		p.schema = p.defaultSchema()
	case p.host.Layout == distro.MergedSnippets:
		p.schema, err = p.baseline[:1].schema(p.host.Version)
	default:
		p.schema, err = p.baseline.schema(p.host.Version)
	}
	p.names = p.readNames()
	return err
}

// defaultSchema is 2 for an unknown containerd, because every release reads it.
func (p *planner) defaultSchema() schema {
	if p.host.Version.AtLeast(2, 0) {
		return 3
	}
	return 2
}

// replacesSections reports whether an imported file replaces a plugin's whole section, as in
// containerd 1.x. If the version is unknown it assumes so, because an edit made for 1.x suits 2.x too.
func (p *planner) replacesSections() bool {
	if p.host.Layout == distro.MergedSnippets || p.host.Version.AtLeast(2, 0) {
		return false
	}
	version, _ := p.baseline.schema(p.host.Version) // A version that is refused counts as old.
	return version < 3
}

func (p *planner) add() error {
	p.plan.Snapshotters, p.plan.DefaultSnapshotter = p.configuredSnapshotters(), p.defaultSnapshotter()
	handlers := p.selectHandlers(p.want.Handlers)
	if p.host.Layout == distro.GoTemplate {
		return p.addToRancher(handlers)
	}
	settings := p.settingsFor(handlers)
	switch {
	case len(settings) == 0:
		return nil
	case p.host.Layout == distro.MergedSnippets:
		if p.schema < 3 {
			p.warn("k0s 1.36 does not start with this version 2 snippet in %s: remove Kata from the node before that upgrade, and install it again after",
				p.host.Source)
		}
		return p.writeDropIn(p.host.Source, settings)
	case p.replacesSections() || p.schema < 2 || !p.baseline[0].present:
		p.spliceInto(p.baseline.lastToMention(p.names.runtimes.criTable()).file, settings)
		return nil
	}
	dir := p.dropInDirs()[0]
	if !p.baseline.covers(path.Join(dir, dropInName)) {
		p.baseline[0].addImport(path.Join(dir, dropInPattern))
	}
	return p.writeDropIn(dir, settings)
}

func (p *planner) spliceInto(f *file, settings []setting) {
	if !f.present {
		f.write(skeleton(fmt.Sprintf("version = %d", p.schema)))
	}
	// The first runtime in a file hides the built-in runc.
	if runtimes := p.names.runtimes.runtimesTable(); !p.current.has(runtimes) && !hasRuntime(f.Statements(), runtimes) {
		settings = slices.Insert(settings, 0, p.names.runtimes.runcSetting())
	}
	p.setIn(f, settings)
}

func (p *planner) setIn(f *file, settings []setting) {
	f.Set(settings)
	p.added = append(p.added, settings...)
	for _, s := range settings {
		name := entryOf(s.Key)
		if owned := f.path + "#" + name; name != "" && name != runcEntry && !slices.Contains(p.plan.Owned, owned) {
			p.plan.Owned = append(p.plan.Owned, owned)
		}
	}
}

func (p *planner) warn(format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf(format, args...))
}

func (p *planner) finish(ctx context.Context) (Plan, error) {
	p.plan.Edits = p.edits()
	if len(p.plan.Edits) == 0 {
		return p.plan, p.checkSettingsApply()
	}
	if err := p.validate(ctx); err != nil {
		return Plan{}, err
	}
	return p.plan, nil
}
