package cri

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

const removalTimeout = 2 * time.Minute

// RemoveFinished has the runtime remove the sandboxes of some handlers that have stopped, with their containers.
func RemoveFinished(ctx context.Context, h *host.Host, socket string, handlers []string) error {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	conn, err := connect(h, socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	client := runtimeapi.NewRuntimeServiceClient(conn)
	stopped := &runtimeapi.PodSandboxFilter{State: &runtimeapi.PodSandboxStateValue{State: runtimeapi.PodSandboxState_SANDBOX_NOTREADY}}
	list, err := client.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{Filter: stopped})
	if err != nil {
		return fmt.Errorf("listing the pods: %w", err)
	}
	var failures []error
	for _, sandbox := range list.GetItems() {
		if !slices.Contains(handlers, handlerOf(ctx, client, sandbox)) {
			continue
		}
		if _, err := client.RemovePodSandbox(ctx, &runtimeapi.RemovePodSandboxRequest{PodSandboxId: sandbox.GetId()}); err != nil {
			failures = append(failures, fmt.Errorf("pod %s/%s: %w", sandbox.GetMetadata().GetNamespace(), sandbox.GetMetadata().GetName(), err))
		}
	}
	return errors.Join(failures...)
}

// handlerOf is empty for a sandbox that has gone meanwhile. CRI-O leaves the CRI's field empty, and names the handler only in its verbose status.
func handlerOf(ctx context.Context, client runtimeapi.RuntimeServiceClient, sandbox *runtimeapi.PodSandbox) string {
	var info struct {
		Spec struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"runtimeSpec"`
	}
	if answer, err := client.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: sandbox.GetId(), Verbose: true}); err == nil {
		_ = json.Unmarshal([]byte(answer.GetInfo()["info"]), &info) // Another runtime's may have another form.
	}
	return cmp.Or(sandbox.GetRuntimeHandler(), info.Spec.Annotations["io.kubernetes.cri-o.RuntimeHandler"])
}
