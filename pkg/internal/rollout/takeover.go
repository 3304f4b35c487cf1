package rollout

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// What the archived operator leaves in a cluster.
const (
	archivedFinalizer = "runtimeconfig.confidentialcontainers.org/finalizer"
	archivedPrefix    = "cc-operator-"

	preInstallLabel       = "confidentialcontainers.org/preinstall"
	postUninstallLabel    = "confidentialcontainers.org/postuninstall"
	startUninstallLabel   = "confidentialcontainers.org/startuninstall"
	oldPreInstallLabel    = "cc-preinstall/done"
	oldPostUninstallLabel = "cc-postuninstall/done"
)

var (
	archivedNodeLabels = []string{preInstallLabel, postUninstallLabel, startUninstallLabel, oldPreInstallLabel, oldPostUninstallLabel}
	archivedDaemonSets = []string{"pre-install-daemon", "daemon-install", "daemon-uninstall", "post-uninstall-daemon"}
)

func isArchivedDaemonSet(name string) bool {
	rest, prefixed := strings.CutPrefix(name, archivedPrefix)
	return prefixed && slices.Contains(archivedDaemonSets, rest)
}

func (p *planner) wasArchivedOperators() bool {
	return p.cr.Annotations[v1beta1.AnnotationAdopt] == "true" || slices.Contains(p.cr.Finalizers, archivedFinalizer) ||
		// Its finalizer came only once every node was done.
		slices.ContainsFunc(p.cluster.DaemonSets, func(set appsv1.DaemonSet) bool {
			return isArchivedDaemonSet(set.Name) && len(set.OwnerReferences) > 0 && set.OwnerReferences[0].UID == p.cr.UID
		})
}

// archivedOperatorPresent holds the takeover until the old account is gone. The
// old install pods' preStop hook restarts the runtime and the kubelet, but first
// needs the API; without the account it fails before it does harm.
func (p *planner) archivedOperatorPresent() *Notice {
	return notice(v1beta1.ReasonArchivedOperatorPresent,
		"the archived operator installed this CcRuntime. To hand it over, keep the CRD and the namespace, and run `%s -n %s delete deployment,serviceaccount %s --ignore-not-found`",
		p.client(), p.cluster.Namespace, snapshot.ArchivedAccountName)
}

// retireArchivedPods deletes the archived operator's DaemonSets, and waits for their pods.
func (p *planner) retireArchivedPods() *Notice {
	if !p.adopting {
		return nil
	}
	var left []string
	for i := range p.cluster.DaemonSets {
		set := &p.cluster.DaemonSets[i]
		if isArchivedDaemonSet(set.Name) && (len(set.OwnerReferences) == 0 || set.OwnerReferences[0].UID == p.cr.UID) {
			p.discard(set)
			left = append(left, "DaemonSet "+set.Name)
		}
	}
	for i := range p.cluster.Pods {
		pod := &p.cluster.Pods[i]
		name := pod.Labels["name"]
		if isArchivedDaemonSet(name) && p.daemonSet(name) == nil && p.isOnline(pod.Spec.NodeName) {
			left = append(left, "pod "+pod.Name)
		}
	}
	if len(left) == 0 {
		return nil
	}
	slices.Sort(left)
	return notice(v1beta1.ReasonTakingOver, "waiting for the archived operator's %s to go", phrase.Some(left))
}

func (p *planner) isOnline(name string) bool {
	i, found := slices.BinarySearchFunc(p.nodes, name, func(n *node, name string) int { return strings.Compare(n.Name, name) })
	return found && p.nodes[i].online && !p.nodes[i].abandoned
}
