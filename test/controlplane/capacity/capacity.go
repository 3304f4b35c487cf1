// Package capacity says how many API servers this machine can run at once.
package capacity

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
)

const (
	// serverBytes covers kube-apiserver, etcd and a manager.
	serverBytes = 900 << 20
	// reservedBytes is left for the compiler and the test programs.
	reservedBytes = 2 << 30
	// A test mostly waits, so one core keeps several servers busy.
	serversPerCore = 4
	// The integration suite needs one server for OpenShift and one for plain Kubernetes.
	fewestServers = 2
	// Past this number, starting a server takes longer than the tests that it would run.
	mostServers = 24
	// assumedBytes stands in where there is no /proc, as on macOS.
	assumedBytes = 8 << 30
)

// Servers returns the number that fits the free memory and the cores, within any cgroup's limits.
func Servers() int { return servers(os.DirFS("/"), runtime.GOMAXPROCS(0)) }

func servers(root fs.FS, cores int) int {
	memory := freeMemory(root)
	for _, file := range memoryLimitFiles(root) {
		// A file is absent, or holds "max", where there is no limit.
		if limit, err := strconv.ParseInt(strings.TrimSpace(read(root, file)), 10, 64); err == nil {
			memory = min(memory, limit)
		}
	}
	fitInMemory := int((memory - reservedBytes) / serverBytes)
	return max(fewestServers, min(fitInMemory, cores*serversPerCore, mostServers))
}

func freeMemory(root fs.FS) int64 {
	_, rest, _ := strings.Cut(read(root, "proc/meminfo"), "MemAvailable:")
	figure, _, _ := strings.Cut(rest, "kB")
	kib, err := strconv.ParseInt(strings.TrimSpace(figure), 10, 64)
	if err != nil {
		return assumedBytes
	}
	return kib << 10
}

// memoryLimitFiles lists the limits of this process's cgroup and of all its parents, for cgroups v1 and v2.
func memoryLimitFiles(root fs.FS) (files []string) {
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		name, limitsMemory := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		if !limitsMemory {
			continue
		}
		dir := path.Join("sys/fs/cgroup", controller)
		for step := range strings.SplitSeq(group, "/") {
			dir = path.Join(dir, step)
			files = append(files, path.Join(dir, name))
		}
	}
	return files
}

// read returns no text for a file that this system lacks.
func read(root fs.FS, name string) string {
	content, _ := fs.ReadFile(root, name)
	return string(content)
}
