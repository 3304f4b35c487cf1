package installer

import (
	"context"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

const crioMainConfig = "/etc/crio/crio.conf"

// planRuntime checks the runtime's configuration, and plans the edits to files that are not ours.
func (d *draft) planRuntime(ctx context.Context) (err error) {
	if err := d.requireUsable(); err != nil {
		return err
	}
	d.dropIdleNydus()
	if d.node.Runtime == distro.CRIO {
		d.tx.Edits, err = d.planCRIO()
		return err
	}
	if len(d.spec.Workloads) > 0 {
		d.warn("crio.workloads has no effect on this node, which runs containerd")
	}
	want := containerd.Want{Debug: d.spec.Debug, Adopt: d.Adopt, Owned: d.previous.Tables}
	for _, class := range d.usable() {
		want.Handlers = append(want.Handlers, containerd.Handler{
			Name: class.Name, Binary: d.binaryOf(class), Config: kata.Lookup(class.Name).Config(), Snapshotter: class.Snapshotter,
		})
	}
	if n := d.next.Nydus; n != nil {
		want.Proxy = &containerd.Proxy{Name: nydusPlugin, Socket: n.Socket, Root: n.Root}
	}
	plan, err := containerd.Configure(ctx, d.host.Root(), d.node, want)
	if err != nil {
		return err
	}
	for name, why := range plan.Unavailable {
		d.exclude(name, result.NoSnapshotter, why)
	}
	d.dropIdleNydus()
	d.next.Tables = plan.Owned
	if d.tx.Edits, err = d.containerdEdits(plan); err != nil {
		return err
	}
	return d.requireUsable()
}

func (s *session) containerdEdits(plan containerd.Plan) ([]edit, error) {
	for _, warning := range plan.Warnings {
		s.warn("%s", warning)
	}
	var all []edit
	for _, planned := range plan.Edits {
		wanted := text(planned.Content)
		if planned.Delete {
			wanted = nil
		}
		edits, err := s.editFor(planned.Path, wanted, true)
		if err != nil {
			return nil, err
		}
		all = append(all, keepMode(edits)...)
	}
	return all, nil
}

func (d *draft) crioDropIn() string { return path.Join(d.node.Config, path.Base(hostpath.CRIODropIn)) }

// planCRIO refuses drop-ins that clash with ours, or that would keep CRI-O from
// coming back. With --adopt it deletes kata-deploy's.
func (d *draft) planCRIO() ([]edit, error) {
	var edits []edit
	deployed := d.kataDeployDropIns()
	for _, name := range deployed {
		if d.Adopt {
			deletion, err := d.editFor(name, nil, true)
			if err != nil {
				return nil, err
			}
			edits = append(edits, deletion...)
		} else if !d.managed() {
			return nil, foreign(name)
		}
	}
	dropIns, _ := d.host.Walk(d.node.Config)
	for _, name := range append([]string{crioMainConfig}, dropIns...) {
		if name != d.crioDropIn() && !slices.Contains(deployed, name) && d.host.Exists(name) {
			if err := d.checkCRIOFile(name); err != nil {
				return nil, err
			}
		}
	}
	return edits, nil
}

func (d *draft) checkCRIOFile(name string) error {
	data, err := d.host.ReadFile(name)
	if err != nil {
		return err
	}
	config, err := cri.ParseCRIO(data)
	if err != nil {
		return refuse(result.BadRuntimeConfig, "%s would keep CRI-O from starting (%v): mend or remove it", name, err)
	}
	for _, class := range d.usable() {
		if _, defined := config.Runtimes[class.Name]; defined {
			return refuse(result.ForeignInstall, "%s already defines the handler %s: remove that, or leave the class out", name, class.Name)
		}
	}
	return nil
}

// planOwnedFiles plans the small files that are wholly ours.
func (d *draft) planOwnedFiles() error {
	var wanted []wantedFile
	if !d.managed() {
		wanted = append(wanted, wantedFile{path: hostpath.FileContexts, content: text(selinux.FileContexts(d.spec))})
	}
	switch {
	case d.node.Runtime == distro.Containerd:
		for _, class := range d.usable() {
			wanted = append(wanted, wantedFile{path: containerd.ShimLink(class.Name), content: &content{Link: d.binaryOf(class)}})
		}
		service, err := d.nydusFiles()
		if err != nil {
			return err
		}
		wanted = append(wanted, service...)
	case d.managed():
		wanted = append(wanted, d.setAsideKataDeploy()...)
	default:
		served := d.spec
		served.Classes = d.usable()
		wanted = append(wanted, wantedFile{d.crioDropIn(), text(crio.DropIn(served)), true})
	}
	return d.own(wanted)
}

// planServices decides whether the runtime and the snapshotter must be restarted, and by whom.
func (d *draft) planServices(ctx context.Context) error {
	tx := d.tx
	tx.Socket = d.node.Socket
	// A MachineConfig's handlers are skipped by a CRI-O that started before their files were there.
	arrived := d.managed() && slices.ContainsFunc(d.usable(), func(c nodespec.Class) bool { return !slices.Contains(d.previous.handlers(), c.Name) })
	tx.Restart = arrived || tx.editsRuntime()
	if d.NoRestart || d.readOnly() || !d.hasServiceManager() {
		return nil
	}
	status, err := d.awaitRuntime(ctx)
	if err != nil {
		// A failure after our change could not be told from this one.
		return refuse(result.HostError, "%s does not answer (%v): start it, or pass --no-restart to write the files only", d.node.Name, err)
	}
	tx.Restart = tx.Restart || d.isStale(d.previous) || len(notOffered(status, d.next)) > 0
	tx.Nydus = d.nydusNeedsAttention(ctx)
	if tx.Restart || tx.Nydus {
		tx.Service = d.runtimeService()
	}
	return nil
}

func notOffered(status cri.Status, in *install) []string {
	return slices.DeleteFunc(in.handlers(), status.Offers)
}

// isStale reports whether the running runtime started before the install's configuration was written.
func (s *session) isStale(in *install) bool {
	return in.StaleRuntime != "" && in.StaleRuntime == cri.Instance(s.host, s.node.Socket)
}
