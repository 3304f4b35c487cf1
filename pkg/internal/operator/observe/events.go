package observe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Two sets of events are read: the warnings and image pulls in the operator's namespace, and the kubelets' failed sandboxes in all others.
const (
	EventReasonField   = "reason"
	EventSandboxFailed = "FailedCreatePodSandBox"
	EventPulling       = "Pulling"
	eventPodRefused    = "FailedCreate"
)

// These match containerd's and CRI-O's words for an unknown handler, and for a shim that is not there.
var (
	missingHandler = regexp.MustCompile(`(?:no runtime for \\?"|failed to find runtime handler )([a-z0-9-]+)`)
	missingShim    = regexp.MustCompile(`containerd-shim-kata\S*.*(?:no such file or directory|file does not exist|not found in \$PATH)`)
)

// addEvents fills in what a cluster's events say. Its DaemonSets must be there already.
func addEvents(cluster *fleet.Cluster, ours, others []corev1.Event) {
	cluster.PodRefusals, cluster.PodWarnings, cluster.Hints = map[string]string{}, map[types.UID]fleet.PodWarnings{}, map[string][]fleet.Hint{}
	slices.SortFunc(ours, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	for i := range ours {
		if ours[i].Type != corev1.EventTypeNormal {
			addWarning(cluster, &ours[i])
		} else if ours[i].Reason == EventPulling {
			warnings := cluster.PodWarnings[ours[i].InvolvedObject.UID]
			warnings.Pulling = ours[i].Message
			cluster.PodWarnings[ours[i].InvolvedObject.UID] = warnings
		}
	}
	for i := range others {
		event := &others[i]
		hint := fleet.Hint{At: event.LastTimestamp.Time}
		if match := missingHandler.FindStringSubmatch(event.Message); match != nil {
			hint.Handler = match[1]
		}
		// A canary's own failure is no hint, or each check would cause the next.
		if event.Namespace != cluster.Namespace && (hint.Handler != "" || missingShim.MatchString(event.Message)) {
			cluster.Hints[event.Source.Host] = append(cluster.Hints[event.Source.Host], hint)
		}
	}
}

func addWarning(cluster *fleet.Cluster, event *corev1.Event) {
	subject := event.InvolvedObject
	if event.Reason == eventPodRefused {
		if slices.ContainsFunc(cluster.DaemonSets, func(set appsv1.DaemonSet) bool { return set.UID == subject.UID }) {
			cluster.PodRefusals[subject.Name] = event.Message
		}
		return
	}
	warnings := cluster.PodWarnings[subject.UID]
	if event.Reason == EventSandboxFailed && nodepod.BlamesRuntime(event.Message) {
		warnings.SandboxFailures, warnings.SandboxError = warnings.SandboxFailures+occurrences(event), event.Message
	} else {
		warnings.Obstacle = event.Reason + ": " + event.Message
	}
	cluster.PodWarnings[subject.UID] = warnings
}
