package release

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/test/controlplane"
)

// checkKataMonitor needs an installed node. It makes dry runs only, because the stand-in nodes cannot run the image.
func (c openShift) checkKataMonitor(t *testing.T) {
	built := c.kubectl(t, "", "kustomize", filepath.Join(root, "deploy/kata-monitor"))
	daemonSet, podMonitor, _ := strings.Cut(built, "\n---\n")
	var accepted appsv1.DaemonSet
	check(t, yaml.Unmarshal([]byte(c.kubectl(t, daemonSet, "apply", "--dry-run=server", "--validate=strict", "-o", "yaml", "-f", "-")), &accepted))
	pod := &corev1.Pod{ObjectMeta: accepted.Spec.Template.ObjectMeta, Spec: accepted.Spec.Template.Spec}
	pod.Name, pod.Namespace = accepted.Name, accepted.Namespace
	check(t, c.Client.Create(t.Context(), pod, client.DryRunAll))

	if !c.mayUsePrivileged(t, controlplane.Namespace, pod.Spec.ServiceAccountName) {
		t.Error("OpenShift would refuse the pod's host paths")
	}
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Projected != nil }) {
		t.Error("the pod gets a service account token")
	}
	var nodes corev1.NodeList
	check(t, c.Client.List(t.Context(), &nodes, client.MatchingLabels(pod.Spec.NodeSelector)))
	if len(nodes.Items) != 1 {
		t.Errorf("%v selects %d nodes, want the installed one", pod.Spec.NodeSelector, len(nodes.Items))
	}
	if count := strings.Count(built, "containerd.sock"); count != 1 {
		t.Errorf("the CRI socket's path is written %d times, so one edit does not change it", count)
	}

	// The Prometheus Operator's CRDs are absent, so the PodMonitor is only compared with the pod.
	var monitor struct {
		Spec struct {
			Selector            metav1.LabelSelector
			PodMetricsEndpoints []struct{ Port string }
		}
	}
	check(t, yaml.Unmarshal([]byte(podMonitor), &monitor))
	selected, endpoints := monitor.Spec.Selector.MatchLabels, monitor.Spec.PodMetricsEndpoints
	if !labels.Equals(selected, pod.Labels) || len(endpoints) != 1 || endpoints[0].Port != pod.Spec.Containers[0].Ports[0].Name {
		t.Errorf("the PodMonitor does not find the pod's port:\n%s", podMonitor)
	}
}
