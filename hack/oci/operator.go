package oci

import (
	"debug/buildinfo"
	"fmt"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Where the programs are in the operator's image.
const (
	ManagerPath   = "/usr/bin/ccruntime"
	InstallerPath = "/usr/bin/ccruntime-node"
)

// Operator makes the operator's image from a directory that holds both
// programs, for the architecture that they were built for. Extra files go in too.
func Operator(binDir, version string, extra ...File) (v1.Image, error) {
	var files []File
	var arch string
	for _, target := range []string{ManagerPath, InstallerPath} {
		source := filepath.Join(binDir, path.Base(target))
		built, err := staticLinuxArch(source)
		if err != nil {
			return nil, err
		}
		if arch != "" && built != arch {
			return nil, fmt.Errorf("%s holds programs for both %s and %s: build both for one architecture", binDir, arch, built)
		}
		arch = built
		files = append(files, File{Source: source, Path: target, Executable: true})
	}
	return Build(arch, v1.Config{
		Entrypoint: []string{ManagerPath},
		Cmd:        []string{"manager"},
		Env:        []string{"PATH=/usr/bin"},
		User:       "65532:65532", // The kubelet can check runAsNonRoot only against a number.
		Labels: map[string]string{
			"org.opencontainers.image.title":       "ccruntime",
			"org.opencontainers.image.description": "Installs Kata and Confidential Containers on a cluster's nodes",
			"org.opencontainers.image.licenses":    "Apache-2.0",
			"org.opencontainers.image.version":     version,
		},
	}, append(files, extra...))
}

// staticLinuxArch refuses a program that could not start in an empty image.
func staticLinuxArch(program string) (string, error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", fmt.Errorf("%w: run make build", err)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["CGO_ENABLED"] != "0" {
		return "", fmt.Errorf("%s is not a static Linux program: build it with GOOS=linux CGO_ENABLED=0", program)
	}
	return settings["GOARCH"], nil
}
