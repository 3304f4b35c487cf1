// Package trustee stands in for the admin API of Trustee 0.21's key broker. It attests no guest.
package trustee

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Broker keeps what it is sent.
type Broker struct {
	URL      string
	t        *testing.T
	server   *httptest.Server
	adminKey any

	mutex  sync.Mutex
	posted []string
	stored map[string]string
}

// Listen chooses the address, which the keys must be made for.
func Listen(t *testing.T) *Broker {
	b := &Broker{t: t, stored: map[string]string{}}
	b.server = httptest.NewUnstartedServer(b)
	b.URL = "https://" + b.server.Listener.Addr().String()
	t.Cleanup(b.server.Close)
	return b
}

// Serve starts the broker with tls.pem, tls.key and admin.pem of a directory.
func (b *Broker) Serve(dir string) {
	certificate, certificateErr := tls.LoadX509KeyPair(filepath.Join(dir, "tls.pem"), filepath.Join(dir, "tls.key"))
	public, err := os.ReadFile(filepath.Join(dir, "admin.pem"))
	if block, _ := pem.Decode(public); block != nil {
		b.adminKey, err = x509.ParsePKIXPublicKey(block.Bytes)
	}
	if err := errors.Join(certificateErr, err); err != nil {
		b.t.Fatal(err)
	}
	b.server.TLS, b.server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}, true
	b.server.StartTLS()
}

// Posted lists the paths below /kbs/v0/ that were written to, in order.
func (b *Broker) Posted() []string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.posted)
}

// Stored takes resource-policy, reference-value/NAME or resource/PATH.
func (b *Broker) Stored(path string) string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.stored[path]
}

// isAdmin is false over HTTP/2, where Trustee's list of paths matches nothing.
func (b *Broker) isAdmin(request *http.Request) bool {
	var claims struct {
		jwt.Claims
		Role string `json:"role"`
	}
	token, err := jwt.ParseSigned(strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "), []jose.SignatureAlgorithm{jose.EdDSA})
	isSigned := err == nil && token.Claims(b.adminKey, &claims) == nil
	return isSigned && claims.Role == "admin" && claims.Expiry.Time().After(time.Now()) && request.ProtoMajor == 1
}

func (b *Broker) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	path := strings.TrimPrefix(request.URL.Path, "/kbs/v0/")
	body, err := io.ReadAll(request.Body)
	switch {
	case !b.isAdmin(request):
		err = errors.New("AdminAuthAccess")
	case request.Method == http.MethodGet && b.stored[path] == "":
		err = errors.New("RvpsError")
	case request.Method == http.MethodGet && strings.HasPrefix(path, "reference-value/"):
		_, err = io.WriteString(w, b.stored[path])
	case err == nil:
		b.posted, err = append(b.posted, path), b.store(path, body)
	}
	if err != nil {
		http.Error(w, `{"type": "https://github.com/confidential-containers/kbs/errors/`+err.Error()+`"}`, http.StatusUnauthorized)
	}
}

func (b *Broker) store(path string, body []byte) error {
	if strings.HasPrefix(path, "resource/") {
		b.stored[path] = string(body)
		return nil
	}
	var message struct {
		Policy  string
		Payload []byte
	}
	if err := json.Unmarshal(body, &message); err != nil {
		return err
	}
	if path == "resource-policy" {
		policy, err := base64.RawURLEncoding.DecodeString(message.Policy)
		b.stored[path] = string(policy)
		return err
	}
	var values map[string]json.RawMessage
	err := json.Unmarshal(message.Payload, &values)
	for name, value := range values {
		b.stored[path+"/"+name] = string(value)
	}
	return err
}
