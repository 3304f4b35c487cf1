package fleet

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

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

// ArchivedAccountName is the ServiceAccount of the archived operator and of its node pods.
const ArchivedAccountName = "cc-operator-controller-manager"

// ArchivedDaemonSets are the names that the archived operator gave its DaemonSets.
var ArchivedDaemonSets = []string{
	"cc-operator-daemon-install", "cc-operator-daemon-uninstall", "cc-operator-post-uninstall-daemon", "cc-operator-pre-install-daemon",
}

// Archived holds what is left of the archived operator, in any namespace.
type Archived struct {
	Accounts   []corev1.ServiceAccount
	DaemonSets []appsv1.DaemonSet
	Pods       []*Pod
}

// HasHook reports whether a CcRuntime names a pre-install or post-uninstall hook.
func HasHook(cr *v1beta1.CcRuntime) bool {
	return cr.Spec.Config.PreInstall.Image != "" || cr.Spec.Config.PostUninstall.Image != ""
}

// TakesOver reports whether a CcRuntime is to take over what another installer left.
func TakesOver(cr *v1beta1.CcRuntime, cluster *Cluster) bool {
	return cr.Spec.Adopt || cr.Annotations[v1beta1.AnnotationAdopt] == "true" || isFromArchived(cr, cluster)
}

func isFromArchived(cr *v1beta1.CcRuntime, cluster *Cluster) bool {
	return cr.Annotations[v1beta1.AnnotationFromArchived] == "true" || slices.Contains(cr.Finalizers, ArchivedFinalizer) ||
		// The archived operator added its finalizer only once every node was done.
		slices.ContainsFunc(cluster.Archived.DaemonSets, func(set appsv1.DaemonSet) bool {
			return len(set.OwnerReferences) > 0 && set.OwnerReferences[0].UID == cr.UID
		})
}
