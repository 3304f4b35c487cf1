package podcheck

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const (
	containerGPU corev1.ResourceName = "nvidia.com/gpu"
	vmGPU        corev1.ResourceName = "nvidia.com/pgpu"
)

// checkKata adds what depends on the node's container runtime, and on its release.
func (c *nodeCheck) checkKata(ruled ruling) {
	if !c.isKata() {
		return
	}
	onThisRuntime := ruled.onContainerd
	if strings.HasPrefix(c.runtime(), "cri-o://") {
		onThisRuntime = ruled.onCRIO
	}
	c.findings = append(c.findings, onThisRuntime...)
	c.ruled = slices.Concat(ruled.everywhere, onThisRuntime)
	c.checkGuestPull()
	c.checkInitData()
}

// isRuled reports whether the table of rules has found something about a subject already.
func (c *nodeCheck) isRuled(subject string) bool {
	return slices.ContainsFunc(c.ruled, func(finding Finding) bool { return finding.Subject == subject })
}

// checkGuestPull looks for a pod whose images containerd would pull on the host, though its class has nydus.
func (c *nodeCheck) checkGuestPull() {
	class, handler := c.reportedClass(), c.class.Handler
	release, isContainerd := strings.CutPrefix(c.runtime(), "containerd://")
	if !isContainerd || c.Annotations[podrules.HandlerAnnotation] == handler || !nodespec.IsNydus(class.Snapshotter) {
		return
	}
	const fix = "set it to %s, or containerd %s pull the images on the host, where the guest cannot use them"
	if parsed, err := version.ParseGeneric(release); err == nil && parsed.LessThan(version.MajorMinor(2, 2)) {
		c.add(No, podrules.HandlerAnnotation, fix, handler, "will")
	} else if !c.isRuled(podrules.HandlerAnnotation) {
		// A newer containerd goes by the handler that the kubelet names, if the kubelet names one.
		c.add(Unknown, podrules.HandlerAnnotation, fix, handler, "may")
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
