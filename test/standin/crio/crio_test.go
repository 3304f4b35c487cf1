package crio_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/test/standin/crio"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

const (
	dropIns = "etc/crio/crio.conf.d/"
	kata    = "[crio.runtime.runtimes.kata]\nruntime_type = 'vm'\nruntime_path = '/opt/containerd-shim-kata-v2'\n"
)

// host has a shim, behind an absolute link that must not lead out of the root.
func host(t *testing.T, files ...payload.Entry) string {
	t.Helper()
	// A shorter path than t.TempDir's, for the clients' socket address.
	root, err := os.MkdirTemp("", "crio")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(root) })
	files = append(files, payload.Symlink("opt", "/var/opt"), payload.File("var/opt/containerd-shim-kata-v2", ""), payload.File("var/opt/shim", ""))
	if err := payload.WriteEntries(root, files); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestLoad(t *testing.T) {
	const workload = "[crio.runtime.workloads.w]\n"
	for name, test := range map[string]struct{ first, second, handlers, fatal string }{
		"a valid handler":          {first: kata + "unknown_key = 1", handlers: "kata runc"},
		"a missing configuration":  {first: kata + "runtime_config_path = '/absent'", handlers: "runc"},
		"a misnamed shim":          {first: strings.Replace(kata, "containerd-shim-kata-v2", "shim", 1), handlers: "runc"},
		"an unknown annotation":    {first: kata + "allowed_annotations = ['io.katacontainers.*']", handlers: "runc"},
		"a later table replaces":   {first: kata + "runtime_config_path = '/absent'", second: kata, handlers: "kata runc"},
		"bad TOML":                 {first: kata, second: "[crio", fatal: "z/notes.txt"},
		"a wrong type":             {first: kata + "runtime_pull_image = 'yes'", fatal: "10-first"},
		"a missing default":        {first: "[crio.runtime]\ndefault_runtime = 'kata'", fatal: "default_runtime"},
		"an inactive workload":     {first: workload, fatal: "activation_annotation"},
		"a workload's unknown key": {first: workload + "activation_annotation = 'a'\nallowed_annotations = ['b']", fatal: "allowed_annotation"},
	} {
		t.Run(name, func(t *testing.T) {
			config, _, err := crio.Load(host(t, payload.File(dropIns+"10-first", test.first), payload.File(dropIns+"z/notes.txt", test.second)))
			if (err != nil) != (test.fatal != "") || err != nil && !strings.Contains(err.Error(), test.fatal) {
				t.Fatalf("got error %v, want %q", err, test.fatal)
			}
			if got := strings.Join(config.Handlers(), " "); got != test.handlers {
				t.Errorf("got handlers %q, want %q", got, test.handlers)
			}
		})
	}
}

func start(t *testing.T, o crio.Options) *crio.Server {
	t.Helper()
	server, err := crio.Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

func statusHandlers(t *testing.T, root string) (names []string) {
	t.Helper()
	connection, err := grpc.NewClient("unix:"+root+"/var/run/crio/crio.sock", grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	status, err := cri.NewRuntimeServiceClient(connection).Status(t.Context(), &cri.StatusRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, handler := range status.GetRuntimeHandlers() {
		names = append(names, handler.GetName())
	}
	return names
}

func TestOnlyARestartLoadsAHandler(t *testing.T) {
	root := host(t)
	server := start(t, crio.Options{Root: root})
	if err := payload.WriteEntries(root, []payload.Entry{payload.File(dropIns+"50-kata", kata)}); err != nil {
		t.Fatal(err)
	}
	if got := statusHandlers(t, root); !slices.Equal(got, []string{"", "runc"}) {
		t.Errorf("before the restart: %q", got)
	}
	server.Stop()
	start(t, crio.Options{Root: root})
	if got := statusHandlers(t, root); !slices.Equal(got, []string{"", "kata", "runc"}) {
		t.Errorf("after the restart: %q", got)
	}
}

func TestAnOldVersionListsHandlersOnlyOverHTTP(t *testing.T) {
	root := host(t, payload.File(dropIns+"50-kata", kata))
	start(t, crio.Options{Root: root, Version: "1.29.5"})
	if got := statusHandlers(t, root); got != nil {
		t.Errorf("the status lists %q", got)
	}
	client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", filepath.Join(root, "run/crio/crio.sock"))
	}}}
	response, err := client.Get("http://crio/config")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if text, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(text), "[crio.runtime.runtimes.kata]") {
		t.Errorf("got %v:\n%s", err, text)
	}
}
