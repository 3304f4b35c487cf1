package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror/network"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

const layerSize = 64 << 10

// quick waits long enough for a busy test machine, and pauses hardly at all.
var quick = network.Patience{Answer: time.Second, Stall: time.Second, FirstPause: time.Millisecond, RetryAfter: time.Minute}

func newHastySite(t *testing.T, content registry.Artifact, classes ...string) *site {
	t.Helper()
	s := newSite(t, content, classes...)
	s.Mirror = must(New(Options{Progress: &s.output, patience: quick}))
	return s
}

// limited ends a test that would hang.
func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// copyBy takes the images to the target, directly or through a directory, and checks the payload's copy.
func (s *site) copyBy(t *testing.T, way string) {
	t.Helper()
	ctx, target := limited(t), must(ParseTarget(s.target.Host+"/site"))
	set, err := s.Find(ctx, s.cr, "")
	check(t, err)
	dir := t.TempDir()
	if way == "directory" {
		check(t, s.Save(ctx, dir, set))
		set = must(s.Load(dir))[0]
	}
	check(t, s.Push(ctx, target, set))
	s.target.SetFront(nil)
	check(t, validate.Image(must(fetch(s.push(t, set).Spec.Config.PayloadImage).Image())))
}

func drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func stall(_ http.ResponseWriter, request *http.Request, _ http.Handler) {
	// The server notices that the client has gone only after it has read the body.
	_, _ = io.Copy(io.Discard, request.Body)
	<-request.Context().Done()
}

// after sends the first bytes of an answer, and then fails. It sends a shorter answer whole.
func after(bytes int, fail registry.Front) registry.Front {
	return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, request)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(bytes))
		if whole.Body.Len() > 0 {
			w.(http.Flusher).Flush()
			fail(w, request, next)
		}
	}
}

// once fails the first request that has the method and the part of a path.
func once(method, part string, fail registry.Front) registry.Front {
	var failed atomic.Bool
	return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if request.Method == method && strings.Contains(request.URL.Path, part) && failed.CompareAndSwap(false, true) {
			fail(w, request, next)
			return
		}
		next.ServeHTTP(w, request)
	}
}

func withoutRanges(front registry.Front) registry.Front {
	return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		request.Header.Del("Range")
		front(w, request, next)
	}
}

func TestACopyOutlastsABadNetwork(t *testing.T) {
	t.Parallel()
	image := must(random.Image(layerSize, 2))
	layer := must(must(image.Layers())[0].Digest()).Hex
	for _, way := range []string{"direct", "directory"} {
		for title, test := range map[string]struct{ source, target registry.Front }{
			"every connection drops after 4 KiB":   {source: after(4<<10, drop)},
			"a download stalls":                    {source: once("GET", layer, after(100, stall))},
			"a download gets no answer":            {source: once("GET", layer, stall)},
			"a download drops and cannot resume":   {source: withoutRanges(once("GET", layer, after(100, drop)))},
			"a download stalls and cannot resume":  {source: withoutRanges(once("GET", layer, after(100, stall)))},
			"a manifest drops":                     {source: once("GET", "/manifests/", after(10, drop))},
			"an upload drops":                      {target: once("PATCH", "/uploads/", drop)},
			"an upload gets no answer":             {target: once("PATCH", "/uploads/", stall)},
			"a token expires during a layer":       {target: tokensExpiringAt("PATCH")},
			"a token expires during the manifests": {target: tokensExpiringAt("PUT")},
		} {
			t.Run(way+"/"+title, func(t *testing.T) {
				t.Parallel()
				s := newHastySite(t, image)
				s.source.SetFront(test.source)
				s.target.SetFront(test.target)
				s.copyBy(t, way)
			})
		}
	}
}

// tokensExpiringAt asks for bearer tokens. It refuses each request with the method once, after reading its body,
// so that a copy ends only if that very request is repeated whole.
func tokensExpiringAt(method string) registry.Front {
	var refused sync.Map
	return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if request.URL.Path == "/token" {
			fmt.Fprint(w, `{"token": "fresh"}`)
			return
		}
		expired := false
		if request.Method == method {
			_, repeated := refused.LoadOrStore(request.URL.String(), true)
			expired = !repeated
		}
		if expired || request.Header.Get("Authorization") != "Bearer fresh" {
			_, _ = io.Copy(io.Discard, request.Body)
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token"`, request.Host))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, request)
	}
}

func TestSlimmingOutlastsADroppedConnection(t *testing.T) {
	t.Parallel()
	index := twoArchitectures(payload.Tree)
	image := must(index.Image(must(index.IndexManifest()).Manifests[0].Digest))
	s := newHastySite(t, index, "kata-qemu")
	undisturbed, disturbed := s.set(t), s.set(t)
	check(t, s.Slim(t.Context(), undisturbed, nil, t.TempDir()))
	s.source.SetFront(withoutRanges(once("GET", must(must(image.Layers())[0].Digest()).Hex, after(100, drop))))
	check(t, s.Slim(limited(t), disturbed, nil, t.TempDir()))
	if got, want := disturbed.Images[1].Digest, undisturbed.Images[1].Digest; got != want || !strings.Contains(s.output.String(), "trying again") {
		t.Errorf("got %s, want %s, after a second try:\n%s", got, want, &s.output)
	}
}

func TestADownloadThatAlwaysStallsEnds(t *testing.T) {
	t.Parallel()
	s, ctx := newHastySite(t, smallImage("payload")), limited(t)
	set := must(s.Find(ctx, s.cr, ""))
	s.source.SetFront(after(0, stall))
	wantError(t, s.Save(ctx, t.TempDir(), set), s.source.Host+" sent nothing for 1s", "keeps its finished layers")
}

func TestAnAddressThatNeverAnsweredIsNotTriedAgain(t *testing.T) {
	s := newHastySite(t, smallImage("payload"))
	s.source.Stop()
	_, err := s.Find(t.Context(), s.cr, "")
	wantError(t, err, "check that the registry is up")
	if s.output.Len() > 0 {
		t.Errorf("got %q", &s.output)
	}
}

func busyFor(retryAfter func() string) registry.Front {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", retryAfter())
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	t.Parallel()
	// Left alone, the library would try again after one second.
	const pause = 2 * time.Second
	for form, retryAfter := range map[string]func() string{
		"seconds": func() string { return strconv.Itoa(int(pause.Seconds())) },
		"date":    func() string { return time.Now().Add(pause + time.Second).UTC().Format(http.TimeFormat) },
	} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			s, start := newHastySite(t, smallImage("payload")), time.Now()
			s.source.SetFront(once("GET", "/manifests/", busyFor(retryAfter)))
			s.set(t)
			if took := time.Since(start); took < pause || !strings.Contains(s.output.String(), "asks for a pause") {
				t.Errorf("took %s, and said %q", took, &s.output)
			}
		})
	}
}

func TestAPauseOfHoursIsLeftToTheUser(t *testing.T) {
	t.Parallel()
	s := newHastySite(t, smallImage("payload"))
	s.source.SetFront(once("GET", "/manifests/", busyFor(func() string { return "21600" })))
	_, err := s.Find(limited(t), s.cr, "")
	wantError(t, err, "asks for a pause of 5h59m", "run the command again after that")
}

func TestAnInterruptEndsAPause(t *testing.T) {
	t.Parallel()
	s := newHastySite(t, smallImage("payload"))
	s.source.SetFront(once("GET", "/manifests/", busyFor(func() string { return "50" })))
	ctx, interrupt := context.WithCancel(t.Context())
	defer time.AfterFunc(1500*time.Millisecond, interrupt).Stop()
	start := time.Now()
	if _, err := s.Find(ctx, s.cr, ""); !errors.Is(err, context.Canceled) || time.Since(start) > 30*time.Second {
		t.Errorf("got %v after %s", err, time.Since(start))
	}
}
