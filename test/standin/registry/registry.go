// Package registry runs an in-memory image registry, over plain HTTP, that a
// test can stop and start again.
package registry

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Registry keeps its address and its images across a restart.
type Registry struct {
	// Host is the address, with its port.
	Host string

	t      testing.TB
	store  http.Handler
	server *http.Server

	mu       sync.Mutex
	login    authn.Basic
	requests []string
	front    Front
}

// Front stands between clients and the registry, as a proxy or a network does. It calls next to pass a request on.
type Front func(w http.ResponseWriter, request *http.Request, next http.Handler)

// Start starts a registry on a free loopback port, until the test ends.
func Start(t testing.TB) *Registry { return StartAt(t, "127.0.0.1:0") }

// StartAt is Start on a given address, whose port may be 0.
func StartAt(t testing.TB, address string) *Registry {
	t.Helper()
	r := &Registry{Host: address, t: t, store: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	r.Restart()
	t.Cleanup(r.Stop)
	return r
}

// Stop closes the port and every connection.
func (r *Registry) Stop() {
	if r.server == nil {
		return
	}
	if err := r.server.Close(); err != nil {
		r.t.Errorf("stopping the registry: %v", err)
	}
	r.server = nil
}

// Restart serves again on the same address.
func (r *Registry) Restart() {
	r.t.Helper()
	r.Stop()
	listener, err := net.Listen("tcp", r.Host)
	if err != nil {
		r.t.Fatalf("starting the registry: %v", err)
	}
	r.Host = listener.Addr().String()
	serving := make(chan struct{})
	r.server = &http.Server{
		Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { close(serving); return context.Background() },
	}
	go r.server.Serve(listener) //nolint:errcheck // It returns only when Stop closes it.
	// Until then Stop would not close the listener.
	<-serving
}

// RequireLogin refuses further requests that lack this user and password.
func (r *Registry) RequireLogin(user, password string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.login = authn.Basic{Username: user, Password: password}
}

// SetFront sends further requests through front.
func (r *Registry) SetFront(front Front) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.front = front
}

// Requests lists the requests so far, each like "GET /v2/".
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.Method+" "+request.URL.Path)
	login, front := r.login, r.front
	r.mu.Unlock()

	user, password, _ := request.BasicAuth()
	if login.Username != "" && login != (authn.Basic{Username: user, Password: password}) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		http.Error(w, `{"errors":[{"code":"UNAUTHORIZED","message":"authentication required"}]}`, http.StatusUnauthorized)
		return
	}
	if front != nil {
		front(w, request, r.store)
		return
	}
	r.store.ServeHTTP(w, request)
}

// Artifact is a v1.Image or a v1.ImageIndex.
type Artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// Push stores an image under a name such as "kata/payload:1", and returns its
// full reference by digest.
func (r *Registry) Push(repositoryAndTag string, artifact Artifact) string {
	r.t.Helper()
	tag, err := name.NewTag(r.Host+"/"+repositoryAndTag, name.Insecure)
	if err != nil {
		r.t.Fatal(err)
	}
	r.mu.Lock()
	login := r.login
	r.mu.Unlock()
	if err := remote.Push(tag, artifact, remote.WithAuth(&login)); err != nil {
		r.t.Fatalf("pushing %s: %v", tag, err)
	}
	digest, err := artifact.Digest()
	if err != nil {
		r.t.Fatal(err)
	}
	return tag.Digest(digest.String()).String()
}
