package cri

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// ConfigOfCRIO is part of CRI-O's table crio.runtime.
type ConfigOfCRIO struct {
	DefaultRuntime string `toml:"default_runtime"`
	SELinux        *bool  `toml:"selinux"`
	Runtimes       map[string]struct {
		AllowedAnnotations []string `toml:"allowed_annotations"`
	} `toml:"runtimes"`
	Workloads map[string]struct {
		ActivationAnnotation string   `toml:"activation_annotation"`
		AllowedAnnotations   []string `toml:"allowed_annotations"`
	} `toml:"workloads"`
}

// ParseCRIO reads a CRI-O configuration file.
func ParseCRIO(data []byte) (*ConfigOfCRIO, error) {
	var file struct {
		CRIO struct {
			Runtime ConfigOfCRIO `toml:"runtime"`
		} `toml:"crio"`
	}
	if err := toml.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	return &file.CRIO.Runtime, nil
}

// WorkloadList returns the workloads in name order.
func (c *ConfigOfCRIO) WorkloadList() []result.Workload {
	var list []result.Workload
	for _, name := range slices.Sorted(maps.Keys(c.Workloads)) {
		workload := c.Workloads[name]
		list = append(list, result.Workload{Name: name, ActivationAnnotation: workload.ActivationAnnotation, AllowedAnnotations: workload.AllowedAnnotations})
	}
	return list
}

// DefaultAnnotations are those that the default handler allows every pod.
func (c *ConfigOfCRIO) DefaultAnnotations() []string {
	return c.Runtimes[cmp.Or(c.DefaultRuntime, "runc")].AllowedAnnotations
}
