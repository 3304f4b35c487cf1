package cli

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
)

// loginServer is an API server with no resources, an OIDC issuer and a proxy in one. It notes who calls.
type loginServer struct {
	url, proxyURL string
	mutex         sync.Mutex
	calls         []string
}

func idToken(name string, lasts time.Duration) string {
	claims := fmt.Sprintf(`{"exp": %d}`, time.Now().Add(lasts).Unix())
	return name + "." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func newLoginServer(d desk) *loginServer {
	s := &loginServer{}
	server, proxy := httptest.NewUnstartedServer(s), httptest.NewServer(s)
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	d.Cleanup(server.Close)
	d.Cleanup(proxy.Close)
	d.write("ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.url, s.proxyURL = server.URL, proxy.URL
	return s
}

func (s *loginServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := fmt.Sprintln(r.Method, r.Header.Get("Authorization"), r.Header.Get("Impersonate-User"), r.URL.Path)
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		call += r.TLS.PeerCertificates[0].Subject.CommonName
	}
	s.mutex.Lock()
	s.calls = append(s.calls, call)
	s.mutex.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.Method == http.MethodConnect:
		s.tunnel(w)
	case r.URL.Path == "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"token_endpoint": "%s/token"}`, s.url)
	case r.URL.Path == "/token":
		fmt.Fprintf(w, `{"access_token": "a", "id_token": %q}`, idToken("renewed", time.Hour))
	default:
		http.NotFound(w, r)
	}
}

// tunnel leads only to this server.
func (s *loginServer) tunnel(w http.ResponseWriter) {
	server, err := net.Dial("tcp", strings.TrimPrefix(s.url, "https://"))
	if err != nil {
		return
	}
	defer server.Close()
	w.WriteHeader(http.StatusOK)
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	go io.Copy(server, client) //nolint:errcheck // It ends with the connection.
	_, _ = io.Copy(client, server)
}

// takeCalls returns the calls since the last time.
func (s *loginServer) takeCalls() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	calls := strings.Join(s.calls, "")
	s.calls = nil
	return calls
}

const inContext = "current-context: test\ncontexts: [{name: test, context: {cluster: test, user: test}}]\n"

func (s *loginServer) kubeconfig(afterURL, user string) string {
	return fmt.Sprintf("%sclusters: [{name: test, cluster: {certificate-authority: ca.crt, server: %s%s}}]\nusers: [{name: test, user: {%s}}]\n",
		inContext, s.url, afterURL, user)
}

func TestEachWayToLogInReachesTheServer(t *testing.T) {
	d := newDesk(t)
	s := newLoginServer(d)
	certificate, key, err := cert.GenerateSelfSignedCertKey("alice", nil, nil)
	d.must(err)
	d.write("user.crt", string(certificate))
	d.write("user.key", string(key))
	d.write("token", "from-a-file\n")
	plugin := func(version string) string {
		return fmt.Sprintf(`exec: {apiVersion: client.authentication.k8s.io/%[1]s, interactiveMode: IfAvailable, command: echo,
  args: ['{"apiVersion": "client.authentication.k8s.io/%[1]s", "kind": "ExecCredential", "status": {"token": "from-%[1]s"}}']}`, version)
	}
	oidc := func(client, token string) string {
		return fmt.Sprintf("auth-provider: {name: oidc, config: {idp-issuer-url: %q, idp-certificate-authority: ca.crt, client-id: %s, refresh-token: r, id-token: %s}}",
			s.url, client, token)
	}
	for want, kubeconfig := range map[string]string{
		"Bearer plain":        s.kubeconfig("", "token: plain"),
		"Bearer from-a-file":  s.kubeconfig("", "tokenFile: token"),
		"Basic YTpi":          s.kubeconfig("", "username: a, password: b"),
		"alice@":              s.kubeconfig("", "client-certificate: user.crt, client-key: user.key"),
		"Bearer from-v1 ":     s.kubeconfig("", plugin("v1")),
		"Bearer from-v1beta1": s.kubeconfig("", plugin("v1beta1")),
		"Bearer fresh.":       s.kubeconfig("", oidc("one", idToken("fresh", time.Hour))),
		"Bearer renewed.":     s.kubeconfig("", oidc("other", idToken("old", -time.Hour))),
		"Bearer plain bob":    s.kubeconfig("", "token: plain, as: bob"),
		"/k8s/clusters/c/api": s.kubeconfig("/k8s/clusters/c", "token: plain"),
		"CONNECT":             s.kubeconfig(", proxy-url: "+s.proxyURL, "token: plain"),
	} {
		d.write("kubeconfig", kubeconfig)
		got := invoke(t, "", "ccruntime", "status", "--kubeconfig", "kubeconfig")
		if calls := s.takeCalls(); !strings.Contains(calls, want) || !strings.Contains(calls, "/api") {
			t.Errorf("want %q, and the server got %q: %+v", want, calls, got)
		}
		if want == "Bearer renewed." && !strings.Contains(d.read("kubeconfig"), "id-token: renewed.") {
			t.Errorf("the new token was not saved:\n%s", d.read("kubeconfig"))
		}
	}
}

func TestAKubeconfigMayBeInPartsOrComeFromAPipe(t *testing.T) {
	d := newDesk(t)
	s := newLoginServer(d)
	whole := s.kubeconfig("", "token: plain")
	d.write("first", inContext)
	d.write("second", strings.TrimPrefix(whole, inContext))
	t.Setenv("KUBECONFIG", "first:absent:second")
	want := invoke(t, "", "ccruntime", "status")
	if calls := s.takeCalls(); !strings.Contains(calls, "Bearer plain") {
		t.Fatalf("the server got %q: %+v", calls, want)
	}

	t.Setenv("KUBECONFIG", "absent")
	piped := func() string {
		reader, writer, err := os.Pipe()
		d.must(err)
		t.Cleanup(func() { d.must(reader.Close()) })
		_, err = writer.WriteString(strings.Replace(whole, "certificate-authority: ca.crt", "insecure-skip-tls-verify: true", 1))
		d.must(err)
		d.must(writer.Close())
		return fmt.Sprint("/dev/fd/", reader.Fd())
	}
	if got := invoke(t, "", "ccruntime", "status", "--kubeconfig", piped()); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	// This command needs the kubeconfig's namespace as well as its server.
	got := invoke(t, "{kind: Pod, spec: {containers: [{name: a}]}}", "ccruntime", "check", "-f", "-", "--kubeconfig", piped(), "--token", "checking")
	if calls := s.takeCalls(); !strings.Contains(calls, "Bearer checking") {
		t.Errorf("the server got %q: %+v", calls, got)
	}
}

func TestARetiredAuthProviderNamesItsSuccessor(t *testing.T) {
	d := newDesk(t)
	s := newLoginServer(d)
	for provider, successor := range map[string]string{"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"} {
		d.write("kubeconfig", s.kubeconfig("", "auth-provider: {name: "+provider+"}"))
		d.run(1, successor, "status --kubeconfig kubeconfig")
	}
}
