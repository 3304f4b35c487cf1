package observe

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// PageSize bounds the memory that a list of large objects takes.
const PageSize = 200

// NewLive returns an observer that reads everything from the API server. runtimes is for StoredRuntimes.
func NewLive(operator fleet.Operator, live, runtimes client.Reader) *Observer {
	return &Observer{
		Operator: operator, Reader: live, Live: live, Runtimes: runtimes,
		Nodes: func(ctx context.Context) (nodes []*fleet.Node, err error) {
			err = eachPage(ctx, live, "nodes", func(page *corev1.NodeList) {
				for i := range page.Items {
					nodes = append(nodes, Node(&page.Items[i]))
				}
			})
			return nodes, err
		},
		Pods: func(ctx context.Context) (pods []*fleet.Pod, err error) {
			err = eachPage(ctx, live, "pods", func(page *corev1.PodList) {
				for i := range page.Items {
					pods = append(pods, Pod(&page.Items[i]))
				}
			}, client.InNamespace(operator.Namespace))
			return pods, err
		},
	}
}

func eachPage[T any, List interface {
	*T
	client.ObjectList
}](ctx context.Context, live client.Reader, what string, take func(List), options ...client.ListOption) error {
	for next := ""; ; {
		page := List(new(T))
		if err := live.List(ctx, page, append(options, client.Limit(PageSize), client.Continue(next))...); err != nil {
			return fmt.Errorf("reading the %s: %w", what, err)
		}
		take(page)
		next = page.GetContinue()
		if next == "" {
			return nil
		}
	}
}
