package fleet

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// What the archived operator, its payloads and kata-deploy leave in a cluster.
const (
	ArchivedFinalizer = "runtimeconfig.confidentialcontainers.org/finalizer"
	KataDeployLabel   = "katacontainers.io/kata-runtime"

	PreInstallLabel       = "confidentialcontainers.org/preinstall"
	PostUninstallLabel    = "confidentialcontainers.org/postuninstall"
	StartUninstallLabel   = "confidentialcontainers.org/startuninstall"
	OldPreInstallLabel    = "cc-preinstall/done"
	OldPostUninstallLabel = "cc-postuninstall/done"
)

// HookLabels are the node labels by which the archived operator's hooks report.
var HookLabels = []string{PreInstallLabel, PostUninstallLabel, StartUninstallLabel, OldPreInstallLabel, OldPostUninstallLabel}

// IsArchivedDaemonSet reports whether a name is one that the archived operator gave its DaemonSets.
func IsArchivedDaemonSet(name string) bool {
	rest, prefixed := strings.CutPrefix(name, "cc-operator-")
	return prefixed && slices.Contains([]string{"pre-install-daemon", "daemon-install", "daemon-uninstall", "post-uninstall-daemon"}, rest)
}

// HasHook reports whether a CcRuntime names a pre-install or post-uninstall hook.
func HasHook(cr *v1beta1.CcRuntime) bool {
	return cr.Spec.Config.PreInstall.Image != "" || cr.Spec.Config.PostUninstall.Image != ""
}

func takesOver(cr *v1beta1.CcRuntime, cluster *Cluster) bool {
	return cr.Annotations[v1beta1.AnnotationAdopt] == "true" || slices.Contains(cr.Finalizers, ArchivedFinalizer) ||
		// The archived operator added its finalizer only once every node was done.
		slices.ContainsFunc(cluster.DaemonSets, func(set appsv1.DaemonSet) bool {
			return IsArchivedDaemonSet(set.Name) && len(set.OwnerReferences) > 0 && set.OwnerReferences[0].UID == cr.UID
		})
}
