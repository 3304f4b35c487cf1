package release

import (
	"path/filepath"
	"testing"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestWaitingEndsWhenANodeHasNoKVM(t *testing.T) {
	t.Parallel()
	nodes := cluster.Workers(2)
	nodes[1].Host = &nodehost.Model{NoKVM: true}
	c := newOpenShift(t, nodes...)
	check(t, c.Deploy(t.Context()))
	mustContain(t, c.refused(t, 1, "", "status", "--wait"), "no CcRuntime to wait for")
	c.kubectl(t, "", "apply", "-f", filepath.Join(root, "deploy/samples/openshift.yaml"))
	mustContain(t, c.refused(t, 1, "", "status", "--wait", "--timeout", "1s"), "stopped waiting")

	c.runDeployment(t, controlplane.Namespace)
	mustContain(t, c.refused(t, 1, "", "status", "kata", "--wait", "--timeout", patience.String()), "kata is Stalled", "worker-1", "/dev/kvm")
}
