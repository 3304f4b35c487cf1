package memory

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/test/standin/mco"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// playAll returns the names of the moves that bring the cluster to rest.
func playAll(c *Cluster) (names []string) {
	for move, ok := c.NextMove(); ok; move, ok = c.NextMove() {
		c.Play(move)
		names = append(names, move.Name)
	}
	return names
}

func twoWorkers() *Cluster {
	c := NewOpenShift()
	c.Join("a", map[string]string{mco.NodeRole + mco.Worker: ""})
	c.Join("b", map[string]string{mco.NodeRole + mco.Worker: ""})
	playAll(c)
	return c
}

func motd() *mcfgv1.MachineConfig {
	return mco.NewConfig("50-motd", mco.Worker, map[string]string{"/etc/motd": "hello"})
}

func TestTheMCORebootsOnlyWhatItMay(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(*Cluster)
		want    map[string]int
	}{
		"each node once": {func(*Cluster) {}, map[string]int{"a": 1, "b": 1}},
		"none in a paused pool": {func(c *Cluster) {
			Edit(c, mco.Worker, func(pool *mcfgv1.MachineConfigPool) { pool.Spec.Paused = true })
		}, nil},
		"none while a cordoned node uses up maxUnavailable": {func(c *Cluster) { c.Cordon("b", true) }, nil},
		"none while an offline node uses up maxUnavailable": {func(c *Cluster) { c.PowerOff("b") }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := twoWorkers()
			test.prepare(c)
			must(t, c.Create(motd()))
			playAll(c)
			if !maps.Equal(c.Count(Reboot), test.want) {
				t.Errorf("the reboots are %v, want %v", c.Count(Reboot), test.want)
			}
		})
	}
}

func TestMovingToAPoolWithEqualContentCostsNoReboot(t *testing.T) {
	c := twoWorkers()
	must(t, c.Create(mco.NewPool("infra")))
	Edit(c, "a", func(node *corev1.Node) { node.Labels[mco.NodeRole+"infra"] = "" })
	playAll(c)
	if config := Find[*corev1.Node](c, "a").Annotations[mco.CurrentConfig]; !strings.HasPrefix(config, "rendered-infra-") || len(c.Disruptions) > 0 {
		t.Errorf("the node has %s, after %v", config, c.Disruptions)
	}
}

func TestAPlainPodStartsOnlyWhereItsHandlerIs(t *testing.T) {
	c := twoWorkers()
	c.InstallByHand("a", "kata-qemu")
	must(t, c.Create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "open"}, Handler: "kata-qemu"}))
	must(t, c.Create(&nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: "picky"}, Handler: "kata-qemu", Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{"absent": "true"}},
	}))
	for _, name := range []string{"open-a", "open-b", "picky-a"} {
		class, node, _ := strings.Cut(name, "-")
		must(t, c.Create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
			NodeName: node, RuntimeClassName: &class, RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "c", Image: "app:1"}},
		}}))
	}
	expect := func(want ...corev1.PodPhase) {
		t.Helper()
		playAll(c)
		for i, pod := range All[*corev1.Pod](c) {
			if pod.Status.Phase != want[i] {
				t.Errorf("%s is %s, want %s", pod.Name, pod.Status.Phase, want[i])
			}
		}
	}
	expect(corev1.PodSucceeded, corev1.PodPending, corev1.PodFailed)
	if events := All[*corev1.Event](c); len(events) != 1 || events[0].Source.Host != "b" || !strings.Contains(events[0].Message, "handler kata-qemu") {
		t.Errorf("the events are %v", events)
	}
	c.InstallByHand("b", "kata-qemu")
	c.Wait(time.Minute)
	expect(corev1.PodSucceeded, corev1.PodSucceeded, corev1.PodFailed)
}

func TestWritesAreRefusedWhenStaleOrAgainstThePolicy(t *testing.T) {
	c := twoWorkers()
	stale := Find[*corev1.Node](c, "a")
	must(t, c.Patch(stale, []byte(`{"metadata":{"labels":{"new":"true","kubernetes.io/os":null}}}`)))
	if labels := Find[*corev1.Node](c, "a").Labels; labels["new"] != "true" || labels[corev1.LabelOSStable] != "" || labels[corev1.LabelHostname] != "a" {
		t.Errorf("after the patch the labels are %v", labels)
	}
	if err := c.Update(stale); !apierrors.IsConflict(err) {
		t.Errorf("a stale update gave %v", err)
	}
	c.Policy = func(Write) error { return errors.New("denied") }
	if err := c.Create(motd()); !apierrors.IsForbidden(err) || Find[*mcfgv1.MachineConfig](c, motd().Name) != nil {
		t.Errorf("a create against the policy gave %v", err)
	}
}

func TestARestoredClusterGoesOnAsTheOriginalDoes(t *testing.T) {
	c := twoWorkers()
	must(t, c.Create(motd()))
	for len(c.Disruptions) == 0 {
		move, _ := c.NextMove()
		c.Play(move)
	}
	saved, err := json.Marshal(c)
	must(t, err)
	restored := New()
	must(t, json.Unmarshal(saved, restored))
	if got, want := playAll(restored), playAll(c); !slices.Equal(got, want) || !slices.Contains(got, "a is back from its reboot") {
		t.Errorf("the restored cluster played %q, and the original %q", got, want)
	}
}
