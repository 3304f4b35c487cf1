package installer

import (
	"context"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/startup"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// planRuntime checks the runtime's configuration, and plans the edits to files that are not ours.
func (d *draft) planRuntime(ctx context.Context) (err error) {
	if err := d.requireUsable(); err != nil {
		return err
	}
	d.dropUnusedSnapshotters()
	if d.node.Runtime == distro.CRIO {
		d.tx.Edits, err = d.planCRIO(ctx)
		return err
	}
	if slices.ContainsFunc(d.spec.Classes, func(c nodespec.Class) bool { return len(c.CRIOAnnotations) > 0 }) {
		d.warn("crioAnnotations has no effect on this node, which runs containerd")
	}
	if len(d.spec.Workloads) > 0 {
		d.warn("crio.workloads has no effect on this node, which runs containerd")
	}
	want := d.wantOfContainerd()
	want.Adopt, want.Ours = d.Adopt, d.previous.InContainerd()
	plan, err := containerd.Configure(ctx, d.host.Root(), d.node, want)
	if err != nil {
		return err
	}
	for name, why := range plan.Unavailable {
		if d.spec.HasClass(name) {
			d.exclude(name, result.NoSnapshotter, why)
		}
	}
	d.dropUnusedSnapshotters()
	d.containerd, d.next.Tables = plan, plan.Owned
	d.tx.Edits, err = d.containerdEdits(plan)
	if err != nil {
		return err
	}
	return d.requireUsable()
}

func (d *draft) wantOfContainerd() containerd.Want {
	want := containerd.Want{Debug: d.spec.Debug, Handlers: d.containerdHandlers()}
	for s, state := range d.snapshottersOf(d.next) {
		s.Configure(state, &want)
	}
	return want
}

// handlers are those of the usable classes.
func (d *draft) handlers() []nodespec.Handler {
	if d.keepsUsualPaths() {
		return d.handlersAtUsualPaths()
	}
	usable := d.next.Handlers()
	return slices.DeleteFunc(d.spec.Handlers(), func(h nodespec.Handler) bool { return !slices.Contains(usable, h.Class.Name) })
}

func (d *draft) containerdHandlers() (handlers []containerd.Handler) {
	for _, h := range d.handlers() {
		setup := d.next.Setups[h.Class.Name]
		handlers = append(handlers, containerd.Handler{
			Name: h.Name, Binary: h.Shim, Unlinked: setup.Unlinked, Config: h.Config,
			Snapshotter: h.Class.Snapshotter, PodAnnotations: setup.PodAnnotations,
		})
	}
	return handlers
}

func (s *session) containerdEdits(plan containerd.Plan) ([]transaction.Edit, error) {
	for _, warning := range plan.Warnings {
		s.warn("%s", warning)
	}
	return transaction.ContainerdEdits(s.host, plan)
}

// planOwnedFiles plans the small files that are entirely ours.
func (d *draft) planOwnedFiles() error {
	var wanted []wantedFile
	d.next.Containerd = nil
	if !d.hasMachineConfig() {
		wanted = append(wanted, wantedFile{path: hostpath.FileContexts, content: transaction.Text(selinux.FileContexts(d.next.Labels))})
	}
	switch {
	case d.node.Runtime == distro.Containerd:
		for _, h := range d.containerdHandlers() {
			if !h.Unlinked {
				wanted = append(wanted, wantedFile{path: containerd.ShimLink(h.Name), content: &transaction.Content{Link: h.Binary}})
			}
		}
		files, err := d.planSnapshotterHostFiles()
		if err != nil {
			return err
		}
		wanted = slices.Concat(wanted, files, d.planUnitDropIn())
	case d.hasMachineConfig():
		wanted = append(wanted, d.setAsideKataDeploy()...)
	default:
		wanted = append(wanted, wantedFile{d.crioDropIn(), transaction.Text(d.ownDropIn()), true})
	}
	return d.planOwnedEdits(wanted)
}

// servedByCRIO is the part of the spec that goes in the drop-in of a node with no MachineConfig.
func (d *draft) servedByCRIO() nodespec.Spec {
	served := d.spec
	served.Classes = d.usable()
	if crio.LeaksDefaultAnnotations(d.node.Version.Text) {
		served.InitData = ""
	}
	return served
}

// planUnitDropIn has our handlers put back before each start of containerd.
func (d *draft) planUnitDropIn() []wantedFile {
	name, content := startup.DropIn(d.node)
	startsWithCopy := d.node.Layout == distro.ReadOnlyFile
	mayWrite := startsWithCopy || d.previous.Containerd != nil || d.root().CheckWritable(path.Dir(name)) == nil
	if !startup.Suits(d.node) || !mayWrite {
		return nil
	}
	d.next.Containerd = new(d.wantOfContainerd())
	return []wantedFile{{name, transaction.Text(content), startsWithCopy}}
}

// canLink reports whether the host has, or can have, containerd's links to the shims of a class's handlers.
func (d *draft) canLink(class nodespec.Class) bool {
	lacksLink := func(h nodespec.Handler) bool {
		target, _ := d.host.Readlink(containerd.ShimLink(h.Name))
		return h.Class.Name == class.Name && target != h.Shim
	}
	needsWrite := d.node.Runtime == distro.Containerd && slices.ContainsFunc(d.spec.Handlers(), lacksLink)
	return !needsWrite || d.root().CheckWritable(containerd.ShimLinkDir) == nil
}
