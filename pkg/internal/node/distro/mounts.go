package distro

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

// nearest returns a path with its links followed or, if the host lacks it, the closest parent that the host has.
func (r Root) nearest(hostPath string) (resolved, local string, err error) {
	resolved, err = r.Resolve(hostPath)
	if err != nil {
		return "", "", err
	}
	for resolved != "/" && !r.Exists(resolved) {
		resolved = path.Dir(resolved)
	}
	local, err = r.Local(resolved)
	return resolved, local, err
}

// CheckWritable says why a file or directory could not be changed, or made. It returns nil if it could.
func (r Root) CheckWritable(hostPath string) error {
	resolved, local, err := r.nearest(hostPath)
	if err != nil {
		return err
	}
	// Flatcar's /usr is read-only at every boot, even if it is not where its image is being built.
	if strings.HasPrefix(resolved+"/", "/usr/") && r.System().ID == "flatcar" {
		err = unix.EROFS
	} else {
		err = unix.Access(local, unix.W_OK)
	}
	if err != nil {
		return &fs.PathError{Op: "write in", Path: resolved, Err: err}
	}
	return nil
}

// ForbidsPrograms reports whether a path is, or would be, on a filesystem that is mounted noexec.
// If the root itself is, it is a directory for an image build, whose mounts say nothing.
func (r Root) ForbidsPrograms(hostPath string) bool {
	isNoExec := func(name string) bool {
		var mount unix.Statfs_t
		_, local, err := r.nearest(name)
		return err == nil && unix.Statfs(local, &mount) == nil && mount.Flags&unix.ST_NOEXEC != 0
	}
	return isNoExec(hostPath) && !isNoExec("/")
}

// SameFilesystem reports whether two paths are, or would be, on one filesystem.
func (r Root) SameFilesystem(a, b string) bool {
	var stats [2]unix.Stat_t
	for i, name := range []string{a, b} {
		if _, local, err := r.nearest(name); err != nil || unix.Stat(local, &stats[i]) != nil {
			return false
		}
	}
	return stats[0].Dev == stats[1].Dev
}

var configArgument = regexp.MustCompile(`\s--?(config|c)(=|\s+)("[^"]*"|\S+)`)

// avoidReadOnlyConfig gives the host the layout ReadOnlyFile, if containerd's file cannot be written and systemd can start it with another.
func (r Root) avoidReadOnlyConfig(host *Host) {
	if host.Layout != PlainFile || !r.Exists(host.Config) || !errors.Is(r.CheckWritable(host.Config), unix.EROFS) {
		return
	}
	if started := r.launchOf(host.Service); started.execStart != "" && started.program() == plainContainerd.program {
		host.Layout, host.Source, host.Config = ReadOnlyFile, host.Config, ConfigCopy
		oneLine := strings.ReplaceAll(started.execStart, "\\\n", " ")
		host.ExecStart = configArgument.ReplaceAllString(oneLine, "") + " --config " + ConfigCopy
	}
}
