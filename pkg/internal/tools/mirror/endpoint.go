package mirror

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/ccruntime/ccruntime/pkg/internal/model/version"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror/network"
)

// endpoint holds the connection settings for the source registries, or for the target.
type endpoint struct {
	keys         authn.Keychain
	transport    http.RoundTripper
	names        []name.Option
	insecureFlag string
}

func (m *Mirror) newEndpoint(keys authn.Keychain, insecure bool, insecureFlag string) endpoint {
	base := remote.DefaultTransport.(*http.Transport).Clone()
	e := endpoint{keys: keys, transport: m.network.Transport(countingTransport{base, m.progress}), insecureFlag: insecureFlag}
	if insecure {
		base.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
		e.names = []name.Option{name.Insecure}
	}
	return e
}

func (e endpoint) options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(e.keys), remote.WithTransport(e.transport),
		remote.WithUserAgent("ccruntime/" + version.String()),
	}
}

// explain adds the likely fix to a registry's error.
func (e endpoint) explain(err error) error {
	var (
		refusal     *transport.Error
		certificate *tls.CertificateVerificationError
	)
	status := 0
	if errors.As(err, &refusal) {
		status = refusal.StatusCode
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w; log in with podman login or docker login, or give a pull secret with --authfile", err)
	case status == http.StatusNotFound:
		return fmt.Errorf("%w; check the repository and the tag or digest", err)
	case errors.As(err, &certificate):
		return fmt.Errorf("%w; trust the registry's CA, as with SSL_CERT_FILE, or use %s", err, e.insecureFlag)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; for plain HTTP use %s", err, e.insecureFlag)
	case errors.As(err, new(*net.OpError)) || errors.As(err, new(network.BrokenError)):
		return fmt.Errorf("%w; check that the registry is up and reachable, then run the command again; a copy keeps its finished layers", err)
	}
	return err
}
