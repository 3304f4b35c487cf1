// Package crio stands in for CRI-O. It reads CRI-O's configuration once, when it
// starts, and says on CRI-O's socket which handlers it loaded. It runs no pods.
package crio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/pelletier/go-toml/v2"
	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// Options describe a stand-in.
type Options struct {
	// Root is the host's root directory.
	Root string
	// Version defaults to 1.33.0. Before 1.30, only GET /config lists the handlers.
	Version string
	// ConfigFile and ConfigDir are CRI-O's --config and --config-dir, as the host sees them.
	ConfigFile, ConfigDir string
	// LacksAnnotation is one that this build of CRI-O does not know.
	LacksAnnotation string
	// Storage outlives a restart, if the next server is given it too. It may be nil.
	Storage *Storage
}

// Server is a running stand-in. To restart it, Stop it and Start another.
type Server struct {
	// Config is what was loaded, and Warnings name the handlers that were dropped.
	Config   Config
	Warnings []string

	socket   string
	listener net.Listener
	http     *http.Server
}

// Start loads the configuration and serves on run/crio/crio.sock under the
// root. As on a real host, var/run is made a link to run if it is absent.
func Start(o Options) (*Server, error) {
	service := &runtimeService{version: cmp.Or(o.Version, "1.33.0"), storage: cmp.Or(o.Storage, &Storage{})}
	if _, err := fmt.Sscanf(service.version, "1.%d", &service.minor); err != nil {
		return nil, fmt.Errorf("version %q is not like 1.33.0: %w", service.version, err)
	}
	s := &Server{}
	var err error
	if s.Config, s.Warnings, err = load(o); err != nil {
		return nil, err
	}
	if err := s.listen(o.Root); err != nil {
		return nil, err
	}
	service.config = s.Config
	rpc := grpc.NewServer()
	cri.RegisterRuntimeServiceServer(rpc, service)
	mux := http.NewServeMux()
	mux.Handle("/", rpc)
	mux.HandleFunc("GET /config", s.serveConfig)
	s.http = &http.Server{Handler: mux, Protocols: &http.Protocols{}, ReadHeaderTimeout: time.Minute}
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	go s.http.Serve(s.listener) //nolint:errcheck // It returns only when Stop closes it.
	return s, nil
}

func (s *Server) listen(root string) error {
	if err := os.MkdirAll(filepath.Join(root, "var"), 0o755); err != nil {
		return err
	}
	if err := os.Symlink("../run", filepath.Join(root, "var/run")); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	name, err := securejoin.SecureJoin(root, "/var/run/crio")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(name, 0o755); err != nil {
		return err
	}
	s.socket = filepath.Join(name, "crio.sock")
	if err := os.RemoveAll(s.socket); err != nil {
		return err
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	// A socket's address holds 107 bytes, which a test's directory can exceed.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/crio.sock", dir.Fd())})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	s.listener = listener
	return nil
}

// Stop closes every connection and removes the socket.
func (s *Server) Stop() {
	// Closing twice, or after the test's directory has gone, is no fault.
	_ = s.http.Close()
	if s.listener != nil {
		_, _ = s.listener.Close(), os.Remove(s.socket)
		s.listener = nil
	}
}

// Handlers lists the loaded handlers.
func (c Config) Handlers() []string { return slices.Sorted(maps.Keys(c.Runtimes)) }

func (s *Server) serveConfig(w http.ResponseWriter, _ *http.Request) {
	var loaded document
	loaded.CRIO.Runtime = s.Config
	w.Header().Set("Content-Type", "application/toml")
	if err := toml.NewEncoder(w).Encode(loaded); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

type runtimeService struct {
	cri.UnimplementedRuntimeServiceServer
	config  Config
	version string
	minor   int
	storage *Storage
}

func (r *runtimeService) Version(context.Context, *cri.VersionRequest) (*cri.VersionResponse, error) {
	return &cri.VersionResponse{Version: "0.1.0", RuntimeName: "cri-o", RuntimeVersion: r.version, RuntimeApiVersion: "v1"}, nil
}

func (r *runtimeService) Status(_ context.Context, request *cri.StatusRequest) (*cri.StatusResponse, error) {
	response := &cri.StatusResponse{Status: &cri.RuntimeStatus{Conditions: []*cri.RuntimeCondition{
		{Type: cri.RuntimeReady, Status: true}, {Type: cri.NetworkReady, Status: true},
	}}}
	if request.GetVerbose() {
		// Unlike containerd's, CRI-O's verbose status names no handler.
		response.Info = map[string]string{"config": `{"sandboxImage":"localhost/pause:1"}`}
	}
	if r.minor < 30 {
		return response, nil
	}
	for _, name := range append([]string{""}, r.config.Handlers()...) {
		onHost := r.config.Runtimes[cmp.Or(name, r.config.DefaultRuntime)].Type != "vm"
		response.RuntimeHandlers = append(response.RuntimeHandlers, &cri.RuntimeHandler{
			Name: name, Features: &cri.RuntimeHandlerFeatures{RecursiveReadOnlyMounts: onHost, UserNamespaces: onHost},
		})
	}
	if r.minor >= 31 {
		response.Features = &cri.RuntimeFeatures{SupplementalGroupsPolicy: true}
	}
	return response, nil
}
