package rollout

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	objects "github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/machineconfig"
)

// withPoolPause tells of our pause of our pool: in the status, and by an admission policy to whoever pauses it too.
func withPoolPause(f *fleet.Fleet, plan Plan) Plan {
	plan.PoolPause = machineconfig.OwnPause(f)
	if !f.AdmissionPolicyAPI {
		return plan
	}
	want := objects.PausePolicy(f.Runtime.Name)
	steps := dropAdmissionPolicy(f, want.Policy.Name)
	if pool := fleet.Find(f.Pools, names.Pool(f.Runtime.Name)); pool != nil && f.Owns(pool) && !f.Deleting {
		steps = keepAdmissionPolicy(f, want)
	}
	plan.Guards = slices.Concat(plan.Guards, steps)
	return plan
}
