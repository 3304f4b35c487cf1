package host

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// LookPath finds one of the host's programs.
func (h *Host) LookPath(program string) (string, bool) {
	for dir := range strings.SplitSeq(searchPath, ":") {
		name := path.Join(dir, program)
		if info, err := h.Stat(name); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return name, true
		}
	}
	return "", false
}

// Run runs a program of the host that changes something.
func (h *Host) Run(ctx context.Context, stdin, program string, args ...string) error {
	return h.Do("run", program, func() error {
		_, err := h.Output(ctx, stdin, program, args...)
		return err
	})
}

// Output runs a program of the host, and returns what it printed.
func (h *Host) Output(ctx context.Context, stdin, program string, args ...string) (string, error) {
	name, found := h.LookPath(program)
	if !found {
		return "", fmt.Errorf("the host has no %s", program)
	}
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &out
	// A daemon that the program starts may keep the pipes open.
	cmd.WaitDelay = time.Second
	if err := h.Start(cmd); err != nil {
		return "", err
	}
	if err := cmd.Wait(); err != nil && !cmd.ProcessState.Success() {
		return "", fmt.Errorf("%w: %s", err, strings.TrimSpace(out.String()))
	}
	return out.String(), nil
}

// Start starts a command in a session of its own, with the host's root as its
// root and, on a live host, in the host's mount namespace.
func (h *Host) Start(cmd *exec.Cmd) error {
	cmd.Env, cmd.Dir = []string{"PATH=" + searchPath, "LC_ALL=C"}, "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if h.root == "/" {
		return cmd.Start()
	}
	namespace, live := h.mountNamespace()
	if !live {
		cmd.SysProcAttr.Chroot = h.root
		return cmd.Start()
	}
	defer namespace.Close()
	started := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS)
		}
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}()
	return <-started
}

// mountNamespace opens the namespace of the host's first process, if the root is that process's.
func (h *Host) mountNamespace() (*os.File, bool) {
	process, err := h.Locate("/proc/1")
	if err != nil {
		return nil, false
	}
	theirs, errTheirs := os.Stat(process + "/root")
	ours, errOurs := os.Stat(h.root)
	if errTheirs != nil || errOurs != nil || !os.SameFile(theirs, ours) {
		return nil, false
	}
	namespace, err := os.Open(process + "/ns/mnt")
	return namespace, err == nil
}
