package distro

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// Root is a host's root directory. Its methods take host paths, and follow
// symbolic links as the host would, so that none leads out of it.
type Root string

// Local returns the path at which this process finds a host's file.
func (r Root) Local(hostPath string) (string, error) {
	return securejoin.SecureJoin(r.dir(), hostPath)
}

// Resolve returns a host path with no symbolic link in it.
func (r Root) Resolve(hostPath string) (string, error) {
	local, err := r.Local(hostPath)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(r.dir(), local)
	return path.Join("/", relative), err
}

// ReadFile reads a host's file. Its errors name the host path.
func (r Root) ReadFile(hostPath string) ([]byte, error) {
	local, err := r.Local(hostPath)
	if err != nil {
		return nil, onHost(err, hostPath)
	}
	data, err := os.ReadFile(local)
	return data, onHost(err, hostPath)
}

// Exists reports whether the host has a file or directory.
func (r Root) Exists(hostPath string) bool {
	local, err := r.Local(hostPath)
	if err != nil {
		return false
	}
	_, err = os.Lstat(local)
	return err == nil
}

// Glob lists the directory entries that match an absolute pattern, in order.
func (r Root) Glob(pattern string) []string {
	dir, name := path.Split(path.Clean(pattern))
	parents := []string{dir}
	if strings.ContainsAny(dir, "*?[") {
		parents = r.Glob(dir)
	}
	var matches []string
	for _, parent := range parents {
		local, err := r.Local(parent)
		if err != nil {
			continue
		}
		entries, _ := os.ReadDir(local) // As with filepath.Glob, what cannot be read does not match.
		for _, entry := range entries {
			if matched, _ := path.Match(name, entry.Name()); matched {
				matches = append(matches, path.Join(parent, entry.Name()))
			}
		}
	}
	return matches
}

// Command prepares one of the host's programs to run with the host's root as its own.
func (r Root) Command(ctx context.Context, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	cmd.WaitDelay = time.Second
	if r.dir() != "/" {
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: r.dir()}
	}
	return cmd
}

// ScratchDir makes a directory on the host. It prefers /run, where what a killed installer leaves is gone at the next boot.
func (r Root) ScratchDir() (local, hostPath string, err error) {
	for _, parent := range []string{"/run", "/tmp"} {
		local, err = r.Local(parent)
		if err != nil {
			continue
		}
		local, err = os.MkdirTemp(local, "ccruntime-check-")
		if err == nil {
			return local, path.Join(parent, filepath.Base(local)), nil
		}
	}
	return "", "", err
}

func (r Root) dir() string {
	if absolute, err := filepath.Abs(string(r)); err == nil {
		return absolute
	}
	return string(r)
}

// text returns a file's content. Detection treats a file that cannot be read as empty.
func (r Root) text(hostPath string) string {
	data, _ := r.ReadFile(hostPath)
	return string(data)
}

func onHost(err error, hostPath string) error {
	if pathErr, ok := err.(*os.PathError); ok { //nolint:errorlint // Only the outermost path is rewritten.
		return &os.PathError{Op: pathErr.Op, Path: hostPath, Err: pathErr.Err}
	}
	return err
}
