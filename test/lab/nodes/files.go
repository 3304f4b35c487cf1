//go:build linux

package nodes

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// WriteFile makes or replaces one of the node's files.
func (n *Node) WriteFile(name, content string) { n.Put(payload.File(name, content)) }

// Put makes or replaces files and links. It never writes in place: nodes share their /usr by hard links.
func (n *Node) Put(entries ...payload.Entry) {
	n.c.t.Helper()
	for _, entry := range entries {
		entry.Name = strings.TrimPrefix(entry.Name, "/")
		if err := os.Remove(filepath.Join(n.Root, entry.Name)); !errors.Is(err, fs.ErrNotExist) {
			n.c.must(err)
		}
		n.c.must(payload.WriteEntries(n.Root, []payload.Entry{entry}))
	}
}

// Delete removes files or links.
func (n *Node) Delete(names ...string) {
	n.c.t.Helper()
	for _, name := range names {
		n.c.must(os.Remove(filepath.Join(n.Root, name)))
	}
}

// ReadFile returns "" for a file that the node lacks.
func (n *Node) ReadFile(name string) string {
	n.c.t.Helper()
	data, err := os.ReadFile(filepath.Join(n.Root, name))
	if !errors.Is(err, fs.ErrNotExist) {
		n.c.must(err)
	}
	return string(data)
}

// volatile is what the kubelet, containerd and systemd write in the course of their work.
var volatile = []string{"/tmp", "/var/tmp", "/var/log", "/var/lib/kubelet", "/var/lib/containerd", "/var/lib/cni", "/var/lib/systemd", K3sDataDir + "/agent/containerd"}

// Files describes each of the node's files: its mode, owner and content. It leaves out the given directories.
func (n *Node) Files(except ...string) map[string]string {
	n.c.t.Helper()
	files := map[string]string{}
	n.c.must(filepath.Walk(n.Root, func(local string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(local, n.Root)
		if err != nil {
			return err
		}
		if info.IsDir() && (slices.Contains(volatile, name) || slices.Contains(except, name)) {
			return fs.SkipDir
		}
		content, err := summary(local, info)
		owner := info.Sys().(*syscall.Stat_t)
		files[name] = fmt.Sprintf("%s %d:%d %s", info.Mode(), owner.Uid, owner.Gid, content)
		return err
	}))
	return files
}

func summary(local string, info fs.FileInfo) (string, error) {
	if info.Mode()&fs.ModeSymlink != 0 {
		return os.Readlink(local)
	}
	if !info.Mode().IsRegular() {
		return "", nil
	}
	file, err := os.Open(local)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, file)
	return fmt.Sprintf("%d bytes, CRC %x", size, sum.Sum32()), err
}
