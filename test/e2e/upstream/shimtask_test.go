//go:build e2e

package upstream

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"time"

	task "github.com/containerd/containerd/api/runtime/task/v2"
	runtimeoptions "github.com/containerd/containerd/api/types/runtimeoptions/v1"
	"github.com/containerd/ttrpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// shimHandler is what a container runtime knows of a class.
type shimHandler struct{ binary, config string }

const sandboxSpec = `{"ociVersion": "1.1.0", "root": {"path": "rootfs"},
"process": {"args": ["/pause"], "cwd": "/", "user": {"uid": 0, "gid": 0}, "capabilities": {}},
"linux": {"cgroupsPath": "/pod/%[1]s", "resources": {}, "namespaces": [{"type": "network"}]},
"annotations": {%[2]s"io.kubernetes.cri.container-type": "sandbox", "io.kubernetes.cri.sandbox-id": "%[1]s"}}`

// createSandbox starts a shim and asks it for a sandbox, as containerd does.
// It returns once the shim has started its hypervisor, or else with the shim's error.
func (h *kataHost) createSandbox(handler shimHandler, annotations ...string) (launch, error) {
	id := strings.ToLower(rand.Text())
	bundle := "/run/bundles/" + id
	h.write(bundle+"/config.json", fmt.Sprintf(sandboxSpec, id, strings.Join(append(annotations, ""), ", ")))
	h.write(bundle+"/rootfs/pause", "")
	h.write(bundle+"/log", "")
	stop := h.start(fmt.Sprintf(`cd %s
%s -namespace k8s.io -address /run/containerd.sock -publish-binary /bin/true -id %s start >starting
mv starting started; sleep infinity`, bundle, handler.binary, id))
	defer stop()
	h.await("the shim's address", func() bool { return h.read(bundle+"/started") != "" })
	address := strings.TrimPrefix(strings.TrimSpace(h.read(bundle+"/started")), "unix://")
	client := ttrpc.NewClient(must(net.Dial("unix", h.socket(address))))
	defer client.Close()

	options := &anypb.Any{TypeUrl: "runtimeoptions.v1.Options", Value: must(proto.Marshal(&runtimeoptions.Options{ConfigPath: handler.config}))}
	return h.untilLaunch(func(ctx context.Context) error {
		_, err := task.NewTaskClient(client).Create(ctx, &task.CreateTaskRequest{ID: id, Bundle: bundle, Options: options})
		return err
	})
}

// untilLaunch gives up a request once a hypervisor has started, since no guest will answer the shim.
func (h *kataHost) untilLaunch(request func(context.Context) error) (launch, error) {
	ctx, cancel := context.WithTimeout(h.t.Context(), 45*time.Second)
	defer cancel()
	failed := make(chan error, 1)
	go func() { failed <- request(ctx) }()
	h.await("the shim", func() bool { return len(failed) > 0 || h.read("/tmp/launched") != "" })
	if got := h.takeLaunch(); got.command != "" {
		return got, nil
	}
	err := <-failed
	if err == nil {
		h.t.Fatal("the shim made a sandbox with no hypervisor")
	}
	return launch{}, err
}
