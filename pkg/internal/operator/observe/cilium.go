package observe

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// ciliumMemo remembers Cilium's setting, which seldom changes and is not worth a watch.
type ciliumMemo struct {
	socketBalancer string
	read           time.Time
}

// readCilium asks for Cilium's ConfigMap by name, in whichever namespace it is.
func (o *Observer) readCilium(ctx context.Context, cluster *fleet.Cluster) error {
	if time.Since(o.cilium.read) >= fleet.SocketBalancerAge {
		var configs corev1.ConfigMapList
		// Someone who may use the CLI need not have a right to it.
		if err := list(ctx, o.Live, &configs, client.MatchingFields{metav1.ObjectNameField: "cilium-config"}); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		o.cilium = ciliumMemo{read: time.Now()}
		for _, config := range configs.Items {
			if balancesAtPodSockets(config.Data) {
				o.cilium.socketBalancer = config.Namespace + "/" + config.Name
			}
		}
	}
	cluster.SocketBalancer = o.cilium.socketBalancer
	return nil
}

// balancesAtPodSockets is true where Cilium does the work of kube-proxy, and does it for pods only at their sockets.
// Before Cilium 1.14, that replacement was called strict.
func balancesAtPodSockets(settings map[string]string) bool {
	replacement := settings["kube-proxy-replacement"]
	return (replacement == "true" || replacement == "strict") && settings["bpf-lb-sock-hostns-only"] != "true"
}
