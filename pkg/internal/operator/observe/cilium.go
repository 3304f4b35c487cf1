package observe

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// readCilium polls Cilium's setting, which seldom changes and is not worth a watch.
func (o *Observer) readCilium(ctx context.Context, cluster *fleet.Cluster) error {
	err := o.socketBalancer.refresh(fleet.SocketBalancerAge, func() (string, error) { return findSocketBalancer(ctx, o.Live) })
	cluster.SocketBalancer = o.socketBalancer.value
	return err
}

// findSocketBalancer asks for Cilium's ConfigMap by name, in whichever namespace it is.
func findSocketBalancer(ctx context.Context, live client.Reader) (string, error) {
	var configs corev1.ConfigMapList
	if err := list(ctx, live, &configs, client.MatchingFields{metav1.ObjectNameField: "cilium-config"}); err != nil && !isOutOfReach(err) {
		return "", err
	}
	for _, config := range configs.Items {
		if balancesAtPodSockets(config.Data) {
			return config.Namespace + "/" + config.Name, nil
		}
	}
	return "", nil
}

// balancesAtPodSockets is true where Cilium does the work of kube-proxy, and does it for pods only at their sockets.
// Before Cilium 1.14, that replacement was called strict.
func balancesAtPodSockets(settings map[string]string) bool {
	replacement := settings["kube-proxy-replacement"]
	return (replacement == "true" || replacement == "strict") && settings["bpf-lb-sock-hostns-only"] != "true"
}
