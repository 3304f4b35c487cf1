package memory

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func TestAPodKeepsTheHandlerOfItsSandbox(t *testing.T) {
	c := twoWorkers()
	c.InstallByHand("a", "kata-qemu")
	alias := metav1.ObjectMeta{Name: "kata"}
	must(t, c.Create(&nodev1.RuntimeClass{ObjectMeta: alias, Handler: "kata-qemu"}))
	must(t, c.Create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: corev1.PodSpec{
		NodeName: "a", RuntimeClassName: &alias.Name, Containers: []corev1.Container{{Name: "c", Image: "app:1"}},
	}}))
	playAll(c)
	must(t, c.Delete(&nodev1.RuntimeClass{ObjectMeta: alias}))
	must(t, c.Create(&nodev1.RuntimeClass{ObjectMeta: alias, Handler: "kata-clh"}))

	c.Host("a").Model.WipeRuntimeConfig()
	c.loadDropIn("a")
	if len(c.Violations) != 1 || c.Violations[0].Rule != kubelet.HandlerPulledOut {
		t.Errorf("the violations are %v", c.Violations)
	}
}

func TestTheBootUnitPullsWhatTheListOfImagesNames(t *testing.T) {
	const tag = "registry.example/kata:1"
	first, err := kubelet.NewRegistry().Resolve(tag)
	must(t, err)
	for listed, isBroken := range map[string]bool{tag: true, first: false} {
		c := twoWorkers()
		c.Registry.Push(tag)
		second, err := c.Registry.Resolve(tag)
		must(t, err)
		model := c.Host("a").Model
		model.BreakShim(second, "")
		must(t, c.Create(mco.NewConfig("50-kata", mco.Worker, map[string]string{
			nodehost.NodeSpecPath: `{"payloadImage":"` + tag + `","classes":[{"name":"kata-qemu"}]}`,
			nodehost.ImagesPath:   "installer registry.example/installer:1\npayload " + listed + "\n",
		})))
		playAll(c)
		if (model.Image() == first) == isBroken || (model.ShimError("kata-qemu") != "") != isBroken {
			t.Errorf("with %s listed, the host has %s and the error %q", listed, model.Image(), model.ShimError("kata-qemu"))
		}
	}
}
