//go:build linux

// Package vm runs one of the lab's VMs for a test, which must be running as
// root under test/lab/netns.sh.
package vm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// HostAddress is where a guest and the test can both reach the test's servers.
const HostAddress = "10.77.0.1"

// patience covers the slowest step, a boot that installs, on a busy machine.
const patience = 12 * time.Minute

// The network namespace is the suite's own, so its ports are free.
var startedVMs atomic.Int32

const firstPort = 2200

// Options say which machine to start. The zero value is the SELinux VM, as fast as it can run.
type Options struct {
	// Disk is a directory as disk.sh makes one.
	Disk string
	// Nested gives the machine a processor on which its kernel's KVM works.
	Nested bool
	// Tap names the device that the machine's second network card is plugged into.
	Tap string
}

// VM is one machine, whose disk lasts until the test ends.
type VM struct {
	t testing.TB
	Options
	accelerator, dir string
	port             int
	login            *ssh.ClientConfig

	boots  int
	client *ssh.Client
	kill   context.CancelFunc
	// stopped is closed when QEMU has ended.
	stopped chan struct{}
}

// Start boots a new machine. If the test fails, it logs the console and the journal.
func Start(t testing.TB, options Options) *VM {
	t.Helper()
	if os.Getenv("CCRUNTIME_LAB_NETNS") == "" {
		t.Fatal("the VM needs a network namespace of its own: run make e2e-vm")
	}
	v := &VM{t: t, Options: options, dir: t.TempDir(), port: firstPort + int(startedVMs.Add(1))}
	if v.Disk == "" {
		v.Disk = strings.TrimSpace(string(v.script(nil, "disk.sh")))
	}
	v.accelerator = "nested"
	if !v.Nested {
		v.accelerator = strings.TrimSpace(string(v.script(nil, "accelerator.sh")))
	}
	var err error
	if v.login, err = readLogin(v.Disk); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(v.stop)
	v.boot()
	return v
}

func scriptPath(name string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), name)
}

func (v *VM) script(stdin []byte, name string, args ...string) []byte {
	v.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(scriptPath(name), args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		v.t.Fatalf("%s: %v\n%s", name, err, &stderr)
	}
	return out
}

func readLogin(disk string) (*ssh.ClientConfig, error) {
	private, keyErr := os.ReadFile(filepath.Join(disk, "key"))
	public, hostErr := os.ReadFile(filepath.Join(disk, "host.pub"))
	if err := errors.Join(keyErr, hostErr); err != nil {
		return nil, err
	}
	key, keyErr := ssh.ParsePrivateKey(private)
	host, _, _, _, hostErr := ssh.ParseAuthorizedKey(public)
	login := &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.FixedHostKey(host)}
	login.HostKeyAlgorithms = []string{ssh.KeyAlgoED25519}
	// The cheapest choices under emulation.
	login.KeyExchanges, login.Ciphers = []string{ssh.KeyExchangeCurve25519}, []string{ssh.CipherChaCha20Poly1305}
	return login, errors.Join(keyErr, hostErr)
}

// boot returns when systemd has finished every job of the boot.
func (v *VM) boot() {
	v.t.Helper()
	ctx, kill := context.WithCancel(context.Background())
	var messages bytes.Buffer
	qemu := exec.CommandContext(ctx, scriptPath("boot.sh"), v.Disk, v.dir, strconv.Itoa(v.port), v.accelerator)
	qemu.Env = append(os.Environ(), "LAB_VM_TAP="+v.Tap)
	qemu.Stdout, qemu.Stderr = &messages, &messages
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stopped := make(chan struct{})
	v.kill, v.stopped = kill, stopped
	go func() {
		defer close(stopped)
		// Pdeathsig fires when the parent thread ends, so this one must last.
		runtime.LockOSThread()
		fmt.Fprintf(&messages, "QEMU ended: %v", qemu.Run())
	}()

	v.boots++
	for deadline := time.After(patience); bytes.Count(v.console(), []byte("lab: ssh is listening")) < v.boots; {
		select {
		case <-stopped:
			v.t.Fatalf("the VM did not boot: %s", &messages)
		case <-deadline:
			v.t.Fatal("the VM did not get as far as ssh")
		case <-time.After(100 * time.Millisecond):
		}
	}
	// sshd has a deadline of its own for the handshake.
	client, err := ssh.Dial("tcp", "127.0.0.1:"+strconv.Itoa(v.port), v.login)
	if err != nil {
		v.t.Fatalf("logging in to the VM: %v", err)
	}
	v.client = client
	v.Run(`state=$(systemctl is-system-running --wait) || [ "$state" = degraded ]`)
}

// console is empty until QEMU has made the file.
func (v *VM) console() []byte {
	text, _ := os.ReadFile(filepath.Join(v.dir, "console.log"))
	return text
}

// Reboot shuts the machine down cleanly, and boots it again.
func (v *VM) Reboot() {
	v.t.Helper()
	// The connection may end before the command does.
	out, err := v.Try("systemctl reboot --no-block", nil)
	v.client.Close()
	v.client = nil
	select {
	case <-v.stopped:
	case <-time.After(patience):
		v.t.Fatalf("the VM did not shut down: %v\n%s", err, out)
	}
	v.kill()
	v.boot()
}

func (v *VM) stop() {
	if v.t.Failed() {
		console := v.console()
		v.t.Logf("console:\n%s", console[max(0, len(console)-8000):])
	}
	if v.client != nil && v.t.Failed() {
		journal, err := v.try("systemctl --failed --no-legend; journalctl -b -n 150 --no-pager --no-hostname -o short-monotonic", nil, time.Minute)
		v.t.Logf("journal (%v):\n%s", err, journal)
	}
	if v.client != nil {
		v.client.Close()
	}
	v.kill()
	<-v.stopped
}

// Try runs a bash script as root, stopping at its first failure, and returns its
// trimmed stdout. The error has its stderr.
func (v *VM) Try(script string, stdin io.Reader) (string, error) {
	return v.try(script, stdin, patience)
}

func (v *VM) try(script string, stdin io.Reader, limit time.Duration) (string, error) {
	client := v.client
	defer time.AfterFunc(limit, func() { client.Close() }).Stop()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	var stderr bytes.Buffer
	session.Stdin, session.Stderr = stdin, &stderr
	out, err := session.Output("set -eo pipefail\n" + script)
	if err != nil {
		err = fmt.Errorf("%s\n%w\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Run is Try for a script that must succeed.
func (v *VM) Run(script string) string {
	v.t.Helper()
	return v.Feed(script, nil)
}

// Feed is Run with input.
func (v *VM) Feed(script string, stdin []byte) string {
	v.t.Helper()
	out, err := v.Try(script, bytes.NewReader(stdin))
	if err != nil {
		v.t.Fatalf("in the VM: %v", err)
	}
	return out
}

// Await runs a script again and again until it succeeds.
func (v *VM) Await(script string) {
	v.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(3 * time.Second) {
		_, err := v.Try(script, nil)
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			v.t.Fatalf("in the VM, never: %v", err)
		}
	}
}

// Ignite returns, as a tar, the files that the real Ignition makes of a config.
func (v *VM) Ignite(config []byte) []byte {
	v.t.Helper()
	return v.script(config, "ignition.sh", strings.TrimSpace(string(v.script(nil, "root.sh"))))
}
