package controller

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
)

// lagLimit ends the wait for a write that the cache will never show, as when
// someone deletes an object the moment that it is made.
const lagLimit = 10 * time.Second

// cacheLag remembers our writes until the caches show them. A plan made
// without our own last writes could admit a wave twice.
type cacheLag struct {
	caches caches
	mutex  sync.Mutex
	unseen []write
}

type write struct {
	kind reflect.Type
	// object has no resourceVersion if it was deleted.
	object  metav1.ObjectMeta
	created bool
	at      time.Time
}

func (l *cacheLag) expect(object client.Object, created bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.unseen = append(l.unseen, write{reflect.TypeOf(object).Elem(), observe.Identity(object), created, time.Now()})
}

// awaitsWrites forgets the writes that have arrived, and reports whether any is left.
func (l *cacheLag) awaitsWrites(ctx context.Context) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.unseen = slices.DeleteFunc(l.unseen, func(done write) bool { return time.Since(done.at) > lagLimit || l.shows(ctx, done) })
	return len(l.unseen) > 0
}

func (l *cacheLag) shows(ctx context.Context, done write) bool {
	cached, deleting := l.lookUp(ctx, done.kind, client.ObjectKey{Namespace: done.object.Namespace, Name: done.object.Name})
	switch {
	case cached == nil:
		return !done.created
	case done.object.ResourceVersion == "":
		return deleting || (done.object.UID != "" && cached.GetUID() != done.object.UID)
	}
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), done.object.ResourceVersion)
	return err != nil || order >= 0
}

// lookUp returns nil if the caches have no such object.
func (l *cacheLag) lookUp(ctx context.Context, kind reflect.Type, key client.ObjectKey) (cached metav1.Object, deleting bool) {
	into := reflect.New(kind).Interface().(client.Object)
	switch into.(type) {
	case *corev1.Node:
		cached, _ = l.caches.nodes.get(key)
		return cached, false
	case *corev1.Pod:
		cached, pod := l.caches.pods.get(key)
		return cached, pod != nil && pod.Deleting
	case *mcfgv1.MachineConfig:
		into = observe.MachineConfigMetadata()
	}
	if l.caches.Get(ctx, key, into, client.UnsafeDisableDeepCopy) != nil {
		return nil, false
	}
	return into, into.GetDeletionTimestamp() != nil
}
