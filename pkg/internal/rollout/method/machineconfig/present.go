package machineconfig

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// present is what the MCO has been given so far, and where the nodes stand among the pools.
type present struct {
	*fleet.Fleet
	pools     placement.Pools
	place     placement.Placement
	policy    policy
	pauses    pauses
	history   revision.History
	published publication
}

func readPresent(f *fleet.Fleet, history revision.History) present {
	pools := placement.ReadPools(f.Pools, names.Pool(f.Runtime.Name))
	place := placement.Place(f, pools, history.Roles, history.SelectorDigest)
	roles := slices.DeleteFunc(slices.Clone(history.Roles), func(role string) bool {
		return !hasReachedCluster(f, &place, history, role)
	})
	published := publicationOf(history.Find(history.Current), roles, history.Published)
	return present{Fleet: f, pools: pools, place: place, policy: readPolicy(f), pauses: readPauses(f, pools), history: history, published: published}
}

// hasReachedCluster reports whether a role's MachineConfig exists, or did until lately. If it
// has not, writing it is no repair: it would reboot nodes, and so needs a preflight first.
func hasReachedCluster(f *fleet.Fleet, place *placement.Placement, history revision.History, role string) bool {
	name := names.MachineConfig(role)
	rendersIt := func(pool *placement.Pool) bool { return pool.IsRenderedFrom(name) }
	runsIt := func(n *placement.Node) bool {
		return place.RoleFor(n, history.Roles) == role && slices.Contains(history.Written, f.Rendered[n.MCO.Current].Revision)
	}
	isRendered := rendersIt(place.Pools.Own) || slices.ContainsFunc(place.Pools.Others, rendersIt)
	return f.MachineConfig(name) != nil || isRendered || place.Any(runsIt)
}

// placementProblem finds a missing pool, someone else's MachineConfig or pool with a name that we need, or a pool that we must not make.
func (p *present) placementProblem() *fleet.Notice {
	if name := p.Runtime.Spec.OpenShift.Pool; name != "" && !p.Deleting && p.pools.Named(name) == nil {
		var known []string
		for _, pool := range p.pools.Others {
			known = append(known, pool.Name)
		}
		return fleet.Noticef(v1beta1.ReasonPoolNotFound,
			"spec.openshift.pool: there is no MachineConfigPool %s to install on; name one of %s, or unset it", name, phrase.Some(known))
	}
	for _, role := range p.place.Roles {
		if p.published.has(role) {
			continue
		}
		if config := p.MachineConfig(names.MachineConfig(role)); config != nil && !p.Owns(config) {
			return p.NotOurs("MachineConfig", config)
		}
		if problem := p.ownPoolProblem(role); problem != nil {
			return problem
		}
	}
	return nil
}

func (p *present) ownPoolProblem(role string) *fleet.Notice {
	switch own := p.pools.Own; {
	case role != p.pools.OwnName:
		return nil
	case own == nil:
		return p.place.HarmOfOwnPool(p.Fleet)
	case !p.Owns(own):
		return p.NotOurs("MachineConfigPool", own)
	default:
		return nil
	}
}

// HasReachedANode reports whether some node has our MachineConfig, has been told to take it, or still serves from it.
func HasReachedANode(f *fleet.Fleet) bool {
	history, unreadable := revision.Load(f, Carrier{})
	isOurs := func(render string) bool { return slices.Contains(history.Written, f.Rendered[render].Revision) }
	return unreadable != nil || f.Any(func(m *fleet.Member) bool {
		return isOurs(m.MCO.Current) || isOurs(m.MCO.Desired) || (m.Owned && m.OffersAny())
	})
}

// Protect returns the writes that keep the MCO from rebooting nodes while a problem stops the rollout.
func Protect(f *fleet.Fleet) (guards, steps []fleet.Step) {
	history, unreadable := revision.Load(f, Carrier{})
	if unreadable != nil {
		// Our MachineConfigs still tell what the pool is rolling out.
		history = Carrier{}.Recover(f, revision.History{})
	}
	p := readPresent(f, history)
	pool := readOwnPool(&p)
	// With no gate to admit them, no more nodes of our pool may start on what is published.
	awaitsItsTurn := func(n *placement.Node) bool {
		return n.HasOwnLabel && !f.Rendered[n.MCO.Desired].Contains(p.published.content)
	}
	pace := pool.restingPace(p.published)
	pace.paused = pace.paused || p.place.Any(awaitsItsTurn)
	if pace.paused {
		guards = pool.pauseSteps()
	}
	if unreadable != nil {
		return guards, nil
	}
	steps = configSteps(f, p.published)
	if p.pools.Own == nil && p.published.has(p.pools.OwnName) {
		steps = append(steps, pool.steps(pace, nil)...)
	}
	return guards, steps
}
