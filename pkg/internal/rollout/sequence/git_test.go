package sequence

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// These tests make each request with a field of the spec, as someone does whose cluster follows Git.

func TestARetryFromGit(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.edit("kata", "a payload whose shim fails", payload(payloadBroken), classes(qemu, clh))
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonRolledBack, "in Git, set spec.rollout.retry")
	s.edit("kata", "retry", func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Retry = "first" })
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonRolledBack, "a new value of spec.rollout.retry")
	s.expectCounts(memory.Restart, 4)

	s.edit("kata", "tidy the field away", func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Retry = "" })
	s.linger(time.Minute)
	s.expectCounts(memory.Restart, 4)
}

func TestARemovalIsConfirmedFromGit(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.edit("kata", "select no node", forTeam("A"))
	s.expectStatus(stalled, v1beta1.ReasonRemovalUnconfirmed, "spec.rollout.confirmRemoval")
	value := annotateCommand.FindStringSubmatch(s.message("kata"))[3]
	s.edit("kata", "confirm it", func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.ConfirmRemoval = value })
	s.await(func() error {
		return unless(len(s.world.Host("worker-1").Handlers()) == 0, "worker-1 still has the runtime")
	})
}

func TestANodeIsAbandonedFromGit(t *testing.T) {
	t.Parallel()
	s := daemonSet.installed(t)
	s.powerOff("worker-0")
	s.edit("kata", "upgrade", daemonSet.upgrade...)
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonNodeOffline, "spec.rollout.abandonNodes")
	s.edit("kata", "give up on worker-0", func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.AbandonNodes = []string{"worker-0"} })
	s.await(func() error { return unless(isReady(s.runtime("kata")), "kata is not Ready") })
}

func TestAnotherInstallersNodeIsAdoptedFromGit(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "")
	s.world.InstallByHand("worker-0", qemu)
	memory.Edit(s.world, "worker-0", func(node *corev1.Node) { node.Labels[kataDoneLabel] = "true" })
	s.create("kata")
	s.expectStatus(stalled, v1beta1.ReasonConflict, "spec.adopt")
	s.edit("kata", "adopt it", func(cr *v1beta1.CcRuntime) { cr.Spec.Adopt = true })
	s.converge()
}
