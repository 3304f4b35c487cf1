package kubelet

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
)

// Registry serves every image but those that it is told to withhold.
type Registry struct {
	mu       sync.Mutex
	withheld map[string]bool
	pushes   map[string]int
}

// NewRegistry returns a registry that serves every image.
func NewRegistry() *Registry {
	return &Registry{withheld: map[string]bool{}, pushes: map[string]int{}}
}

// Withhold fails the pulls of an image until it is pushed, or served again.
func (r *Registry) Withhold(image string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.withheld[image] = true
}

// ServeAgain undoes Withhold. A tag keeps its digest.
func (r *Registry) ServeAgain(image string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.withheld, image)
}

// Push serves an image. A tag gets a new digest.
func (r *Registry) Push(image string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.withheld, image)
	r.pushes[image]++
}

// Resolve returns an image's reference by digest, as a container's imageID has it.
func (r *Registry) Resolve(image string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.withheld[image] {
		return "", fmt.Errorf("reading manifest of %s: manifest unknown", image)
	}
	repository, digest, pinned := strings.Cut(image, "@")
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		repository = repository[:colon]
	}
	if !pinned {
		digest = fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, image, r.pushes[image])))
	}
	return repository + "@" + digest, nil
}
