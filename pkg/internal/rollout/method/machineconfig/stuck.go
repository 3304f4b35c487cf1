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

// stuckPools are those in which the MCO can start on no node.
type stuckPools struct {
	why map[string]fleet.Notice
	// until is when that would change with time alone.
	until time.Time
}

func findStuckPools(t *transition, own ownPool, nodes []node) stuckPools {
	stuck := stuckPools{why: map[string]fleet.Notice{}}
	counts := map[*placement.Pool]*unavailable{}
	for i := range nodes {
		n := &nodes[i]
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
			if long, deadline := t.OfflineFor(n.Node.Node, slowReboot); long {
				count.down = append(count.down, n.Name)
			} else {
				stuck.until = fleet.Earliest(stuck.until, deadline)
			}
		}
	}
	for pool, count := range counts {
		if pool == nil {
			continue
		}
		limit, field := fleet.ScaleLimit(pool.Spec.MaxUnavailable, count.poolSize), "the pool's spec.maxUnavailable"
		if pool == t.pools.Own {
			limit, field = own.limit(), "spec.rollout.maxUnavailable"
		}
		if len(count.cordoned)+len(count.down) >= limit {
			stuck.why[pool.Name] = count.notice(pool.Name, limit, field)
		}
	}
	return stuck
}

func (u *unavailable) notice(pool string, limit int, field string) fleet.Notice {
	var causes, fixes []string
	if len(u.cordoned) > 0 {
		causes = append(causes, phrase.Some(u.cordoned)+" (cordoned)")
		fixes = append(fixes, "run `oc adm uncordon "+u.cordoned[0]+"`")
	}
	if len(u.down) > 0 {
		causes = append(causes, phrase.Some(u.down)+" (not Ready)")
		fixes = append(fixes, "bring "+u.down[0]+" back or delete it")
	}
	return fleet.Notice{Reason: v1beta1.ReasonPoolStuck, Message: fmt.Sprintf("pool %s may have %s unavailable, and has %s; %s, or raise %s",
		pool, phrase.Count(limit, "node"), strings.Join(causes, " and "), strings.Join(fixes, ", "), field)}
}
