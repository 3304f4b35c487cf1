package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// resuming continues a broken download from the byte that it had reached. One layer can be over a gigabyte.
type resuming struct {
	Network
	base http.RoundTripper
}

func (t resuming) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if request.Method == http.MethodGet && response.StatusCode == http.StatusOK && response.ContentLength > 0 {
		ctx, cancel := context.WithCancel(request.Context())
		body := &resumable{resuming: t, request: request.Clone(ctx), cancel: cancel, size: response.ContentLength}
		body.begin(response.Body)
		response.Body = body
	}
	return response, nil
}

// resumable is a body that arrives in one part for each connection.
type resumable struct {
	resuming
	request *http.Request
	// cancel closes every part. It may come during a read, from an upload that copies this body.
	cancel context.CancelFunc
	part   io.Reader
	// partStart is the offset of the current part, and offset that of the next byte.
	partStart, offset, size int64
}

func (r *resumable) begin(part io.ReadCloser) {
	r.part, r.partStart = part, r.offset
	context.AfterFunc(r.request.Context(), func() { part.Close() })
}

func (r *resumable) Read(data []byte) (int, error) {
	n, err := r.part.Read(data)
	r.offset += int64(n)
	// A part that brought nothing ends the download, so that it cannot go on for ever.
	if !errors.As(err, new(BrokenError)) || r.offset == r.partStart || r.Retry(r.request.Context(), r.openRest) != nil {
		return n, err
	}
	r.Say("  %v; resuming the download from byte %d", err, r.offset)
	return n, nil
}

func (r *resumable) openRest() error {
	rest := fmt.Sprintf("%d-%d", r.offset, r.size-1)
	request := r.request.Clone(r.request.Context())
	request.Header.Set("Range", "bytes="+rest)
	response, err := r.base.RoundTrip(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusPartialContent || !strings.HasPrefix(response.Header.Get("Content-Range"), "bytes "+rest+"/") {
		defer response.Body.Close()
		return cmp.Or(transport.CheckError(response, http.StatusOK, http.StatusPartialContent), errors.New("the server cannot send a part"))
	}
	r.begin(response.Body)
	return nil
}

func (r *resumable) Close() error {
	r.cancel()
	return nil
}
