package containerd

import (
	"context"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

// Remove plans to take away all that Configure added, and checks the configuration that is left.
// files are the others that the removal is to delete. It must leave those that are among the plan's Inputs.
func Remove(ctx context.Context, root string, host distro.Host, ours Ours, files []string) (Plan, error) {
	p := newPlanner(root, host, Want{Ours: ours})
	err := p.takeAway(ctx, files)
	p.plan.Inputs = p.inputs()
	// Our copy has stood for the read-only file in the checks.
	if err == nil && host.Layout == distro.ReadOnlyFile {
		p.baseline[0].delete()
	}
	p.plan.Edits = p.edits()
	if err != nil && len(p.plan.Edits) > 0 {
		return Plan{}, err
	}
	p.plan.Fault = err
	return p.plan, nil
}

func (p *planner) takeAway(ctx context.Context, files []string) (err error) {
	if err := p.clean(); err != nil {
		return err
	}
	p.deleteUnusedImports(files)
	p.baseline, err = p.load(p.config, nil)
	if err != nil {
		return err
	}
	return p.validate(ctx)
}
