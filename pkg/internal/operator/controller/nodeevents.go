package controller

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// nodeEvents writes Events on Nodes. Good news and warnings each have an allowance, so that
// a large wave neither floods the API server nor crowds out a failure.
type nodeEvents struct {
	client             client.Client
	goodNews, warnings flowcontrol.PassiveRateLimiter
}

func newNodeEvents(c client.Client) nodeEvents {
	const perSecond, atOnce = 1, 100
	return nodeEvents{
		client:   c,
		goodNews: flowcontrol.NewTokenBucketPassiveRateLimiter(perSecond, atOnce),
		warnings: flowcontrol.NewTokenBucketPassiveRateLimiter(perSecond, atOnce),
	}
}

// write does not try an Event again.
func (e nodeEvents) write(ctx context.Context, cluster *fleet.Cluster, events []status.NodeEvent) {
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for _, event := range events {
		allowance := e.goodNews
		if event.IsWarning {
			allowance = e.warnings
		}
		if allowance.TryAccept() {
			group.Go(func() error { return e.client.Create(ctx, nodeEvent(cluster.Node(event.Node), event)) })
		}
	}
	if err := group.Wait(); err != nil {
		log.FromContext(ctx).Error(err, "cannot write an Event on a Node")
	}
}

func nodeEvent(node *fleet.Node, event status.NodeEvent) *eventsv1.Event {
	kind := corev1.EventTypeNormal
	if event.IsWarning {
		kind = corev1.EventTypeWarning
	}
	return &eventsv1.Event{
		// The Events of an object that has no namespace belong in this one.
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "ccruntime-"},
		Regarding:  corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID},
		EventTime:  metav1.NowMicro(), ReportingController: eventSource, ReportingInstance: eventSource,
		Type: kind, Action: "Reconcile", Reason: event.Reason, Note: status.Clip(event.Message, maxEventNote),
	}
}
