package mirror

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// meter counts the bytes that cross the network, and reports in whole lines,
// which read as well in a log as on a terminal.
type meter struct {
	out            io.Writer
	received, sent atomic.Int64
}

const reportEvery = 5 * time.Second

func (m *meter) say(format string, args ...any) { fmt.Fprintf(m.out, format+"\n", args...) }

// track runs work, which moves content, and reports how far counter has come.
func (m *meter) track(title string, content artifact, counter *atomic.Int64, work func() error) error {
	total, err := layerBytes(content)
	if err != nil {
		return err
	}
	m.say("%s (%s)", title, size(total))
	start, done := counter.Load(), make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for tick := time.Tick(reportEvery); ; {
			select {
			case <-done:
				return
			case <-tick:
				if moved := counter.Load() - start; moved > 0 {
					m.say("  %s of %s", size(min(moved, total)), size(total))
				}
			}
		}
	})
	err = work()
	close(done)
	reporter.Wait()
	// Work on a directory moves nothing.
	if moved := counter.Load() - start; err == nil && moved > 0 {
		m.say("  done, %s transferred", size(moved))
	}
	return err
}

func layerBytes(content artifact) (int64, error) {
	var total int64
	err := eachImage(content, func(image v1.Image, _ *v1.Platform) error {
		manifest, err := image.Manifest()
		if err != nil {
			return err
		}
		for _, layer := range manifest.Layers {
			total += layer.Size
		}
		return nil
	})
	return total, err
}

// eachImage visits an image, or the images of an index with their platforms, if stated.
func eachImage(content artifact, visit func(v1.Image, *v1.Platform) error) error {
	index, ok := content.(v1.ImageIndex)
	if !ok {
		return visit(content.(v1.Image), nil)
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return err
	}
	for _, entry := range manifest.Manifests {
		if !entry.MediaType.IsImage() && !entry.MediaType.IsIndex() {
			continue
		}
		content, err := child(index, entry)
		if err != nil {
			return err
		}
		if image, ok := content.(v1.Image); ok {
			err = visit(image, entry.Platform)
		} else {
			err = eachImage(content, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func child(index v1.ImageIndex, entry v1.Descriptor) (artifact, error) {
	if entry.MediaType.IsIndex() {
		return index.ImageIndex(entry.Digest)
	}
	return index.Image(entry.Digest)
}

func size(bytes int64) string {
	value, units := float64(bytes)/1024, []string{"KiB", "MiB", "GiB"}
	for value >= 1024 && len(units) > 1 {
		value, units = value/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %s", value, units[0])
}

type meteredTransport struct {
	base  http.RoundTripper
	meter *meter
}

func (t meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil && request.Body != http.NoBody {
		request = request.Clone(request.Context())
		request.Body = countingBody{request.Body, &t.meter.sent}
	}
	response, err := t.base.RoundTrip(request)
	if err == nil {
		response.Body = countingBody{response.Body, &t.meter.received}
	}
	return response, err
}

type countingBody struct {
	io.ReadCloser
	count *atomic.Int64
}

func (b countingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.count.Add(int64(n))
	return n, err
}
