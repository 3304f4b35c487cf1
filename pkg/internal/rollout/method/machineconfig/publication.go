package machineconfig

import (
	"encoding/json"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// publication is a revision, with the roles that get it as a MachineConfig.
type publication struct {
	revision.Revision
	content machineconfig.Content
	roles   []string
	// at orders publications. It is zero for one from before they were dated.
	at time.Time
}

// publicationOf returns the zero publication for a revision that has no readable MachineConfig.
func publicationOf(r revision.Revision, roles []string, at time.Time) publication {
	if r.Config == nil {
		return publication{}
	}
	content, err := machineconfig.Summarise(*r.Config)
	if err != nil {
		return publication{}
	}
	return publication{r, content, roles, at}
}

func (p publication) spec() nodespec.Spec {
	if p.Spec == nil {
		return nodespec.Spec{}
	}
	return *p.Spec
}

func (p publication) sameAs(other publication) bool {
	return p.ID == other.ID && slices.Equal(p.roles, other.roles)
}

// stamp is the annotation by which a MachineConfig tells which publication wrote it.
type stamp struct {
	Version int       `json:"version"`
	Digest  string    `json:"digest"`
	Time    time.Time `json:"time,omitzero"`
	Roles   []string  `json:"roles"`
}

const stampVersion = 1

// stampOf returns false if the MachineConfig has no stamp, or was edited since it got it.
func stampOf(config *mcfgv1.MachineConfig) (stamp, bool) {
	var s stamp
	err := json.Unmarshal([]byte(config.Annotations[v1beta1.AnnotationPublication]), &s)
	return s, err == nil && s.Version == stampVersion && s.Digest == revision.ConfigDigest(config.Spec)
}

// readPublished works out what the MCO has been given, and places the nodes.
func readPublished(f *fleet.Fleet) (*Rollout, *fleet.Notice) {
	history, problem := revision.MachineConfigStore.Load(f)
	if problem != nil {
		return nil, problem
	}
	r := &Rollout{Fleet: f, history: caughtUp(f, history), policy: readPolicy(f), pools: placement.ReadPools(f.Pools, names.Pool(f.Runtime.Name))}
	r.place = placement.Place(f, r.pools, r.history.Roles, r.history.Basis)
	r.history = r.withGoodRevisionFound(r.withWhatOurNodesHave(r.history))
	roles := slices.DeleteFunc(slices.Clone(r.history.Roles), func(role string) bool { return !r.hasReachedCluster(role) })
	r.published = publicationOf(r.history.Find(r.history.Current), roles, r.history.Published)
	return r, nil
}

// caughtUp adds what the MachineConfigs know and the history does not: it may
// be lost, restored from an older backup, or not written yet. This also adopts
// exported MachineConfigs that an admin has labelled as ours.
func caughtUp(f *fleet.Fleet, history revision.History) revision.History {
	var configs []*mcfgv1.MachineConfig
	var roles []string
	for _, config := range fleet.Owned(f, f.MachineConfigs) {
		if role := config.Labels[names.RoleLabel]; config.Name == names.MachineConfig(role) {
			configs, roles = append(configs, config), append(roles, role)
		}
	}
	slices.Sort(roles)
	lost := history.Find(history.Current).Config == nil
	for _, config := range configs {
		s, stamped := stampOf(config)
		isNewer, isAllWeHave := stamped && s.Time.After(history.Published), lost && history.Published.IsZero()
		if !isNewer && !isAllWeHave {
			continue
		}
		found, err := revision.OfConfig(config.Spec, config.Annotations[v1beta1.AnnotationInstallerImage])
		if err != nil {
			continue
		}
		history = history.Begin(found, fleet.Earliest(s.Time, f.Now))
		history.Roles, history.Basis = roles, placement.Basis(f.Runtime)
		if stamped {
			history.Published = s.Time
			history.Roles = slices.DeleteFunc(s.Roles, func(role string) bool { return !slices.Contains(roles, role) })
		}
		// With no word of an edit, the roles are taken to be the spec's: choosing them anew could reboot nodes.
		if known := f.Runtime.Status.Placement; known != nil {
			history.Basis = known.Basis
		}
	}
	return history
}

// withWhatOurNodesHave counts the node specs on our nodes as ours, so that a lost history hides none of them.
func (r *Rollout) withWhatOurNodesHave(history revision.History) revision.History {
	for i := range r.place.Nodes {
		// Another CcRuntime's nodes, and nodes that we have yet to give anything, may have other people's.
		n := &r.place.Nodes[i]
		running := r.Rendered[n.MCO.Current].Revision
		if n.Owned && (n.Task != "" || n.Report != nil) && !slices.Contains(history.Written, running) {
			history = history.WithWritten(running)
		}
	}
	return history
}

// hasReachedCluster reports whether a role's MachineConfig exists, or did until lately. If it
// has not, writing it is no repair: it would reboot nodes, and so needs a preflight first.
func (r *Rollout) hasReachedCluster(role string) bool {
	name := names.MachineConfig(role)
	if r.MachineConfig(name) != nil || r.pools.Own.IsRenderedFrom(name) {
		return true
	}
	return slices.ContainsFunc(r.pools.Others, func(pool *placement.Pool) bool { return pool.IsRenderedFrom(name) }) ||
		r.place.Any(func(n *placement.Node) bool {
			return r.place.RoleFor(n, r.history.Roles) == role && slices.Contains(r.history.Written, r.Rendered[n.MCO.Current].Revision)
		})
}

// wantedPublication is what the spec asks for. A difference that only a newer
// operator makes is left out until the admin accepts it, and is offered as an update.
func (r *Rollout) wantedPublication() (wanted publication, update, problem *fleet.Notice) {
	wanted = r.published
	wanted.roles = r.place.Roles
	if r.Deleting {
		return wanted, nil, nil
	}
	spec := r.Resolved.Spec
	if r.published.Spec != nil && effectOnCRIO(*r.published.Spec) == effectOnCRIO(spec) {
		spec = *r.published.Spec
	}
	fresh, err := revision.Build(spec, r.Installer())
	switch {
	case err != nil:
		problem = fleet.Noticef(v1beta1.ReasonInvalidSpec, "no MachineConfig can be made from the spec: %v", err)
	case fresh.ID == r.published.ID:
	case fresh.Name != r.published.Name && !r.lacksOnlyDefaults(), r.AcceptsUpdate(fresh.ID):
		wanted = publicationOf(fresh, r.place.Roles, r.published.at)
	case fresh.Name != r.published.Name:
		update = r.DefaultsUpdate(r.costOf(fresh), fresh.ID)
	default:
		update = fleet.Noticef(v1beta1.ReasonOperatorUpdated,
			"this operator would write a newer MachineConfig, which %s. It is applied with the next change to the nodes, or now with %s",
			r.costOf(fresh), r.Command(fleet.UpdateRequest, fresh.ID))
	}
	return wanted, update, problem
}

// lacksOnlyDefaults reports whether what is published is the spec without the defaults of its classes, and these matter on CRI-O.
func (r *Rollout) lacksOnlyDefaults() bool {
	if r.published.Spec == nil {
		return false
	}
	published := effectOnCRIO(*r.published.Spec)
	return published == effectOnCRIO(r.Resolved.WithoutDefaults) && published != effectOnCRIO(r.Resolved.Spec)
}

// publicationTime dates the wanted publication: later than the last one, unless it is the same.
func (r *Rollout) publicationTime() time.Time {
	if r.wanted.ID == r.history.Current && slices.Equal(r.wanted.roles, r.history.Roles) {
		return r.history.Published
	}
	if now := r.Now.UTC().Truncate(time.Second); now.After(r.history.Published) {
		return now
	}
	return r.history.Published.Add(time.Second)
}

// effectOnCRIO is a spec's revision without what only containerd reads, so that an edit to that reboots nothing.
func effectOnCRIO(spec nodespec.Spec) string {
	spec = spec.WithNydusImage("")
	spec.SkipNydus, spec.Classes = false, slices.Clone(spec.Classes)
	for i := range spec.Classes {
		spec.Classes[i].Snapshotter = ""
	}
	return spec.Revision()
}

// configSteps returns the writes that give each of a publication's roles its MachineConfig.
func (r *Rollout) configSteps(p publication) (steps []fleet.Step) {
	stamped, _ := json.Marshal(stamp{stampVersion, p.ID, p.at, p.roles})
	for _, role := range p.roles {
		want := &mcfgv1.MachineConfig{
			ObjectMeta: metav1.ObjectMeta{
				Name:        names.MachineConfig(role),
				Labels:      map[string]string{names.RoleLabel: role},
				Annotations: map[string]string{v1beta1.AnnotationInstallerImage: p.InstallerImage},
			},
			Spec: *p.Config.DeepCopy(),
		}
		have := r.MachineConfig(want.Name)
		rewrite := have == nil || revision.ConfigDigest(have.Spec) != p.ID
		if rewrite {
			want.Annotations[v1beta1.AnnotationPublication] = string(stamped)
		}
		steps = append(steps, fleet.Converge(r.Fleet, have, want, func(config *mcfgv1.MachineConfig) {
			if rewrite {
				config.Spec = want.Spec
			}
		})...)
	}
	return steps
}
