package podcheck

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const (
	// handlerAnnotation tells containerd which handler an image is pulled for.
	handlerAnnotation = "io.containerd.cri.runtime-handler"

	containerGPU corev1.ResourceName = "nvidia.com/gpu"
	vmGPU        corev1.ResourceName = "nvidia.com/pgpu"
)

// checkKataRequest finds what no node can give a pod in a VM.
func (r *request) checkKataRequest(problems *findings) {
	if !r.isKata() {
		return
	}
	if r.Spec.HostNetwork {
		problems.add(No, "hostNetwork", "a Kata pod runs in a VM, which cannot use the host's network: remove it, or use another class")
	}
	if _, set := r.Annotations[kata.ConfigPathAnnotation]; set {
		problems.add(No, kata.ConfigPathAnnotation, "would replace the class's Kata configuration, so containerd drops it and Kata 4.0 ignores it: "+
			"make a class with the settings that you need")
	}
}

// shimOf goes by what the nodes report of a handler, and else by its name.
func shimOf(handler string, reports ...result.Report) kata.Shim {
	for _, report := range reports {
		for _, class := range report.Classes {
			if class.Name == handler && class.Shim != "" {
				return kata.Lookup(class.Shim)
			}
		}
	}
	return kata.Lookup(handler)
}

func (c *nodeCheck) checkKata() {
	if !c.isKata() {
		return
	}
	c.checkGuestPull()
	c.checkInitData()
	if shimOf(c.class.Handler, c.report).NeedsGPU() && c.asksFor(containerGPU) {
		c.add(No, string(containerGPU), "names a GPU of the host's containers, and %s passes a whole GPU to its VM: ask for %s", c.class.Name, vmGPU)
	}
}

// checkGuestPull looks for a pod whose images containerd would pull on the host, though its class has nydus.
func (c *nodeCheck) checkGuestPull() {
	class, handler := c.reportedClass(), c.class.Handler
	release, isContainerd := strings.CutPrefix(c.runtime(), "containerd://")
	if !isContainerd || c.Annotations[handlerAnnotation] == handler || !nodespec.IsNydus(class.Snapshotter) {
		return
	}
	const fix = "set it to %s, or containerd %s pull the images on the host, where the guest cannot use them"
	if parsed, err := version.ParseGeneric(release); err == nil && parsed.LessThan(version.MajorMinor(2, 2)) {
		c.add(No, handlerAnnotation, fix, handler, "will")
	} else {
		// A newer containerd goes by the handler that the kubelet names, if the kubelet names one.
		c.add(Unknown, handlerAnnotation, fix, handler, "may")
	}
}

func (r *request) asksFor(name corev1.ResourceName) bool {
	return slices.ContainsFunc(r.containers(), func(container corev1.Container) bool {
		_, limited := container.Resources.Limits[name]
		return limited
	})
}

// hardwareNotes tell of what a pod that fits may still lack.
func (r *request) hardwareNotes(shim kata.Shim) []string {
	switch {
	case !r.isKata():
	case shim.NeedsGPU() && !r.asksFor(vmGPU) && !r.asksFor(containerGPU):
		return []string{"the pod asks for no " + string(vmGPU) + ", so it gets a GPU only if it asks for one by its model's name"}
	case !shim.NeedsKVM() && !r.asksFor(fleet.PeerPodVMs):
		return []string{"unless the peer-pods webhook gives the pod a " + string(fleet.PeerPodVMs) + ", nothing limits the cloud's VMs; " +
			"and this class does not prove that they have a TEE"}
	}
	return nil
}
