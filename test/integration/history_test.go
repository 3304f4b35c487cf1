package integration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

const labelLost sim.Rule = "an installed node lost its class label"

// history sees every version of every CcRuntime.
type history struct {
	mu      sync.Mutex
	entries []string
	// stalls holds the reason and message of each Stalled condition.
	stalls []string
}

func watchHistory(world *sim.World) (*history, error) {
	h := &history{}
	return h, sim.Watch(world, &v1beta1.CcRuntime{}, func(_, cr *v1beta1.CcRuntime) {
		if cr == nil || len(cr.Status.Conditions) == 0 {
			return
		}
		if err := sim.CheckStatus(cr); err != nil {
			world.Violate(sim.BadStatus, "%v, in %s", err, summary(cr))
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.entries = append(h.entries, time.Now().Format("15:04:05.000 ")+summary(cr))
		if stalled := meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionStalled); stalled != nil {
			h.stalls = append(h.stalls, stalled.Reason+": "+stalled.Message)
		}
	})
}

func summary(cr *v1beta1.CcRuntime) string {
	text := fmt.Sprintf("%s generation %d/%d, %d/%d nodes", cr.Name, cr.Status.ObservedGeneration, cr.Generation,
		cr.Status.InstallationStatus.Completed.CompletedNodesCount, cr.Status.TotalNodesCount)
	for _, condition := range cr.Status.Conditions {
		if condition.Type == v1beta1.ConditionReady {
			text += fmt.Sprintf(" [%s: %s]", condition.Reason, condition.Message)
		} else {
			text += " " + condition.Type
		}
	}
	return text
}

// expectNeverStalled is for runs in which no person had to act.
func (s *scene) expectNeverStalled() {
	s.Helper()
	s.history.mu.Lock()
	defer s.history.mu.Unlock()
	s.expectSet("stalls", slices.Compact(slices.Clone(s.history.stalls)))
}

// forbidLabelLoss fails the test if a node loses a class's label.
// The one exception is a node that the MCO is updating: it is unlabelled until it has been verified again.
func (s *scene) forbidLabelLoss(class string) {
	s.Helper()
	hasLabel := func(node *corev1.Node) bool { return node.Labels[v1beta1.LabelPrefixClass+class] == "true" }
	configWhenLabelled := map[string]string{}
	s.must(sim.Watch(s.World, &corev1.Node{}, func(before, after *corev1.Node) {
		if before == nil || after == nil || hasLabel(before) == hasLabel(after) {
			return
		}
		if config := after.Annotations[mco.DesiredConfig]; hasLabel(after) {
			configWhenLabelled[after.Name] = config
		} else if config == configWhenLabelled[after.Name] {
			s.World.Violate(labelLost, "%s on %s", class, after.Name)
		}
	}))
}

func tail(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// describe is the evidence that a failed test leaves.
func (s *scene) describe(ctx context.Context, requests []controlplane.Request) string {
	var out, writes strings.Builder
	s.history.mu.Lock()
	fmt.Fprintf(&out, "\nSTATUS\n%s\n", tail(strings.Join(s.history.entries, "\n"), 15))
	s.history.mu.Unlock()
	for _, write := range controlplane.Writes(requests) {
		if write.ObjectRef.Resource != "events" && write.ObjectRef.Subresource != "status" {
			fmt.Fprintf(&writes, "%s %s %s/%s %d\n", write.Time.Format("15:04:05.000"), write.Verb, write.ObjectRef.Resource, write.ObjectRef.Name, write.Response.Code)
		}
	}
	fmt.Fprintf(&out, "WRITES\n%s\nNODES\n", tail(writes.String(), 30))

	var nodes corev1.NodeList
	var pods corev1.PodList
	var pools mcfgv1.MachineConfigPoolList
	err := errors.Join(s.Client.List(ctx, &nodes), s.Client.List(ctx, &pods))
	if s.MCO != nil {
		err = errors.Join(err, s.Client.List(ctx, &pools))
	}
	for _, node := range nodes.Items {
		maps.DeleteFunc(node.Labels, func(key, _ string) bool {
			return strings.HasPrefix(key, v1beta1.LabelPrefixFeature) || strings.HasPrefix(key, "kubernetes.io/")
		})
		machine := s.machine(node.Name)
		fmt.Fprintf(&out, "%s %s %s revision=%s %v %v\n", node.Name, node.Annotations[mco.State], node.Annotations[mco.CurrentConfig],
			machine.Host.Revision(), slices.Compact(machine.Journal()), node.Labels)
	}
	for _, pod := range pods.Items {
		fmt.Fprintf(&out, "pod %s on %s: %s\n", pod.Name, pod.Spec.NodeName, pod.Status.Phase)
	}
	for _, pool := range pools.Items {
		fmt.Fprintf(&out, "pool %s: %s, paused=%t\n", pool.Name, pool.Spec.Configuration.Name, pool.Spec.Paused)
	}
	if s.manager != nil {
		fmt.Fprintf(&out, "MANAGER\n%s\n", tail(s.manager.Log(), 8))
	}
	if err != nil {
		out.WriteString(err.Error())
	}
	return out.String()
}
