package controller

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/observe"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// sharer has like nodes and pods hold one copy of what they have in common. A fleet's installers report
// only a few different results, and its nodes have mostly the same labels. The planner changes neither.
type sharer struct{ results, texts *lru.Cache }

func newSharer() sharer {
	const mostResults, mostTexts = 64, 1024
	return sharer{results: lru.New(mostResults), texts: lru.New(mostTexts)}
}

func (s sharer) node(whole *corev1.Node) *fleet.Node {
	n := observe.Node(whole)
	n.Labels = make(map[string]string, len(whole.Labels))
	for key, value := range whole.Labels {
		n.Labels[s.text(key)] = s.text(value)
	}
	if report := n.Stored.Report; report != nil {
		s.shareLists(&report.Result, n.Stored.Fingerprint)
	}
	return n
}

func (s sharer) pod(whole *corev1.Pod) *fleet.Pod {
	p := observe.Pod(whole)
	p.Owner, p.DaemonSet, p.Task = s.text(p.Owner), s.text(p.DaemonSet), s.text(p.Task)
	if p.Outcome.Result != nil {
		s.shareLists(p.Outcome.Result, p.Outcome.Fingerprint)
	}
	return p
}

func (s sharer) shareLists(r *result.Result, fingerprint string) {
	first := firstOf(s.results, fingerprint, *r)
	r.Classes, r.Features, r.Warnings, r.Revision = first.Classes, first.Features, first.Warnings, first.Revision
}

func (s sharer) text(text string) string { return firstOf(s.texts, text, text) }

// firstOf returns the value that a cache has for a key. If it has none, it is given this one.
func firstOf[T any](cache *lru.Cache, key string, value T) T {
	if first, ok := cache.Get(key); ok {
		return first.(T)
	}
	cache.Add(key, value)
	return value
}
