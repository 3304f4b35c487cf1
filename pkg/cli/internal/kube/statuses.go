package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

// NoSuchCcRuntimeError says that the cluster has no CcRuntime of the name that the user gave.
type NoSuchCcRuntimeError struct {
	name   string
	others []string
}

func (e NoSuchCcRuntimeError) Error() string {
	return fmt.Sprintf("there is no CcRuntime %q; the cluster has %s", e.name, cmp.Or(strings.Join(e.others, ", "), "none"))
}

// Statuses describes the named CcRuntime, or all if the name is empty.
func (c *Connection) Statuses(ctx context.Context, name string) (view.Statuses, error) {
	statuses := view.Statuses{CcRuntimes: []view.Status{}}
	cluster, err := c.Snapshot(ctx)
	if err != nil {
		return statuses, err
	}
	var others []string
	for i := range cluster.CcRuntimes {
		cr := &cluster.CcRuntimes[i]
		if name != "" && cr.Name != name {
			others = append(others, cr.Name)
			continue
		}
		plan, err := c.Plan(ctx, rollout.Next, cr, cluster)
		if err != nil {
			return statuses, err
		}
		statuses.CcRuntimes = append(statuses.CcRuntimes, view.NewStatus(cr, plan))
	}
	if name != "" && len(statuses.CcRuntimes) == 0 {
		return statuses, NoSuchCcRuntimeError{name, others}
	}
	return statuses, nil
}
