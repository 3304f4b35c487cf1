package controlplane

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 5 * time.Minute
	pollInterval = 50 * time.Millisecond
	logTailBytes = 8 << 10
)

// Process is a program that runs in the background, with its output in a file.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

func startProcess(logPath string, env []string, program string, args ...string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Stop and Running report the outcome.
		close(p.exited)
	}()
	return p, nil
}

// await polls until ready holds. If it never does, the process is killed.
func (p *Process) await(ctx context.Context, ready func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !ready(ctx) {
		select {
		case <-time.After(pollInterval):
			continue
		case <-p.exited:
		case <-ctx.Done():
			p.Kill()
		}
		log := p.Log()
		return fmt.Errorf("%s did not become ready (%s):\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, log[max(0, len(log)-logTailBytes):])
	}
	return nil
}

// Running reports whether the process is still there.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Kill ends the process as a crash would.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have exited already.
	<-p.exited
}

// Stop sends SIGTERM, and fails unless the process then exits with 0.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have exited already.
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		p.Kill()
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("%s after SIGTERM: %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState)
	}
	return nil
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// AnonymousMemory returns the bytes of heap and stack that the process now has
// resident. It leaves out the program's file, which the kernel can evict. It needs Linux.
func (p *Process) AnonymousMemory() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	figure, _, _ := strings.Cut(rest, "kB")
	kib, err := strconv.ParseInt(strings.TrimSpace(figure), 10, 64)
	return kib << 10, err
}

// CPUTime returns the processor time that the process used. Call it after Stop or Kill.
func (p *Process) CPUTime() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
