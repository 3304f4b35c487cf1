package rollout

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
)

// podIndex finds a CcRuntime's node pods.
type podIndex struct {
	byNode map[string][]*corev1.Pod
	reader *nodepod.Reader
}

func indexPods(pods []corev1.Pod, owner string) podIndex {
	index := podIndex{byNode: map[string][]*corev1.Pod{}, reader: &nodepod.Reader{}}
	for i := range pods {
		if pod := &pods[i]; pod.Labels[v1beta1.LabelOwner] == owner {
			node := nodepod.NodeOf(pod)
			index.byNode[node] = append(index.byNode[node], pod)
		}
	}
	return index
}

// live returns a DaemonSet's newest pod on a node, unless it is being deleted.
func (x podIndex) live(node, daemonSet string) *corev1.Pod {
	var newest *corev1.Pod
	for _, pod := range x.byNode[node] {
		if pod.Labels["name"] == daemonSet && pod.DeletionTimestamp == nil &&
			(newest == nil || newest.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			newest = pod
		}
	}
	return newest
}

func (x podIndex) read(pod *corev1.Pod, n *node) nodepod.Outcome {
	return x.reader.Read(pod, n.Status.NodeInfo.BootID)
}

// podTrouble says why a DaemonSet's pod gives no result: its own failure, or
// its not being admitted at all, as when an SCC is missing.
func (p *planner) podTrouble(daemonSet string, pod *corev1.Pod, outcome nodepod.Outcome) *Notice {
	if outcome.Reason != "" {
		return &Notice{outcome.Reason, outcome.Message}
	}
	if refusal := p.cluster.PodRefusals[daemonSet]; pod == nil && refusal != "" {
		return notice(v1beta1.ReasonPodFailed,
			"the node pod was not admitted: %s; check that namespace %s has the labels and RBAC that ship with the operator", refusal, p.cluster.Namespace)
	}
	return nil
}

func (p *planner) podSettings() nodepod.Settings {
	return nodepod.Settings{
		Namespace: p.cluster.Namespace, Owner: p.owner,
		PullSecret: p.resolved.PullSecret, PullPolicy: p.resolved.PullPolicy, Tolerations: p.cr.Spec.CcTolerations,
	}
}
