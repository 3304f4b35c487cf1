package memory

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Write is a request that creates an object (no Before), deletes it (no After) or updates it.
type Write struct{ Before, After client.Object }

// Object is the object that the request is about.
func (w Write) Object() client.Object {
	if w.After != nil {
		return w.After
	}
	return w.Before
}

// Verb is "create", "update" or "delete".
func (w Write) Verb() string {
	switch {
	case w.Before == nil:
		return "create"
	case w.After == nil:
		return "delete"
	default:
		return "update"
	}
}

var errChanged = errors.New("the object has been modified")

// Create stores a copy of a new object.
func (c *Cluster) Create(object client.Object) error {
	object = clone(object)
	if c.find(KindOf(object), object.GetName()) != nil {
		return apierrors.NewAlreadyExists(resourceOf(object), object.GetName())
	}
	if pod, ok := object.(*corev1.Pod); ok {
		if err := c.admitPod(pod); err != nil {
			return apierrors.NewForbidden(resourceOf(pod), pod.Name, err)
		}
	}
	return c.commit(Write{After: object})
}

// admitPod gives a pod the node selector and tolerations of its RuntimeClass, which must exist.
func (c *Cluster) admitPod(pod *corev1.Pod) error {
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending}
	if pod.Spec.RuntimeClassName == nil {
		return nil
	}
	class := Find[*nodev1.RuntimeClass](c, *pod.Spec.RuntimeClassName)
	if class == nil {
		return fmt.Errorf("pod rejected: RuntimeClass %q not found", *pod.Spec.RuntimeClassName)
	}
	if class.Scheduling != nil {
		selector := map[string]string{}
		maps.Copy(selector, pod.Spec.NodeSelector)
		maps.Copy(selector, class.Scheduling.NodeSelector)
		pod.Spec.NodeSelector, pod.Spec.Tolerations = selector, append(pod.Spec.Tolerations, class.Scheduling.Tolerations...)
	}
	return nil
}

// Update replaces an object, unless it has changed since the given one was read.
func (c *Cluster) Update(object client.Object) error {
	stored := c.find(KindOf(object), object.GetName())
	switch {
	case stored == nil:
		return apierrors.NewNotFound(resourceOf(object), object.GetName())
	case stored.GetResourceVersion() != object.GetResourceVersion():
		return apierrors.NewConflict(resourceOf(object), object.GetName(), errChanged)
	}
	if class, ok := object.(*nodev1.RuntimeClass); ok && class.Handler != stored.(*nodev1.RuntimeClass).Handler {
		return apierrors.NewBadRequest("handler: field is immutable")
	}
	return c.commit(Write{stored, clone(object)})
}

// Patch applies a JSON merge patch to the stored object that has the given one's kind and name.
func (c *Cluster) Patch(object client.Object, patch []byte) error {
	stored := c.find(KindOf(object), object.GetName())
	if stored == nil {
		return apierrors.NewNotFound(resourceOf(object), object.GetName())
	}
	var document, changes map[string]any
	encoded, err := json.Marshal(stored)
	if err := errors.Join(err, json.Unmarshal(encoded, &document), json.Unmarshal(patch, &changes)); err != nil {
		return err
	}
	patched := reflect.New(reflect.TypeOf(stored).Elem()).Interface().(client.Object)
	encoded, err = json.Marshal(mergePatch(document, changes))
	if err := errors.Join(err, json.Unmarshal(encoded, patched)); err != nil {
		return err
	}
	return c.Update(patched)
}

// mergePatch follows RFC 7386.
func mergePatch(document, changes map[string]any) map[string]any {
	if document == nil {
		document = map[string]any{}
	}
	for key, change := range changes {
		switch change := change.(type) {
		case nil:
			delete(document, key)
		case map[string]any:
			inner, _ := document[key].(map[string]any)
			document[key] = mergePatch(inner, change)
		default:
			document[key] = change
		}
	}
	return document
}

// Delete asks for an object to go. If the given one has a UID, the stored one must have the same.
// An object stays until its finalizers are removed, and a pod until its kubelet has stopped it.
func (c *Cluster) Delete(object client.Object) error {
	stored := c.find(KindOf(object), object.GetName())
	switch {
	case stored == nil:
		return apierrors.NewNotFound(resourceOf(object), object.GetName())
	case object.GetUID() != "" && object.GetUID() != stored.GetUID():
		return apierrors.NewConflict(resourceOf(object), object.GetName(), errChanged)
	}
	return c.commit(Write{Before: stored})
}

func (c *Cluster) commit(write Write) error {
	if c.Policy != nil {
		if err := c.Policy(write); err != nil {
			return apierrors.NewForbidden(resourceOf(write.Object()), write.Object().GetName(), err)
		}
	}
	changed := true
	switch {
	case write.After == nil:
		changed = c.beginDeletion(write.Before)
	case write.After.GetDeletionTimestamp() != nil && !lingers(write.After):
		c.drop(write.After)
	default:
		changed = c.put(write.After)
	}
	if changed {
		c.Writes = append(c.Writes, write)
	}
	return nil
}

// beginDeletion returns false for an object that is already being deleted.
func (c *Cluster) beginDeletion(object client.Object) bool {
	if !lingers(object) {
		c.drop(object)
		return true
	}
	if object.GetDeletionTimestamp() != nil {
		return false
	}
	marked := clone(object)
	marked.SetDeletionTimestamp(new(c.timestamp()))
	return c.put(marked)
}

// lingers reports whether an object stays for a time after it is deleted.
func lingers(object client.Object) bool {
	pod, isPod := object.(*corev1.Pod)
	return len(object.GetFinalizers()) > 0 || isPod && pod.Spec.NodeName != "" && !hasEnded(pod)
}
