package observe

import (
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// The events that are read: a DaemonSet's that it may not create pods, and a
// kubelet's that it could not start one.
const (
	EventReasonField   = "reason"
	EventPodRefused    = "FailedCreate"
	EventSandboxFailed = "FailedCreatePodSandBox"
)

// missingHandler matches containerd's and CRI-O's words for an unknown handler.
var missingHandler = regexp.MustCompile(`(?:no runtime for \\?"|failed to find runtime handler )([a-z0-9-]+)`)

// AddEvents fills in what a cluster's events say. Its DaemonSets must be there already.
func AddEvents(cluster *fleet.Cluster, events []corev1.Event) {
	cluster.PodRefusals, cluster.SandboxFailures = map[string]string{}, map[string][]fleet.SandboxFailure{}
	slices.SortFunc(events, func(a, b corev1.Event) int { return strings.Compare(a.Name, b.Name) })
	for i := range events {
		switch event := &events[i]; event.Reason {
		case EventPodRefused:
			if slices.ContainsFunc(cluster.DaemonSets, func(set appsv1.DaemonSet) bool { return set.UID == event.InvolvedObject.UID }) {
				cluster.PodRefusals[event.InvolvedObject.Name] = event.Message
			}
		case EventSandboxFailed:
			if match := missingHandler.FindStringSubmatch(event.Message); match != nil {
				node := event.Source.Host
				cluster.SandboxFailures[node] = append(cluster.SandboxFailures[node], fleet.SandboxFailure{Handler: match[1], At: event.LastTimestamp.Time})
			}
		}
	}
}
