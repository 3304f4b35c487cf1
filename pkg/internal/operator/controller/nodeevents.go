package controller

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// tellNodes writes Events on Nodes. The manager's recorder would keep a copy of each for
// minutes, and drop those of a large wave. An Event that is lost is not tried again.
func (w *writer) tellNodes(ctx context.Context, cluster *fleet.Cluster, events []status.NodeEvent) {
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for _, event := range events {
		group.Go(func() error { return w.client.Create(ctx, nodeEvent(cluster.Node(event.Node), event)) })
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
