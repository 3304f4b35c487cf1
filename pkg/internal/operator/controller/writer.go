package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
)

const (
	parallelNodePatches = 8
	// cacheLagLimit ends the wait for a write that the cache will never show,
	// as when someone deletes an object the moment it is made.
	cacheLagLimit = 10 * time.Second
)

// writer applies steps, and remembers them until the cache shows them. A plan
// made on a cache that lacks our own writes could admit a wave twice.
type writer struct {
	client client.Client
	mutex  sync.Mutex
	unseen []write
}

type write struct {
	kind reflect.Type
	key  client.ObjectKey
	// version is empty for a deletion.
	version string
	uid     types.UID
	created bool
	at      time.Time
}

// errStale marks a step that failed only because the plan's snapshot was old.
var errStale = errors.New("the object changed meanwhile")

func (w *writer) apply(ctx context.Context, steps []rollout.Step) error {
	for len(steps) > 0 {
		batch := 1
		for isNodePatch(steps[0]) && batch < len(steps) && isNodePatch(steps[batch]) {
			batch++
		}
		// One node's failure does not keep the others from their patches.
		var group errgroup.Group
		group.SetLimit(parallelNodePatches)
		for _, step := range steps[:batch] {
			group.Go(func() error { return w.applyStep(ctx, step) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		steps = steps[batch:]
	}
	return nil
}

func isNodePatch(step rollout.Step) bool {
	_, ok := step.After.(*corev1.Node)
	return ok
}

func (w *writer) applyStep(ctx context.Context, step rollout.Step) error {
	// The client decodes its answer into the object, which may be the cache's.
	object := step.Object().DeepCopyObject().(client.Object)
	var err error
	switch {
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
		err = w.patch(ctx, step.Before, object)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || (step.Before != nil && apierrors.IsNotFound(err)) {
		err = errors.Join(errStale, err)
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", step, err)
	}
	log.FromContext(ctx).Info(step.String())
	w.expect(object, step.Before == nil)
	return nil
}

// patch fails if the object has changed since the plan saw it.
func (w *writer) patch(ctx context.Context, before, after client.Object) error {
	node, isNode := after.(*corev1.Node)
	if !isNode {
		return w.client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	data, err := json.Marshal(nodePatchOf(before.(*corev1.Node), node))
	if err != nil {
		return err
	}
	// As metadata, so that the answer is not the whole node.
	answer := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	answer.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Node"))
	err = w.client.Patch(ctx, answer, client.RawPatch(types.MergePatchType, data))
	node.ResourceVersion = answer.ResourceVersion
	return err
}

// nodePatch names each key that changes. A computed patch would clear a whole
// map on losing its last cached key, and with it the keys that slim dropped.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Taints *[]corev1.Taint `json:"taints,omitempty"`
	} `json:"spec,omitzero"`
}

func nodePatchOf(before, after *corev1.Node) nodePatch {
	var patch nodePatch
	patch.Metadata.ResourceVersion = before.ResourceVersion
	patch.Metadata.Labels = changedKeys(before.Labels, after.Labels)
	patch.Metadata.Annotations = changedKeys(before.Annotations, after.Annotations)
	if len(before.Spec.Taints) != len(after.Spec.Taints) {
		patch.Spec.Taints = &after.Spec.Taints
	}
	return patch
}

// changedKeys has nil for a key that is to go.
func changedKeys(before, after map[string]string) map[string]*string {
	changed := map[string]*string{}
	for key := range before {
		if _, stays := after[key]; !stays {
			changed[key] = nil
		}
	}
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			changed[key] = &value
		}
	}
	return changed
}

func (w *writer) expect(object client.Object, created bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.unseen = append(w.unseen, write{
		reflect.TypeOf(object).Elem(), client.ObjectKeyFromObject(object), object.GetResourceVersion(), object.GetUID(), created, time.Now(),
	})
}

// cacheIsCurrent reports whether the cache shows every write so far.
func (w *writer) cacheIsCurrent(ctx context.Context) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.unseen = slices.DeleteFunc(w.unseen, func(done write) bool { return time.Since(done.at) > cacheLagLimit || w.shows(ctx, done) })
	return len(w.unseen) == 0
}

func (w *writer) shows(ctx context.Context, done write) bool {
	cached := reflect.New(done.kind).Interface().(client.Object)
	if _, isConfig := cached.(*mcfgv1.MachineConfig); isConfig {
		cached = observe.MachineConfigMetadata()
	}
	if err := w.client.Get(ctx, done.key, cached, client.UnsafeDisableDeepCopy); err != nil {
		return !done.created
	}
	if done.version == "" {
		return cached.GetDeletionTimestamp() != nil || (done.uid != "" && cached.GetUID() != done.uid)
	}
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), done.version)
	return err != nil || order >= 0
}
