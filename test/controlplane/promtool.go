package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Promtool returns the path of Prometheus's promtool: the one on PATH, or else
// Debian's, unpacked in the cache. conda-forge's build of Prometheus lacks it.
func Promtool() (string, error) {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path, nil
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "promtool")
	return path, locked(path+".lock", func() error {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		if err := unpackPromtool(path); err != nil {
			return fmt.Errorf("%w\nput promtool on PATH, or use a Debian machine that can download packages", err)
		}
		return nil
	})
}

// unpackPromtool installs nothing, because Debian's package would start a service.
// It keeps package lists of its own, so it needs neither root nor an earlier apt-get update.
func unpackPromtool(path string) error {
	work, err := os.MkdirTemp(filepath.Dir(path), "promtool-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.Mkdir(filepath.Join(work, "partial"), 0o755); err != nil {
		return err
	}
	apt := func(args ...string) error {
		_, err := output(work, "apt-get", append([]string{"-qq", "-o", "Dir::State::Lists=" + work, "-o", "Dir::Cache=" + work}, args...)...)
		return err
	}
	// One unreachable source fails the update, though the others may be enough.
	updateErr := apt("update")
	// Newer releases of Debian have a package for promtool alone.
	if apt("download", "promtool") != nil {
		if err := apt("download", "prometheus"); err != nil {
			return errors.Join(updateErr, err)
		}
	}
	if _, err := output(work, "sh", "-c", "dpkg-deb --extract ./*.deb files"); err != nil {
		return err
	}
	return os.Rename(filepath.Join(work, "files/usr/bin/promtool"), path)
}
