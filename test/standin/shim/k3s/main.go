//go:build linux

// Command k3s stands in for a k3s agent around a real containerd and kubelet. It
// has k3s's paths, renders its template at each start, imports image archives, and
// exits when either child does.
package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"text/template"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
	"sigs.k8s.io/yaml"
)

// base is like that of k3s 1.33, which imports no drop-in.
//
//go:embed base.toml.tmpl
var base string

const socket = "/run/k3s/containerd/containerd.sock"

type settings struct {
	DataDir string `json:"data-dir"`
	Socket  string `json:"-"`
}

func main() {
	runtime.LockOSThread() // The children die with the thread that started them.
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := run(stopping)
	stopped := stopping.Err() != nil
	stop()
	if !stopped {
		log.Fatal(err)
	}
}

func run(stopping context.Context) error {
	s := settings{DataDir: "/var/lib/rancher/k3s", Socket: socket}
	data, err := os.ReadFile("/etc/rancher/k3s/config.yaml")
	if err != nil {
		return err
	}
	if err := yaml.Unmarshal(data, &s); err != nil {
		return err
	}
	config := filepath.Join(s.DataDir, "agent/etc/containerd/config.toml")
	if err := render(config, s); err != nil {
		return err
	}
	bin := filepath.Join(s.DataDir, "data/current/bin")
	if err := os.Setenv("PATH", bin+":"+os.Getenv("PATH")); err != nil {
		return err
	}

	children, ctx := errgroup.WithContext(stopping)
	start(ctx, children, filepath.Join(bin, "containerd"), "containerd", "--config", config)
	for !isServing(ctx) {
		select {
		case <-ctx.Done():
			return children.Wait()
		case <-time.After(50 * time.Millisecond):
		}
	}
	archives, err := newImporter(filepath.Join(s.DataDir, "agent/images"))
	if err != nil {
		return err
	}
	archives.load(ctx, archives.dir)
	go archives.follow(ctx)

	// As in k3s, the process list shows no kubelet.
	start(ctx, children, "/usr/bin/kubelet", "embedded", "--config=/etc/kubernetes/kubelet.yaml",
		"--kubeconfig=/etc/kubernetes/kubeconfig", "--container-runtime-endpoint=unix://"+socket)
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return err
	}
	// Both must be gone, with their socket and port, before the service starts again.
	return children.Wait()
}

func render(config string, s settings) error {
	text, err := os.ReadFile(filepath.Join(filepath.Dir(config), "config-v3.toml.tmpl"))
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(`{{ template "base" . }}`)
	} else if err != nil {
		return err
	}
	templates := template.New("user")
	template.Must(templates.New("base").Parse(base))
	if _, err := templates.Parse(string(text)); err != nil {
		return err
	}
	var rendered bytes.Buffer
	if err := errors.Join(templates.Execute(&rendered, s), os.MkdirAll(filepath.Dir(config), 0o700)); err != nil {
		return err
	}
	return os.WriteFile(config, rendered.Bytes(), 0o600)
}

// start runs a child until it exits, which ends the context, or until the context ends.
func start(ctx context.Context, children *errgroup.Group, program string, args ...string) {
	cmd := exec.CommandContext(ctx, program)
	cmd.Args, cmd.Stdout, cmd.Stderr = args, os.Stdout, os.Stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	err := cmd.Start()
	children.Go(func() error {
		if err == nil {
			err = cmd.Wait()
		}
		return fmt.Errorf("%s exited: %w", args[0], err)
	})
}

// isServing asks over the CRI, as k3s does. containerd listens before its CRI is ready, and a kubelet that meets it then exits.
func isServing(ctx context.Context) bool {
	connection, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return false
	}
	defer connection.Close()
	_, err = cri.NewRuntimeServiceClient(connection).Version(ctx, &cri.VersionRequest{})
	// With no CRI at all, the kubelet is left to fail.
	return err == nil || status.Code(err) == codes.Unimplemented
}
