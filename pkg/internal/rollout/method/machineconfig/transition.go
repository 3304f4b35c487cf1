package machineconfig

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// transition is the way from what is published to what is wanted. At rest the two are the same.
type transition struct {
	present
	// wanted is published once the nodes have passed their trial or their preflight.
	wanted publication
	// rollback is set if wanted replaces what the spec asks for, because that has failed.
	rollback *fleet.Rollback
	// isOnTrial is true while wanted must not be published. isSuperseded is true while no more nodes should get what is.
	isOnTrial, isSuperseded bool
	// renders holds the MCO's rendered MachineConfigs by name.
	renders map[string]render
	// retired are our MachineConfigs whose role is no longer published.
	retired []*mcfgv1.MachineConfig
}

func newTransition(p present, choice revision.Choice) (*transition, *fleet.Notice) {
	wanted, rollback := wantedPublication(&p, choice)
	wanted, problem := withPin(p.Fleet, p.history, wanted)
	if problem != nil {
		return nil, problem
	}
	wanted.at = publicationTime(&p, wanted)
	if withdraws(rollback) {
		p.place = withNoNodeWanted(p.place)
	}
	if len(wanted.roles) == 0 {
		// Taking the last role away needs no preflight, and each node still holds on to what it needs.
		p.published.roles, p.history.Roles = nil, nil
	}
	t := &transition{present: p, wanted: wanted, rollback: rollback, renders: readRenders(&p, wanted), retired: retiredConfigs(&p)}
	t.isSuperseded = choice.OnTrial != nil && rollback == nil
	t.isOnTrial = t.isSuperseded && choice.OnTrial.ID == wanted.ID
	return t, nil
}

// publicationTime dates the wanted publication: later than the last one, unless it is the same.
func publicationTime(p *present, wanted publication) time.Time {
	if wanted.ID == p.history.Current && slices.Equal(wanted.roles, p.history.Roles) {
		return p.history.Published
	}
	if now := p.Now.UTC().Truncate(time.Second); now.After(p.history.Published) {
		return now
	}
	return p.history.Published.Add(time.Second)
}

func retiredConfigs(p *present) []*mcfgv1.MachineConfig {
	return slices.DeleteFunc(fleet.Owned(p.Fleet, p.MachineConfigs), func(config *mcfgv1.MachineConfig) bool {
		return slices.ContainsFunc(p.published.roles, func(role string) bool { return config.Name == names.MachineConfig(role) })
	})
}

// changesRevision is false if at most the roles differ.
func (t *transition) changesRevision() bool { return t.wanted.ID != t.published.ID }

// servingPublished returns the fleet with the classes of what is published. The MCO goes on giving that to nodes while a later change is held back.
func (t *transition) servingPublished() *fleet.Fleet {
	isHeldBack := t.changesRevision() && t.rollback == nil && !t.Deleting
	if !isHeldBack || t.published.Spec == nil {
		return t.Fleet
	}
	return t.published.Serving(t.Fleet)
}

// target is the render that a pool, which may be nil, is taking its nodes to.
func (t *transition) target(pool *placement.Pool) render { return t.renders[pool.Target()] }

// takesRetired reports whether a pool still renders a MachineConfig that we want to delete.
func (t *transition) takesRetired(pool *placement.Pool) bool {
	return slices.ContainsFunc(t.retired, func(config *mcfgv1.MachineConfig) bool { return pool.Takes(config.Labels[names.RoleLabel]) })
}

// render is what one of the MCO's rendered MachineConfigs holds of ours.
type render struct {
	exists bool
	// revision is that of the node spec inside, whoever wrote it.
	revision string
	// isOurs is true for any revision of ours. The other two are true if it has all of that publication.
	isOurs, hasPublished, hasWanted bool
	// change is what the wanted publication does to a node that runs this render, if the policy has our entries.
	change machineconfig.Change
	// rebootCauses says, for each other render, why a node would reboot on its way there in spite of those entries.
	rebootCauses map[string]string
}

func readRenders(p *present, wanted publication) map[string]render {
	renders := make(map[string]render, len(p.Rendered))
	for name, content := range p.Rendered {
		renders[name] = render{
			exists:       true,
			revision:     content.Revision,
			isOurs:       slices.Contains(p.history.Written, content.Revision),
			hasPublished: content.Contains(p.published.content),
			hasWanted:    content.Contains(wanted.content),
			change:       content.ChangeTo(wanted.content),
			rebootCauses: rebootCausesFrom(p, content),
		}
	}
	return renders
}

func rebootCausesFrom(p *present, from machineconfig.Content) map[string]string {
	if !p.policy.restarts() {
		return nil
	}
	causes := make(map[string]string, len(p.Rendered))
	for name, to := range p.Rendered {
		causes[name] = p.policy.RebootCause(from, to)
	}
	return causes
}
