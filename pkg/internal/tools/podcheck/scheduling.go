package podcheck

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const classField = "runtimeClassName"

// checkScheduling reports whether the pod can land on the node. Free resources are not weighed.
func (c *nodeCheck) checkScheduling() bool {
	if c.Spec.NodeName != "" && c.Spec.NodeName != c.node.Name {
		c.add(No, "nodeName", "the pod names another node")
		return false
	}
	if matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: c.Spec}).Match(c.node); err != nil {
		c.add(No, "affinity", "is not valid: %v", err)
	} else if !matches {
		c.add(No, "nodeSelector", "the node does not match the pod's nodeSelector or node affinity")
	}
	c.checkClassLabels()
	c.checkTaints()
	for _, condition := range c.node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			c.add(No, "node", "the node is not Ready")
		}
	}
	return len(c.findings) == 0
}

func (c *nodeCheck) checkClassLabels() {
	if c.class.Scheduling == nil {
		return
	}
	wanted := c.class.Scheduling.NodeSelector
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if value, has := c.node.Labels[key]; has && value == wanted[key] {
			continue
		}
		if !strings.HasPrefix(key, v1beta1.LabelPrefixClass) {
			c.add(No, classField, "%s needs the node label %s=%s", c.class.Name, key, wanted[key])
		} else if vms := c.node.Status.Capacity[fleet.PeerPodVMs]; c.reportedClass().Ready && c.reportedClass().IsRemote() && vms.IsZero() {
			c.add(No, classField, "%s needs the peer-pods adaptor, which does not run on the node", c.class.Name)
		} else if !c.explainUnavailable() {
			c.add(No, classField, "the node is not verified for %s: see `ccruntime status`", c.class.Name)
		}
	}
}

func (c *nodeCheck) checkTaints() {
	tolerations := slices.Clone(c.Spec.Tolerations)
	if c.class.Scheduling != nil {
		tolerations = append(tolerations, c.class.Scheduling.Tolerations...)
	}
	taints := slices.Clone(c.node.Spec.Taints)
	if c.node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	for _, taint := range taints {
		switch {
		case taint.Effect == corev1.TaintEffectPreferNoSchedule:
		// The Ready condition says the same, and sooner.
		case taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable:
		// A pod that names its node skips the scheduler.
		case taint.Effect == corev1.TaintEffectNoSchedule && c.Spec.NodeName != "":
		// A DaemonSet's pods are given tolerations for Kubernetes' own taints.
		case c.Kind == "DaemonSet" && strings.HasPrefix(taint.Key, "node.kubernetes.io/"):
		case !scheduling.TolerationsTolerateTaint(logr.Discard(), tolerations, &taint, true):
			c.add(No, "tolerations", "the pod does not tolerate the taint %s", taint.ToString())
		}
	}
}

// checkHandler reports whether the node's runtime may have the class's handler.
func (c *nodeCheck) checkHandler() bool {
	handler := c.class.Handler
	switch {
	case handler == "":
	case c.explainUnavailable():
		return false
	case c.kubeletHandler() != nil:
	case len(c.node.Status.RuntimeHandlers) > 0:
		c.add(No, classField, "the node's runtime has no handler %s", handler)
		return false
	case !c.reportedClass().Ready || c.report.Action == result.Preflight:
		c.add(Unknown, classField, "the node does not say whether its runtime has the handler %s", handler)
	}
	return true
}

// explainUnavailable passes on the installer's reason why the handler cannot be used, if it gave one.
func (c *nodeCheck) explainUnavailable() bool {
	class := c.reportedClass()
	if class.Name == "" || class.Ready {
		return false
	}
	c.add(No, classField, "%s is unavailable: %s", class.Name, strings.TrimSuffix(string(class.Reason)+": "+class.Message, ": "))
	return true
}

func (c *nodeCheck) kubeletHandler() *corev1.NodeRuntimeHandler {
	for i, handler := range c.node.Status.RuntimeHandlers {
		if handler.Name == c.class.Handler {
			return &c.node.Status.RuntimeHandlers[i]
		}
	}
	return nil
}

// reportedClass is the zero value unless the handler is one that we installed.
func (c *nodeCheck) reportedClass() result.Class { return c.report.Class(c.class.Handler) }

func (r *request) isKata() bool { return isKataHandler(r.class.Handler) }

func isKataHandler(name string) bool { return name == "kata" || strings.HasPrefix(name, "kata-") }

func (r *request) classSelects(node *corev1.Node) bool {
	return r.class.Scheduling == nil || labels.ValidatedSetSelector(r.class.Scheduling.NodeSelector).Matches(labels.Set(node.Labels))
}
