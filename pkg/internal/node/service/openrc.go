package service

import (
	"context"
	"os"
	"os/exec"
	"path"
	"strconv"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

type openRC struct {
	host   *host.Host
	exited chan struct{}
}

// OpenRC drives the host's OpenRC through rc-service.
func OpenRC(h *host.Host) Manager { return &openRC{host: h} }

func (o *openRC) Launch(_ context.Context, argv ...string) error {
	return o.host.Do("start", argv[0], func() error {
		cmd := exec.Command(argv[0], argv[1:]...)
		if err := o.host.Start(cmd); err != nil {
			return err
		}
		o.leaveContainer(cmd.Process.Pid)
		exited := make(chan struct{})
		o.exited = exited
		go func() {
			_ = cmd.Wait() // the outcome is in the record
			close(exited)
		}()
		return nil
	})
}

// leaveContainer moves a process to the root of each cgroup hierarchy, because
// every process in a container's cgroup is killed when the container ends.
func (o *openRC) leaveContainer(pid int) {
	const root = "/sys/fs/cgroup"
	dirs := []string{root}
	if !o.host.Exists(root + "/cgroup.controllers") {
		entries, _ := o.host.ReadDir(root)
		for _, entry := range entries {
			dirs = append(dirs, path.Join(root, entry.Name()))
		}
	}
	for _, dir := range dirs {
		if procs, err := o.host.Locate(dir + "/cgroup.procs"); err == nil && o.host.Exists(dir+"/cgroup.procs") {
			// Where it cannot move, it still outlives this process, and the next run resumes its work.
			_ = os.WriteFile(procs, []byte(strconv.Itoa(pid)), 0o644)
		}
	}
}

func (o *openRC) Launched(context.Context) bool {
	select {
	case <-o.exited:
		return false
	default:
		return o.exited != nil
	}
}

func (o *openRC) command(ctx context.Context, name, verb string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return o.host.Run(ctx, "", "rc-service", name, verb)
}

func (o *openRC) Restart(ctx context.Context, name string) error {
	if o.command(ctx, name, "restart") == nil {
		return nil
	}
	// A crashed service starts only once OpenRC has forgotten its state.
	if err := o.command(ctx, name, "zap"); err != nil {
		return err
	}
	return o.Start(ctx, name)
}

// Failed reads supervise-daemon's count of respawns, because a service that keeps exiting still shows as started.
func (o *openRC) Failed(_ context.Context, name string) bool {
	respawns, _ := strconv.Atoi(o.host.Text("/run/openrc/options/" + name + "/start_count")) // other services have none
	return respawns > 0
}

// Dependents lists none, as OpenRC restarts them itself.
func (o *openRC) Dependents(context.Context, string) []string { return nil }

func (o *openRC) Start(ctx context.Context, name string) error { return o.command(ctx, name, "start") }

func (o *openRC) Stop(ctx context.Context, name string) error { return o.command(ctx, name, "stop") }

// Reload has nothing to do, as OpenRC reads a service's script each time.
func (o *openRC) Reload(context.Context) error { return nil }

func (o *openRC) Log(_ context.Context, name string, since time.Time) string {
	return Tail(o.host, "/var/log/"+name+".log", since)
}

func (o *openRC) Close() {}
