package guestprobe

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

const secret = "the-resource-itself"

func guest(t *testing.T, commandLine string, handler http.HandlerFunc) (Guest, *httptest.Server) {
	t.Helper()
	server, file := httptest.NewServer(handler), filepath.Join(t.TempDir(), "cmdline")
	t.Cleanup(server.Close)
	if err := os.WriteFile(file, []byte(commandLine+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return Guest{API: server.URL, CommandLineFile: file, StartTime: 20 * time.Millisecond, FetchTime: time.Minute}, server
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/cdh/resource/default/canary/ping" {
			status = http.StatusNotFound
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestTheExitCodeTellsTheOutcomeAndNothingTellsTheResource(t *testing.T) {
	for name, tt := range map[string]struct {
		handler      http.HandlerFunc
		closed, slow bool
		code         int
		cause        string
	}{
		"a resource": {handler: answer(http.StatusOK, secret)},
		"a refusal": {handler: answer(http.StatusInternalServerError, "Get resource\nfailed"+strings.Repeat(".", 9000)),
			code: result.ExitNoResource, cause: "Get resource failed"},
		"another success": {handler: answer(http.StatusPartialContent, secret), code: result.ExitNoResource, cause: "206"},
		"no API":          {handler: answer(http.StatusOK, secret), closed: true, code: result.ExitNoGuestAPI, cause: "refused"},
		"a broker is away": {handler: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			slow: true, code: result.ExitNoResource, cause: "no answer"},
	} {
		g, server := guest(t, "quiet", tt.handler)
		if tt.closed {
			server.Close()
		} else if tt.slow {
			g.FetchTime = 500 * time.Millisecond
		}
		report, code := g.Probe(t.Context(), kbs.Broker{}, "default/canary/ping")
		printed := string(report.Encode())
		isSafeToPrint := !strings.Contains(printed, secret) && len(printed) <= 1024
		if code != tt.code || !strings.Contains(report.Error, tt.cause) || !isSafeToPrint {
			t.Errorf("%s: exit code %d, %s", name, code, printed)
		}
		if read := result.DecodeGuestReport("a line of the log\n" + printed); read != report {
			t.Errorf("%s: the report reads back as %+v", name, read)
		}
	}
}

func TestTheCommandLineIsTheMeasuredOneWithNoLogin(t *testing.T) {
	for seen, want := range map[string]string{
		"initrd=initrd a  b": "a  b", "a initrd=initrd": "a",
		"a agent.https_proxy=http://u:p@ss@proxy:1 b=c@d": "a agent.https_proxy=http://REDACTED@proxy:1 b=c@d",
		"agent.https_proxy=u:p@proxy":                     "agent.https_proxy=REDACTED@proxy",
	} {
		g, _ := guest(t, seen, func(http.ResponseWriter, *http.Request) { t.Error("a probe with no resource made a request") })
		if report, code := g.Probe(t.Context(), kbs.Broker{}, ""); code != 0 || report.CommandLine != want {
			t.Errorf("%q: got %q and exit code %d", seen, report.CommandLine, code)
		}
	}
}

func TestAWrongURLAWrongCAAndARefusalAreToldApart(t *testing.T) {
	// This is the answer of guest-components 0.21 to each of them.
	const refusal = `rpc status: Status { code: INTERNAL, message: "[CDH] [ERROR]: Get Resource failed", details: [], special_fields: SpecialFields { } }`
	g, _ := guest(t, "quiet", answer(http.StatusInternalServerError, refusal))
	unasked := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the key broker got a request") })
	secure, plain, gone := httptest.NewTLSServer(unasked), httptest.NewServer(unasked), httptest.NewServer(unasked)
	defer secure.Close()
	defer plain.Close()
	gone.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	for broker, want := range map[kbs.Broker]string{
		{URL: secure.URL, CAs: ca}: "so it refuses the guest", {URL: plain.URL}: "so it refuses the guest", {URL: gone.URL}: "cannot reach",
		{URL: secure.URL, CAs: "another"}: "unknown authority", {URL: secure.URL}: "a private CA",
		{URL: strings.Replace(secure.URL, "127.0.0.1", "localhost", 1), CAs: ca}: "not localhost",
	} {
		report, _ := g.Probe(t.Context(), broker, "default/canary/ping")
		if !strings.Contains(report.Error, want) || !strings.HasSuffix(report.Error, "Error: [CDH] [ERROR]: Get Resource failed") {
			t.Errorf("%s: got %q, want %q", broker.URL, report.Error, want)
		}
	}
}

func TestAnUnexpectedCommandLineHasAnExitCodeOfItsOwn(t *testing.T) {
	g, _ := guest(t, "quiet nr_cpus=4", answer(http.StatusOK, secret))
	for expected, want := range map[string]int{
		"": 0, kataconfig.Fingerprint("quiet nr_cpus=1"): 0,
		kataconfig.Fingerprint("debug"): result.ExitOtherCommandLine, result.UnknownCommandLine: result.ExitOtherCommandLine,
	} {
		g.ExpectedLine = expected
		if report, code := g.Probe(t.Context(), kbs.Broker{}, "default/canary/ping"); code != want || report.Error != "" {
			t.Errorf("%q: got %d and %+v", expected, code, report)
		}
	}
}
