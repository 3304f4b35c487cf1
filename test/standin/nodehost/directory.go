package nodehost

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ccruntime/ccruntime/test/standin/crio"
)

// Directory is a Host on which the real installer runs, with the stand-in
// CRI-O. It has no service manager, and so serves the MachineConfig method.
type Directory struct {
	// Root is the host's root.
	Root string

	scratch, installer string
	payloads           map[string]string

	mu      sync.Mutex
	owned   []string
	runtime *crio.Server
}

const (
	stateDir  = "/var/lib/ccruntime"
	stockCRIO = "[crio.runtime]\ndefault_runtime = \"runc\"\n[crio.runtime.runtimes.runc]\n"
)

// KilledCode is the exit code of a container that was killed.
const KilledCode = 137

// NewDirectory lays out a host with KVM under an empty directory, with /opt a
// link as on RHCOS. Payloads maps images, by digest, to their root filesystems.
func NewDirectory(dir, installer string, payloads map[string]string) (*Directory, error) {
	d := &Directory{Root: filepath.Join(dir, "root"), scratch: dir, installer: installer, payloads: payloads}
	return d, errors.Join(
		d.write("/etc/crio/crio.conf.d/00-default", stockCRIO),
		d.write("/etc/os-release", "ID=rhcos\n"),
		d.write("/dev/kvm", ""),
		os.MkdirAll(d.path("/sys/module"), 0o755),
		os.MkdirAll(d.path("/var/opt"), 0o755),
		os.Symlink("var/opt", d.path("/opt")),
	)
}

func (d *Directory) path(name string) string { return filepath.Join(d.Root, name) }

// write replaces a file in one step, as the MCO and the boot script do, since the installer may be reading it.
func (d *Directory) write(name, content string) error {
	draft := filepath.Join(d.scratch, rand.Text())
	if err := errors.Join(os.MkdirAll(filepath.Dir(d.path(name)), 0o755), os.WriteFile(draft, []byte(content), 0o644)); err != nil {
		return err
	}
	return os.Rename(draft, d.path(name))
}

// WriteFiles implements Host. Like the MCO, it leaves directories behind.
func (d *Directory) WriteFiles(files map[string][]byte) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range d.owned {
		if _, stays := files[name]; !stays {
			err = errors.Join(err, os.Remove(d.path(name)))
		}
	}
	d.owned = nil
	for name, content := range files {
		d.owned, err = append(d.owned, name), errors.Join(err, d.write(name, string(content)))
	}
	return err
}

// PowerOn implements Host.
func (d *Directory) PowerOn(_ Platform, bootID string) error {
	return d.write("/proc/sys/kernel/random/boot_id", bootID+"\n")
}

// RestartRuntime implements Host.
func (d *Directory) RestartRuntime() (err error) {
	d.Halt()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runtime, err = crio.Start(crio.Options{Root: d.Root})
	return err
}

// Halt implements Host.
func (d *Directory) Halt() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.runtime != nil {
		d.runtime.Stop()
		d.runtime = nil
	}
}

// Handlers implements Host.
func (d *Directory) Handlers() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.runtime == nil {
		return nil
	}
	return slices.DeleteFunc(d.runtime.Config.Handlers(), func(name string) bool { return name == "runc" })
}

// ShimError implements Host. The stand-in CRI-O offers only handlers whose shim is there.
func (d *Directory) ShimError(string) string { return "" }

// Revision implements Host.
func (d *Directory) Revision() string {
	revision, _ := os.ReadFile(d.path(stateDir + "/revision")) // It is absent unless an install is whole.
	return strings.TrimSpace(string(revision))
}

// SetBootError implements Host.
func (d *Directory) SetBootError(cause string) error {
	const name = stateDir + "/boot-error"
	if cause != "" {
		return d.write(name, cause)
	}
	if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RunInstaller implements Host.
func (d *Directory) RunInstaller(ctx context.Context, call Call) ([]byte, int32) {
	dir, err := os.MkdirTemp(d.scratch, "run-")
	if err != nil {
		return []byte(err.Error()), KilledCode
	}
	specFile, resultFile := filepath.Join(dir, "nodespec.json"), filepath.Join(dir, "termination-log")
	if err := errors.Join(os.WriteFile(specFile, call.Spec, 0o644), os.WriteFile(resultFile, nil, 0o644)); err != nil {
		return []byte(err.Error()), KilledCode
	}
	args := append([]string{string(call.Action), "--root", d.Root, "--result-file", resultFile}, call.flags()...)
	if call.Spec != nil {
		args = append(args, "--spec", specFile)
	}
	if call.Image != "" {
		args = append(args, "--payload", d.payloads[call.Image])
	}
	cmd := exec.CommandContext(ctx, d.installer, args...)
	log, _ := cmd.CombinedOutput() // The exit code tells.
	result, err := os.ReadFile(resultFile)
	if err != nil || len(result) == 0 {
		result = log
	}
	return result, int32(cmd.ProcessState.ExitCode())
}

func (c Call) flags() (flags []string) {
	if c.Retry != "" {
		flags = append(flags, "--retry", c.Retry)
	}
	if c.Adopt {
		flags = append(flags, "--adopt")
	}
	if c.NoRestart {
		flags = append(flags, "--no-restart")
	}
	return flags
}
