// Package machineconfig plans the MachineConfig method: we write MachineConfigs,
// and the Machine Config Operator (MCO) reboots the nodes or restarts their runtime.
package machineconfig

import (
	"cmp"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Rollout is a fleet whose nodes have been classified.
type Rollout struct {
	*fleet.Fleet
	place   placement.Placement
	pools   placement.Pools
	history revision.History
	policy  policy

	// published is what the MCO has been given. wanted is what the spec asks
	// for, and is published once the nodes have passed preflight.
	published, wanted publication
	// rollback is set if wanted replaces what the spec asks for, because that has failed.
	rollback *fleet.Rollback
	// update is set if wanted leaves out what a newer operator would write.
	update *revision.Update
	// mustCloseFirst is true if classes have to close on the nodes before wanted can be published.
	mustCloseFirst bool
	// mayPublish is true if wanted differs from published, and no node stands in its way.
	mayPublish bool
	// heldUp is the condition of a node that waits for others before wanted can be published.
	heldUp fleet.Condition
	// repairs bring our MachineConfigs in line with what is published.
	repairs []fleet.Step
	// retired are our MachineConfigs whose role is no longer published.
	retired []*mcfgv1.MachineConfig
	// stuck says, by pool, why the MCO can start on no node there, and stuckUntil when that may change.
	stuck      map[string]fleet.Notice
	stuckUntil time.Time

	preflight, verify, remove, pull *task.Task
	renders                         map[string]render
	canaries                        *canary.Canaries
	nodes                           []node
	evidence                        revision.Evidence
}

// Classify gives each node its state, and the action that it needs next.
func Classify(f *fleet.Fleet, choice revision.Choice) (*Rollout, *fleet.Notice) {
	r := readPublished(f, choice.History)
	if problem := cmp.Or(r.placementProblem(), r.policy.problem(f, r.published)); problem != nil {
		return nil, problem
	}
	r.wanted, r.rollback = r.wantedPublication(choice)
	r.update = choice.Update
	if r.isWithdrawn() {
		r.place = withNoNodeWanted(r.place)
	}
	r.preflight = task.NewPreflight(f, r.wanted.spec(), r.wanted.InstallerImage, verifyTask(f, r.wanted))
	var problem *fleet.Notice
	if r.wanted, problem = withPin(f, r.history, r.wanted, r.preflight); problem != nil {
		return nil, problem
	}
	r.preflight.Pin = r.wanted.PinnedPayload
	r.wanted.at = r.publicationTime()
	if len(r.wanted.roles) == 0 {
		// Taking the last role away needs no preflight, and each node still holds on to what it needs.
		r.published.roles, r.history.Roles = nil, nil
	}
	r.renders = r.readRenders()
	r.repairs = r.configSteps(r.published)
	r.retired = slices.DeleteFunc(fleet.Owned(f, f.MachineConfigs), func(config *mcfgv1.MachineConfig) bool {
		return slices.ContainsFunc(r.published.roles, func(role string) bool { return config.Name == names.MachineConfig(role) })
	})
	r.remove, r.verify, r.pull = task.New(f, result.Remove, nil), verifyTask(f, r.published), pullTask(f, r.published)
	r.canaries = canary.New(f, r.published.Outcome)

	r.nodes = make([]node, len(f.Members))
	for i := range r.nodes {
		r.nodes[i] = r.newNode(&r.place.Nodes[i])
	}
	if !r.wanted.sameAs(r.published) {
		r.mayPublish, r.heldUp = r.isSafeToPublish(), r.waitForOthers()
	}
	if r.mayPublish && !r.policy.isSettled() && r.rollback == nil {
		r.mayPublish, r.heldUp = false, fleet.Waiting.Because(v1beta1.ReasonRendering, "waiting for the MCO to read the node disruption policy")
	}
	r.mustCloseFirst = r.mayPublish && r.rollback == nil && r.policy.restarts() && slices.ContainsFunc(r.nodes, r.offersDroppedClass)
	r.stuck, r.stuckUntil = r.findStuckPools()
	for i := range r.nodes {
		r.nodes[i] = r.classify(r.nodes[i])
	}
	r.nodes = r.withHoldersNamed(r.nodes)
	r.evidence = revision.Gather(f, r.published.Revision, r.witnesses())
	r.history = r.history.Weigh(f, r.evidence)
	return r, nil
}

// witnesses are the nodes that have what is published, or are to have it.
func (r *Rollout) witnesses() (witnesses []revision.Witness) {
	for i := range r.nodes {
		n := &r.nodes[i]
		if !n.Wanted && !n.trial.Reached {
			continue
		}
		// Once another revision is wanted, that one will stop the pool.
		isUnpaced := !r.place.BelongsInOwnPool(n.Node, r.published.roles) && r.wanted.ID == r.published.ID
		witnesses = append(witnesses, revision.Witness{Member: n.Member, Trial: n.trial, Latest: n.status.Report, Condition: n.progress, IsUnpaced: isUnpaced})
	}
	return witnesses
}

func verifyTask(f *fleet.Fleet, p publication) *task.Task {
	return task.New(f, result.Verify, func(t *nodepod.Task) { t.Subject = p.ID })
}

// placementProblem finds a missing pool, or someone else's MachineConfig or pool with a name that we need.
func (r *Rollout) placementProblem() *fleet.Notice {
	if name := r.Runtime.Spec.OpenShift.Pool; name != "" && !r.Deleting && r.pools.Named(name) == nil {
		var known []string
		for _, pool := range r.pools.Others {
			known = append(known, pool.Name)
		}
		return fleet.Noticef(v1beta1.ReasonPoolNotFound,
			"spec.openshift.pool: there is no MachineConfigPool %s to install on; name one of %s, or unset it", name, phrase.Some(known))
	}
	for _, role := range r.place.Roles {
		if slices.Contains(r.published.roles, role) {
			continue
		}
		if config := r.MachineConfig(names.MachineConfig(role)); config != nil && !r.Owns(config) {
			return r.NotOurs("MachineConfig", config)
		}
		if own := r.pools.Own; role == r.pools.OwnName && own != nil && !r.Owns(own) {
			return r.NotOurs("MachineConfigPool", own)
		}
	}
	return nil
}
