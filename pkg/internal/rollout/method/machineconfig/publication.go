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

// readPublished works out what the MCO has been given, and places the nodes.
func readPublished(f *fleet.Fleet, history revision.History) *Rollout {
	r := &Rollout{Fleet: f, history: history, policy: readPolicy(f), pools: placement.ReadPools(f.Pools, names.Pool(f.Runtime.Name))}
	r.place = placement.Place(f, r.pools, r.history.Roles, r.history.Basis)
	roles := slices.DeleteFunc(slices.Clone(r.history.Roles), func(role string) bool { return !r.hasReachedCluster(role) })
	r.published = publicationOf(r.history.Find(r.history.Current), roles, r.history.Published)
	return r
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

// configSteps returns the writes that give each of a publication's roles its MachineConfig.
func (r *Rollout) configSteps(p publication) (steps []fleet.Step) {
	if len(p.roles) == 0 {
		return nil
	}
	written := stampFor(p)
	stamped, _ := json.Marshal(written)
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
		rewrite := have == nil || revision.ConfigDigest(have.Spec) != written.Digest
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
