package sequence

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// ourState is all that a repair must bring back.
func (s *scene) ourState() string {
	config, pool, class := s.config(ourPoolsConfig), s.pool(ourPool), memory.Find[*nodev1.RuntimeClass](s.world, qemu)
	if config == nil || pool == nil || class == nil {
		return "incomplete"
	}
	nodeLabels := maps.Clone(s.node("worker-0").Labels)
	delete(nodeLabels, v1beta1.LabelTask)
	state, err := json.Marshal([]any{
		config.Labels, config.Spec, pool.Spec.NodeSelector, pool.Spec.MachineConfigSelector, class.Overhead, class.Scheduling, nodeLabels,
	})
	s.must(err)
	return string(state)
}

// damaging returns the move that edits an object.
func damaging[T client.Object](name string, edit func(T)) func(*scene) {
	return func(s *scene) { memory.Edit(s.world, name, edit) }
}

// deleting returns the move that deletes an object.
func deleting[T client.Object](name string) func(*scene) {
	return func(s *scene) { s.must(s.world.Delete(memory.Find[T](s.world, name))) }
}

func unlabelling(key string) func(*scene) {
	return damaging("worker-0", func(node *corev1.Node) { delete(node.Labels, key) })
}

var otherSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}

var damages = map[string]func(*scene){
	"MachineConfig deleted": deleting[*mcfgv1.MachineConfig](ourPoolsConfig),
	"kernel arguments":      damaging(ourPoolsConfig, func(c *mcfgv1.MachineConfig) { c.Spec.KernelArguments = []string{"nosmt"} }),
	"files":                 damaging(ourPoolsConfig, func(c *mcfgv1.MachineConfig) { c.Spec.Config = mco.NewConfig("", "", nil).Spec.Config }),
	"MachineConfig's role":  damaging(ourPoolsConfig, func(c *mcfgv1.MachineConfig) { c.Labels[mco.RoleLabel] = mco.Worker }),
	"pool deleted":          deleting[*mcfgv1.MachineConfigPool](ourPool),
	"pool's configs":        damaging(ourPool, func(p *mcfgv1.MachineConfigPool) { p.Spec.MachineConfigSelector = otherSelector }),
	"pool's nodes":          damaging(ourPool, func(p *mcfgv1.MachineConfigPool) { p.Spec.NodeSelector = otherSelector }),
	"class deleted":         deleting[*nodev1.RuntimeClass](qemu),
	"class edited":          damaging(qemu, func(c *nodev1.RuntimeClass) { c.Scheduling, c.Overhead = nil, nil }),
	"node's role":           unlabelling(mco.NodeRole + ourPool),
	"class label":           unlabelling(v1beta1.LabelPrefixClass + qemu),
	"done label":            unlabelling(kataDoneLabel),
	"owner label":           unlabelling(v1beta1.LabelOwner),
	"feature label":         damaging("worker-0", func(n *corev1.Node) { n.Labels[v1beta1.LabelPrefixFeature+"tdx"] = "true" }),
	"report deleted":        damaging("worker-0", func(n *corev1.Node) { delete(n.Annotations, v1beta1.AnnotationReport) }),
	"report garbled":        damaging("worker-0", func(n *corev1.Node) { n.Annotations[v1beta1.AnnotationReport] = "{" }),
}

// The manager makes its pass before the MCO's next move, as it does where the real MCO waits five seconds.
func TestWhatSomeoneEditsOrDeletesIsRepairedBeforeItCostsAReboot(t *testing.T) {
	t.Parallel()
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			s := ownPool.onOneOfTwo().installed(t)
			if name == "pool deleted" {
				s.tolerate(mco.PoolDeletedEarly)
			}
			want := s.ourState()
			s.admin(name, func() { damage(s) })
			s.settle()
			s.must(unless(s.ourState() == want, "it was not repaired: %s", cmp.Diff(want, s.ourState())))
			s.converge()
			s.expectNoDisruption()
		})
	}
}

func TestAMachineConfigDeletedWhileTheManagerWasDownComesBack(t *testing.T) {
	t.Parallel()
	s := workerRole.onOne().installed(t)
	s.tolerate(labelWithoutHandler)
	s.asBackground(func() { s.must(s.world.Delete(s.config(workersConfig))) })
	s.expectSet("the runtime's handlers", s.world.Host("worker-0").Handlers())

	render := s.hold(rendering)
	s.restartManager(installerV1)
	s.settle()
	s.expectSchedulable(qemu)
	render()
	s.converge()
	s.expectDisrupted(memory.Reboot, "worker-0")
}

func TestDeletedDaemonSetsAndConfigMapsDoNotStopARollout(t *testing.T) {
	each(t, []method{daemonSet, workerRole}, func(t *testing.T, m method) {
		s := m.start(t)
		s.playUntil("starts", string(s.firstStep()))
		deleteEvery[*corev1.ConfigMap](s)
		deleteEvery[*appsv1.DaemonSet](s)
		s.converge()
		s.expectDisrupted(m.disruption, bothWorkers...)
	})
}

func TestALabelThatSomeoneForgesIsTakenAway(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "")
	s.install(classes(qemu, tdx))
	s.setLabel("worker-0", v1beta1.LabelPrefixClass+tdx, "true")
	s.expectSchedulable(tdx)
}
