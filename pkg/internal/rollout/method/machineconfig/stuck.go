package machineconfig

import (
	"fmt"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// unavailable names the nodes of a pool that count against its maxUnavailable, although the MCO is doing nothing to them.
type unavailable struct {
	cordoned, down []string
	poolSize       int
}

// findStuckPools says, by pool, why the MCO can start on no node there. until is when that would change with time alone.
func (r *Rollout) findStuckPools() (stuck map[string]fleet.Notice, until time.Time) {
	counts := map[*placement.Pool]*unavailable{}
	for i := range r.nodes {
		n := &r.nodes[i]
		if counts[n.Pool] == nil {
			counts[n.Pool] = &unavailable{}
		}
		count := counts[n.Pool]
		count.poolSize++
		switch {
		case !n.MCO.IsIdle():
		case n.Cordoned:
			count.cordoned = append(count.cordoned, n.Name)
		case !n.Online:
			if long, deadline := r.OfflineFor(n.Node.Node, slowReboot); long {
				count.down = append(count.down, n.Name)
			} else {
				until = fleet.Earliest(until, deadline)
			}
		}
	}
	stuck = map[string]fleet.Notice{}
	for pool, count := range counts {
		if pool == nil {
			continue
		}
		limit, field := fleet.ScaleLimit(pool.Spec.MaxUnavailable, count.poolSize), "the pool's spec.maxUnavailable"
		if pool == r.pools.Own {
			limit, field = r.poolLimit(), "spec.rollout.maxUnavailable"
		}
		if len(count.cordoned)+len(count.down) >= limit {
			stuck[pool.Name] = count.notice(pool.Name, limit, field)
		}
	}
	return stuck, until
}

func (u *unavailable) notice(pool string, limit int, field string) fleet.Notice {
	var causes, fixes []string
	if len(u.cordoned) > 0 {
		causes, fixes = append(causes, phrase.Some(u.cordoned)+" (cordoned)"), append(fixes, "run `oc adm uncordon "+u.cordoned[0]+"`")
	}
	if len(u.down) > 0 {
		causes, fixes = append(causes, phrase.Some(u.down)+" (not Ready)"), append(fixes, "bring "+u.down[0]+" back or delete it")
	}
	return fleet.Notice{Reason: v1beta1.ReasonPoolStuck, Message: fmt.Sprintf("pool %s may have %s unavailable, and has %s; %s, or raise %s",
		pool, phrase.Count(limit, "node"), strings.Join(causes, " and "), strings.Join(fixes, ", "), field)}
}
