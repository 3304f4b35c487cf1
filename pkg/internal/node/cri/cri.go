// Package cri asks a running container runtime what it offers.
package cri

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

const askTimeout = 5 * time.Second

// ErrNoCRI means that the runtime is up but its CRI plugin is not, so waiting will not help.
var ErrNoCRI = errors.New("its CRI plugin did not load")

// Status is a runtime's answer.
type Status struct {
	// Instance is the run of the daemon that was asked. It may have restarted since.
	Instance string
	// Handlers holds the features of each handler that pods can use, the default's under "".
	Handlers map[string]result.Features
	// Containerd and CRIO are the loaded configuration, where the runtime shows it.
	Containerd *ConfigOfContainerd
	CRIO       *ConfigOfCRIO
	// Snapshotters are those that containerd has loaded; nil if that is unknown.
	Snapshotters []string
}

// ConfigOfContainerd is part of what containerd shows in a verbose status.
type ConfigOfContainerd struct {
	Containerd struct {
		Runtimes map[string]struct {
			Snapshotter string `json:"snapshotter"`
		} `json:"runtimes"`
	} `json:"containerd"`
	EnableSELinux   bool `json:"enableSelinux"`
	DisableAppArmor bool `json:"disableApparmor"`
}

// Offers reports whether pods can use a handler.
func (s Status) Offers(handler string) bool {
	_, found := s.Handlers[handler]
	return found
}

// Instance identifies one run of a daemon by its socket. It changes at each
// restart, and is empty while there is no socket.
func Instance(h *host.Host, socket string) string {
	info, err := h.Stat(socket)
	if err != nil || socket == "" {
		return ""
	}
	return fmt.Sprintf("%d-%d", info.Sys().(*syscall.Stat_t).Ino, info.ModTime().UnixNano())
}

func dial(ctx context.Context, h *host.Host, socket string) (net.Conn, error) {
	located, err := h.Locate(socket)
	if err != nil {
		return nil, err
	}
	// With the root before it, the path can be too long for a socket's address.
	if len(located) >= len(syscall.RawSockaddrUnix{}.Path) {
		dir, err := os.Open(filepath.Dir(located))
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		located = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(located))
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", located)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, fmt.Errorf("%s: %w", socket, errno)
	}
	return conn, err
}

func connect(h *host.Host, socket string) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///localhost", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx, h, socket) }))
}

// Listening reports whether a daemon accepts connections on a socket.
func Listening(ctx context.Context, h *host.Host, socket string) bool {
	conn, err := dial(ctx, h, socket)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Ask returns the status of the runtime at a socket, or why it is not ready.
func Ask(ctx context.Context, h *host.Host, socket string) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	instance := Instance(h, socket)
	if !Listening(ctx, h, socket) {
		return Status{}, fmt.Errorf("nothing listens on %s", socket)
	}
	conn, err := connect(h, socket)
	if err != nil {
		return Status{}, err
	}
	defer conn.Close()
	client := runtimeapi.NewRuntimeServiceClient(conn)
	// containerd answers Status before it has recovered its containers, and Version only after.
	version, err := client.Version(ctx, &runtimeapi.VersionRequest{})
	var answer *runtimeapi.StatusResponse
	if err == nil {
		answer, err = client.Status(ctx, &runtimeapi.StatusRequest{Verbose: true})
	}
	if status.Code(err) == codes.Unimplemented {
		return Status{}, ErrNoCRI
	} else if err != nil {
		return Status{}, fmt.Errorf("asking %s: %s", socket, status.Convert(err).Message())
	}
	for _, condition := range answer.GetStatus().GetConditions() {
		if condition.GetType() == runtimeapi.RuntimeReady && !condition.GetStatus() {
			return Status{}, fmt.Errorf("the runtime is not ready: %s %s", condition.GetReason(), condition.GetMessage())
		}
	}
	s := statusOf(answer)
	s.Instance = instance
	if version.GetRuntimeName() == "cri-o" {
		s.CRIO = askCRIO(ctx, h, socket)
	} else {
		s.Snapshotters = loadedSnapshotters(ctx, conn)
	}
	s.addConfiguredHandlers()
	return s, nil
}

func statusOf(answer *runtimeapi.StatusResponse) Status {
	s := Status{Handlers: map[string]result.Features{}}
	for _, handler := range answer.GetRuntimeHandlers() {
		s.Handlers[handler.GetName()] = nil
		if features := handler.GetFeatures(); features != nil {
			s.Handlers[handler.GetName()] = result.Features{
				result.UserNamespaces:    result.SupportIf(features.GetUserNamespaces()),
				result.RecursiveReadOnly: result.SupportIf(features.GetRecursiveReadOnlyMounts()),
			}
		}
	}
	var config ConfigOfContainerd
	if json.Unmarshal([]byte(answer.GetInfo()["config"]), &config) == nil && len(config.Containerd.Runtimes) > 0 {
		s.Containerd = &config
	}
	return s
}

// addConfiguredHandlers reads the handlers from the configuration, for runtimes that are too old to list them.
func (s Status) addConfiguredHandlers() {
	if len(s.Handlers) > 0 {
		return
	}
	if s.Containerd != nil {
		for name := range s.Containerd.Containerd.Runtimes {
			s.Handlers[name] = nil
		}
	}
	if s.CRIO != nil {
		for name := range s.CRIO.Runtimes {
			s.Handlers[name] = nil
		}
	}
}

// askCRIO reads the configuration that CRI-O serves over plain HTTP on the same socket.
func askCRIO(ctx context.Context, h *host.Host, socket string) *ConfigOfCRIO {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, h, socket) },
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/config", nil)
	if err != nil {
		return nil
	}
	response, err := client.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 4<<20))
	if err != nil || response.StatusCode != http.StatusOK {
		return nil
	}
	config, _ := ParseCRIO(data)
	return config
}
