package broker

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustee"
)

const (
	// tokenLife allows for a slow request, and for clocks that differ a little.
	tokenLife      = 5 * time.Minute
	requestTimeout = time.Minute
	adminRole      = "admin"
)

// Admin talks to a key broker's admin API.
type Admin struct {
	address string
	client  *http.Client
	signer  jose.Signer
}

// ParseAdminKey reads a private Ed25519 key as PEM.
func ParseAdminKey(text []byte) (ed25519.PrivateKey, error) {
	key, _ := parseKey(text)
	if private, isEd25519 := key.(ed25519.PrivateKey); isEd25519 {
		return private, nil
	}
	return nil, errors.New("is not a private Ed25519 key, as PEM with no passphrase: give the admin.key that `ccruntime trustee init` wrote")
}

// NewAdmin connects to the broker that the guests use. With an address it connects there instead, and still wants that broker's certificate.
func NewAdmin(broker kbs.Broker, address string, key ed25519.PrivateKey) (*Admin, error) {
	known, err := url.Parse(broker.URL)
	if err != nil {
		return nil, err
	}
	if address == "" {
		address = broker.URL
	}
	if err := checkAddress(address); err != nil {
		return nil, err
	}
	settings := &tls.Config{ServerName: known.Hostname()}
	if broker.CAs != "" {
		settings.RootCAs = x509.NewCertPool()
		settings.RootCAs.AppendCertsFromPEM([]byte(broker.CAs))
	}
	client := &http.Client{
		// This transport speaks only HTTP/1.1. Over HTTP/2, Trustee's list of admin paths matches nothing.
		Transport:     &http.Transport{TLSClientConfig: settings, Proxy: http.ProxyFromEnvironment},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       requestTimeout,
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, (&jose.SignerOptions{}).WithType("JWT"))
	return &Admin{strings.TrimRight(address, "/"), client, signer}, err
}

func checkAddress(address string) error {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || target.User != nil {
		return errors.New("the key broker's address is not a URL such as https://kbs.example.com")
	}
	ip, _ := netip.ParseAddr(target.Hostname())
	if target.Scheme != "https" && !ip.IsLoopback() && target.Hostname() != "localhost" {
		return fmt.Errorf("%s is plain HTTP, so the secrets and the admin's token could be read on the way: use HTTPS, or forward a local port and give --url", address)
	}
	return nil
}

// LastPushed returns the names of the trust files that the broker's policy was made from. The policy itself cannot be read back.
func (a *Admin) LastPushed(ctx context.Context) (names []string, err error) {
	body, err := a.request(ctx, http.MethodGet, "reference-value/"+trustee.FilesValue, nil)
	// This is how Trustee tells an admin that it has no such value.
	if refused, ok := errors.AsType[refusal](err); ok && (refused.kind == "RvpsError" || refused.status == http.StatusNotFound) {
		return nil, nil
	}
	if err == nil && len(body) > 0 {
		err = json.Unmarshal(body, &names)
	}
	return names, err
}

// Push uploads the policy first, so that no secret is ever under an earlier, wider one. It reports each step that is done.
func (a *Admin) Push(ctx context.Context, trust trustee.Trust, contents map[kbs.Resource][]byte, done func(what string)) error {
	type step struct {
		what, path string
		body       []byte
	}
	steps := []step{{"the policy", "resource-policy", trust.PolicyRequest()}, {"the reference values", "reference-value", trust.ValuesRequest()}}
	for _, resource := range slices.Sorted(maps.Keys(contents)) {
		steps = append(steps, step{string(resource), "resource/" + string(resource), contents[resource]})
	}
	for _, s := range steps {
		if _, err := a.request(ctx, http.MethodPost, s.path, s.body); err != nil {
			return fmt.Errorf("storing %s: %w; nothing after it was sent, and it is safe to push again", s.what, err)
		}
		done(s.what)
	}
	return nil
}

// refusal has only the kind of Trustee's error, since its text could quote what was sent.
type refusal struct {
	status int
	kind   string
}

func (r refusal) Error() string {
	return fmt.Sprintf("the key broker answered %d %.60s: its log says why. It must trust the admin key for the role %s, and its clock must be right",
		r.status, r.kind, adminRole)
}

func (a *Admin) request(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	now := time.Now()
	token, err := jwt.Signed(a.signer).Claims(struct {
		jwt.Claims
		Role string `json:"role"`
	}{jwt.Claims{IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(tokenLife))}, adminRole}).Serialize()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, a.address+"/kbs/v0/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := a.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: check that the key broker runs; if this machine reaches it elsewhere, give --url", err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if response.StatusCode/100 == 2 {
		return answer, err
	}
	var problem struct{ Type string }
	_ = json.Unmarshal(answer, &problem) // A proxy's error has no type.
	return nil, refusal{response.StatusCode, problem.Type[strings.LastIndex(problem.Type, "/")+1:]}
}
