package mirror

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// progress prints a line before and after each transfer. On a terminal it also draws a bar in between.
type progress struct {
	download, upload direction

	mu  sync.Mutex
	out io.Writer
}

// direction holds the bar that counts the bytes going one way. The bar is nil between transfers.
type direction struct{ bar atomic.Pointer[mpb.Bar] }

func (p *progress) say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.out, phrase.Escaped(fmt.Sprintf(format, args...)))
}

// newDisplay returns a display for a bar, and the function that waits for its end.
// On a terminal, lines go through the display until then, so that it does not draw over them.
func (p *progress) newDisplay() (display *mpb.Progress, wait func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	direct := p.out
	display = mpb.New(mpb.WithOutput(direct))
	if file, ok := direct.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.out = display
	}
	return display, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		display.Wait()
		p.out = direct
	}
}

// track runs transfer, and reports how much of content has crossed the network in one direction.
func (p *progress) track(title string, content artifact, way *direction, transfer func() error) error {
	total, err := layerBytes(content)
	if err != nil {
		return err
	}
	p.say("%s (% .1f)", title, decor.SizeB1024(total))
	display, wait := p.newDisplay()
	// A bar that is created with its total stops counting there, but manifests and retries add bytes.
	bar := display.AddBar(0, mpb.AppendDecorators(decor.CountersKibiByte("% .1f of % .1f")))
	bar.SetTotal(total, false)
	way.bar.Store(bar)
	err = transfer()
	way.bar.Store(nil)
	moved := bar.Current()
	bar.Abort(true)
	wait()
	// Nothing crosses the network when the content is already in a directory.
	if err == nil && moved > 0 {
		p.say("  done, % .1f transferred", decor.SizeB1024(moved))
	}
	return err
}

// counted returns a body that advances the bar as it is read.
func (d *direction) counted(body io.ReadCloser) io.ReadCloser {
	if bar := d.bar.Load(); bar != nil {
		// This fails only if the transfer has just ended.
		if proxy, err := bar.ProxyReader(body); err == nil {
			return proxy
		}
	}
	return body
}

// countingTransport feeds the bodies of requests and responses to the bars.
type countingTransport struct {
	base     http.RoundTripper
	progress *progress
}

func (t countingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil && request.Body != http.NoBody {
		request = request.Clone(request.Context())
		request.Body = t.progress.upload.counted(request.Body)
	}
	response, err := t.base.RoundTrip(request)
	if err == nil {
		response.Body = t.progress.download.counted(response.Body)
	}
	return response, err
}
