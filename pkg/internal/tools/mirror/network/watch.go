package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// watching ends a request when the server has been silent for too long, and marks the errors that are a BrokenError.
type watching struct {
	Patience
	base http.RoundTripper
	// answered holds the servers that have answered before. Failing to reach any other is more likely a wrong address.
	answered sync.Map
}

func (t *watching) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	alarm := func(limit time.Duration) *time.Timer {
		return time.AfterFunc(limit, func() {
			cancel(BrokenError{fmt.Errorf("%s sent nothing for %s", request.URL.Host, limit)})
		})
	}
	unanswered := alarm(t.Answer)
	watched := request.Clone(ctx)
	if hasBody(request) {
		watched.Body = upload{request.Body, unanswered, t.Answer}
	}
	response, err := t.base.RoundTrip(watched)
	unanswered.Stop()
	if err != nil {
		defer cancel(nil)
		if _, known := t.answered.Load(server(request)); known {
			err = BrokenError{err}
		}
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	t.answered.Store(server(request), true)
	response.Body = download{response.Body, ctx, cancel, func() *time.Timer { return alarm(t.Stall) }}
	return response, nil
}

// upload is a request's body. The time spent reading it is not the server's silence.
type upload struct {
	io.ReadCloser
	unanswered *time.Timer
	limit      time.Duration
}

func (u upload) Read(data []byte) (int, error) {
	if u.unanswered.Stop() {
		defer u.unanswered.Reset(u.limit)
	}
	return u.ReadCloser.Read(data)
}

// download is a response's body. Only the time spent reading it is the server's silence.
type download struct {
	io.ReadCloser
	ctx        context.Context
	cancel     context.CancelCauseFunc
	startAlarm func() *time.Timer
}

func (d download) Read(data []byte) (int, error) {
	defer d.startAlarm().Stop()
	n, err := d.ReadCloser.Read(data)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, cmp.Or[error](context.Cause(d.ctx), BrokenError{err})
}

func (d download) Close() error {
	defer d.cancel(nil)
	return d.ReadCloser.Close()
}
