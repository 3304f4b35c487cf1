package controlplane

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"k8s.io/client-go/rest"
)

// Fault is what a Proxy does with one request.
type Fault int

// The faults.
const (
	// Pass forwards the request.
	Pass Fault = iota
	// Refuse answers with an error, and the API server never sees the request.
	Refuse
	// LoseReply answers with an error after the API server has carried the request out.
	LoseReply
)

// Proxy stands between a manager and the API server, and injects faults.
type Proxy struct {
	server  *httptest.Server
	forward *httputil.ReverseProxy

	mu     sync.Mutex
	decide func(*http.Request) Fault
}

// NewProxy listens on loopback, and passes everything on until Inject is called.
func (c *ControlPlane) NewProxy() (*Proxy, error) {
	target, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{forward: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = quiet
	p.server.StartTLS()
	return p, nil
}

// Inject has decide choose each request's fate, one request at a time. Nil ends the faults.
func (p *Proxy) Inject(decide func(*http.Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.decide = decide
}

// Disconnect cuts every open connection, and so every watch.
func (p *Proxy) Disconnect() { p.server.CloseClientConnections() }

// Close stops the proxy. Stop its managers first.
func (p *Proxy) Close() {
	p.Disconnect()
	p.server.Close()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	fault := Pass
	p.mu.Lock()
	if p.decide != nil {
		fault = p.decide(r)
	}
	p.mu.Unlock()

	if fault == Pass {
		p.forward.ServeHTTP(w, r)
		return
	}
	if fault == LoseReply {
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
	}
	http.Error(w, "injected fault", http.StatusInternalServerError)
}

func (p *Proxy) redirect(config *rest.Config) {
	config.Host = p.server.URL
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
}
