package machineconfig

import (
	"cmp"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// installAfterPull covers the boot unit's next try, and the kubelet's longest wait before it runs the verify pod again.
const installAfterPull = 10 * time.Minute

// pullTask is a preflight of what is published, for its pulls alone. The kubelet has credentials
// that the boot unit lacks, and the two share their image storage.
func pullTask(f *fleet.Fleet, p publication) *task.Task {
	pull := task.New(f, result.Preflight, func(t *nodepod.Task) {
		t.Spec, t.InstallerImage = p.spec(), cmp.Or(p.InstallerImage, t.InstallerImage)
		t.Nodes = nodepod.Require(nodepod.LinuxNodes(), nodepod.In(v1beta1.LabelPull, f.Owner))
	})
	pull.Pin = p.PinnedPayload
	return pull
}

// awaitPull is the condition of a node whose boot unit could not pull. That counts as a failure only once the kubelet has not helped.
func awaitPull(f *fleet.Fleet, pull *task.Task, m *fleet.Member, failed fleet.Condition) fleet.Condition {
	pod := m.LivePod(pull.DaemonSetName)
	if f.PodTrouble(pull.DaemonSetName, pod) != nil || !m.Online || f.Suspended() {
		return failed
	}
	pulling := fleet.Working.Because(v1beta1.ReasonInstalling, "the kubelet is pulling the images that the node failed to pull at boot")
	switch outcome := pod.OutcomeOn(m.Node); {
	case outcome.Result == nil:
		return pulling
	case outcome.Result.OK && !f.HasPassed(outcome.FinishedAt.Add(installAfterPull)):
		return pulling.Lasting(outcome.FinishedAt.Add(installAfterPull))
	default:
		return failed
	}
}
