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

// has reports whether a role gets the publication.
func (p publication) has(role string) bool { return slices.Contains(p.roles, role) }

// configSteps returns the writes that give each of a publication's roles its MachineConfig.
func configSteps(f *fleet.Fleet, p publication) (steps []fleet.Step) {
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
		have := f.MachineConfig(want.Name)
		rewrite := have == nil || revision.ConfigDigest(have.Spec) != written.Digest
		if rewrite {
			want.Annotations[v1beta1.AnnotationPublication] = string(stamped)
		}
		steps = append(steps, fleet.Converge(f, have, want, func(config *mcfgv1.MachineConfig) {
			if rewrite {
				config.Spec = want.Spec
			}
		})...)
	}
	return steps
}
