package controller

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// parallelWrites bounds the writes to nodes and pods that are under way at once.
const parallelWrites = 8

// writer makes a plan's writes. None depends on another, so a failed one stops nothing.
type writer struct {
	client client.Client
	lag    *cacheLag
}

func (w *writer) apply(ctx context.Context, plan rollout.Plan) rollout.Attempts {
	var mutex sync.Mutex
	done := rollout.Attempts{}
	note := func(key fleet.ObjectKey, what fmt.Stringer, err error) {
		if err == nil {
			log.FromContext(ctx).Info(what.String())
		} else {
			err = fmt.Errorf("cannot %s: %w", what, err)
		}
		mutex.Lock()
		defer mutex.Unlock()
		done[key] = cmp.Or(done[key], err)
	}
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for _, step := range plan.Steps {
		write := func() error {
			note(step.Key(), step, w.applyStep(ctx, step))
			return nil
		}
		// The few other objects go in the plan's order, which is the quickest.
		if _, isPod := step.Object().(*corev1.Pod); isPod {
			group.Go(write)
		} else {
			_ = write()
		}
	}
	for _, patch := range plan.Patches {
		group.Go(func() error {
			note(patch.Key(), patch, w.patchNode(ctx, patch))
			return nil
		})
	}
	_ = group.Wait()
	return done
}

func (w *writer) applyStep(ctx context.Context, step fleet.Step) error {
	// The client decodes its answer into the object, which may be the cache's.
	object := step.Object().DeepCopyObject().(client.Object)
	var err error
	switch {
	case step.Apply != nil:
		err = w.client.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, step.Apply.Fields), client.FieldOwner(step.Apply.Manager))
	case step.Before == nil:
		err = w.client.Create(ctx, object)
	case step.After == nil:
		options := []client.DeleteOption{client.PropagationPolicy(metav1.DeletePropagationBackground)}
		if uid := object.GetUID(); uid != "" {
			options = append(options, client.Preconditions{UID: &uid})
		}
		err = client.IgnoreNotFound(w.client.Delete(ctx, object, options...))
		object.SetResourceVersion("")
	default:
		object, err = w.update(ctx, step.Before, object)
	}
	// No cache holds the rules of Node Feature Discovery.
	if err == nil && step.Kind() != featurerule.Kind {
		w.lag.expect(object, step.Before == nil)
	}
	return err
}

// update fails if the object has changed since the plan saw it. It returns the API server's answer.
func (w *writer) update(ctx context.Context, before, after client.Object) (client.Object, error) {
	data, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return nil, err
	}
	if cr, isRuntime := after.(*v1beta1.CcRuntime); isRuntime {
		after = &observe.StoredRuntime{ObjectMeta: cr.ObjectMeta}
	}
	return after, w.patch(ctx, after, client.RawPatch(types.MergePatchType, data))
}

func (w *writer) patch(ctx context.Context, object client.Object, patch client.Patch) error {
	err := w.client.Patch(ctx, object, patch)
	if apierrors.IsNotFound(err) {
		return rollout.ErrGone
	}
	return err
}

func (w *writer) patchNode(ctx context.Context, patch fleet.NodePatch) error {
	data, err := patch.Encode()
	if err != nil {
		return err
	}
	// As metadata, so that the answer is not the whole node.
	answer := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: patch.Node.Name}}
	answer.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Node"))
	if err := w.patch(ctx, answer, client.RawPatch(types.MergePatchType, data)); err != nil {
		return err
	}
	w.lag.expect(&corev1.Node{ObjectMeta: answer.ObjectMeta}, false)
	return nil
}
