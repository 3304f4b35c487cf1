package main

import (
	"context"
	"errors"
	"strings"

	taskapi "github.com/containerd/containerd/api/runtime/task/v3"
	"github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2/task"
	"github.com/containerd/containerd/v2/pkg/shim"
	"github.com/containerd/containerd/v2/pkg/shutdown"
	"github.com/containerd/containerd/v2/plugins"
	"github.com/containerd/plugin"
	"github.com/containerd/plugin/registry"
	"github.com/containerd/ttrpc"
)

func init() {
	registry.Register(&plugin.Registration{
		Type: plugins.TTRPCPlugin, ID: "task",
		Requires: []plugin.Type{plugins.EventPlugin, plugins.InternalPlugin},
		InitFn:   newService,
	})
}

// service is runc's task service behind Kata's checks.
type service struct{ taskapi.TTRPCTaskService }

func newService(ic *plugin.InitContext) (any, error) {
	publisher, publisherErr := ic.GetByID(plugins.EventPlugin, "publisher")
	stopper, stopperErr := ic.GetByID(plugins.InternalPlugin, "shutdown")
	if err := errors.Join(publisherErr, stopperErr); err != nil {
		return nil, err
	}
	runc, err := task.NewTaskService(ic.Context, publisher.(shim.Publisher), stopper.(shutdown.Service))
	return service{runc}, err
}

func (s service) Create(ctx context.Context, request *taskapi.CreateTaskRequest) (*taskapi.CreateTaskResponse, error) {
	if err := boot(request.Options.GetValue(), request.Bundle); err != nil {
		return nil, err
	}
	request.Options = nil // They are Kata's, and runc would refuse them.
	for _, rootfs := range request.Rootfs {
		// Kata leaves an image from nydus to the guest, so its shim needs no FUSE helper on the host.
		if strings.HasPrefix(rootfs.Type, "fuse.") {
			rootfs.Type = "overlay"
		}
	}
	return s.TTRPCTaskService.Create(ctx, request)
}

// RegisterTTRPC serves version 2 of the task API, as Kata does. Its messages are those of version 3.
func (s service) RegisterTTRPC(server *ttrpc.Server) error { //nolint:unparam // containerd's interface has the result
	server.RegisterService("containerd.task.v2.Task", &ttrpc.ServiceDesc{Methods: map[string]ttrpc.Method{
		"State": method(s.State), "Create": method(s.Create), "Start": method(s.Start), "Delete": method(s.Delete),
		"Pids": method(s.Pids), "Pause": method(s.Pause), "Resume": method(s.Resume), "Kill": method(s.Kill),
		"Exec": method(s.Exec), "ResizePty": method(s.ResizePty), "CloseIO": method(s.CloseIO), "Update": method(s.Update),
		"Wait": method(s.Wait), "Stats": method(s.Stats), "Connect": method(s.Connect), "Shutdown": method(s.Shutdown),
	}})
	return nil
}

func method[Request, Response any](call func(context.Context, *Request) (Response, error)) ttrpc.Method {
	return func(ctx context.Context, unmarshal func(any) error) (any, error) {
		request := new(Request)
		if err := unmarshal(request); err != nil {
			return nil, err
		}
		return call(ctx, request)
	}
}
