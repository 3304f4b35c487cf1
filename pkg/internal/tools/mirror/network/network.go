// Package network carries transfers to and from registries over a link that
// drops connections, stalls, or is throttled.
package network

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Patience says how long to wait for a registry.
type Patience struct {
	// Answer limits the silence while a request is sent, and before its answer begins.
	Answer time.Duration
	// Stall limits the silence within an answer.
	Stall time.Duration
	// FirstPause comes before the second try. Each later pause is twice as long.
	FirstPause time.Duration
	// RetryAfter is the longest pause that a registry may ask for.
	RetryAfter time.Duration
}

// DefaultPatience gives an answer minutes, because a registry may fetch or store a whole layer before it answers.
var DefaultPatience = Patience{Answer: 2 * time.Minute, Stall: 30 * time.Second, FirstPause: 2 * time.Second, RetryAfter: 10 * time.Minute}

const maxTries = 4

// Network holds what the transfers of one run share.
type Network struct {
	Patience
	// Say reports a pause to the user. Several goroutines call it.
	Say func(format string, args ...any)
}

// BrokenError is a connection that failed or stalled on the way, so that another try may work.
type BrokenError struct{ error }

// Unwrap returns the cause.
func (e BrokenError) Unwrap() error { return e.error }

// Transport wraps a transport, so that it ends a stalled request, obeys Retry-After and resumes a broken download.
func (n Network) Transport(base http.RoundTripper) http.RoundTripper {
	rewound := &rewinding{base: &watching{Patience: n.Patience, base: base}}
	return resuming{n, &pacing{Network: n, base: rewound, notBefore: map[string]time.Time{}}}
}

// Retry runs a transfer, and runs it again after a failure that may pass.
func (n Network) Retry(ctx context.Context, transfer func() error) error {
	for try := 1; ; try++ {
		err := transfer()
		if try == maxTries || ctx.Err() != nil || !mayPass(err) {
			return err
		}
		pause := n.FirstPause << (try - 1)
		n.Say("  %v; trying again in %s", err, pause)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.Temporary() || refusal.StatusCode == http.StatusTooManyRequests
	}
	return errors.As(err, new(BrokenError))
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// server names the other end of a request. A client tries HTTPS and then HTTP on one port, so the scheme is part of it.
func server(request *http.Request) string { return request.URL.Scheme + "://" + request.URL.Host }

func hasBody(request *http.Request) bool { return request.Body != nil && request.Body != http.NoBody }
