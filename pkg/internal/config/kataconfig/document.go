package kataconfig

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// document is the part of a Kata configuration that we read or write.
type document struct {
	Hypervisor map[string]hypervisor `toml:"hypervisor,omitempty"`
	Agent      map[string]agent      `toml:"agent,omitempty"`
	Runtime    *runtime              `toml:"runtime,omitempty"`
}

type agent struct {
	EnableDebug            bool     `toml:"enable_debug,omitempty"`
	DebugConsole           bool     `toml:"debug_console_enabled,omitempty"`
	CreateTimeout          int64    `toml:"create_container_timeout,omitempty"`
	Tracing                bool     `toml:"enable_tracing,omitempty"`
	PipeSize               int64    `toml:"container_pipe_size,omitempty"`
	HubTimeout             int64    `toml:"cdh_api_timeout,omitempty"`
	HubTimeoutMilliseconds *int64   `toml:"cdh_api_timeout_ms,omitempty"`
	LaunchTimeout          int64    `toml:"launch_process_timeout,omitempty"`
	VisibleDevices         bool     `toml:"visible_cdi_devices,omitempty"`
	RegistryAuthFile       string   `toml:"image_registry_auth_file,omitempty"`
	MemAgent               memAgent `toml:"mem_agent,omitempty"`
}

// memAgent has two names for its switch.
type memAgent struct {
	Enable bool `toml:"enable,omitempty"`
	Alias  bool `toml:"mem_agent_enable,omitempty"`
}

type runtime struct {
	Hypervisor     string   `toml:"hypervisor_name,omitempty"`
	EnableDebug    bool     `toml:"enable_debug,omitempty"`
	ForceGuestPull bool     `toml:"experimental_force_guest_pull,omitempty"`
	KubeletRoot    string   `toml:"kubelet_root_dir,omitempty"`
	NoSeccomp      *bool    `toml:"disable_guest_seccomp,omitempty"`
	Experimental   []string `toml:"experimental,omitempty"`
	CreateTimeout  int64    `toml:"create_container_timeout,omitempty"`
	PodResources   string   `toml:"pod_resource_api_sock,omitempty"`
	SizesAtBoot    bool     `toml:"static_sandbox_resource_mgmt,omitempty"`
}

// hypervisor has nil for a key that is absent, since a drop-in may set one to "".
type hypervisor struct {
	Path              *string     `toml:"path,omitempty"`
	Kernel            *string     `toml:"kernel,omitempty"`
	Image             *string     `toml:"image,omitempty"`
	Initrd            *string     `toml:"initrd,omitempty"`
	Firmware          *string     `toml:"firmware,omitempty"`
	FirmwareVolume    *string     `toml:"firmware_volume,omitempty"`
	Jailer            *string     `toml:"jailer_path,omitempty"`
	VirtioFSDaemon    *string     `toml:"virtio_fs_daemon,omitempty"`
	SharedFS          *string     `toml:"shared_fs,omitempty"`
	KernelParams      *string     `toml:"kernel_params,omitempty"`
	VerityParams      string      `toml:"kernel_verity_params,omitempty"`
	InitData          string      `toml:"initdata,omitempty"`
	NoSELinux         *bool       `toml:"disable_guest_selinux,omitempty"`
	DefaultMemory     int64       `toml:"default_memory,omitempty"`
	EnableDebug       bool        `toml:"enable_debug,omitempty"`
	EnableAnnotations []string    `toml:"enable_annotations,omitempty"`
	Flash             []string    `toml:"pflashes,omitempty"`
	ValidHypervisors  []string    `toml:"valid_hypervisor_paths,omitempty"`
	ValidDaemons      []string    `toml:"valid_virtio_fs_daemon_paths,omitempty"`
	ValidJailers      []string    `toml:"valid_jailer_paths,omitempty"`
	Extensions        []Extension `toml:"guest_extension_images,omitempty"`
	RootFSType        string      `toml:"rootfs_type,omitempty"`
	RootDriver        string      `toml:"vm_rootfs_driver,omitempty"`
	BlockDriver       string      `toml:"block_device_driver,omitempty"`
	NoNVDIMM          bool        `toml:"disable_image_nvdimm,omitempty"`
	Confidential      bool        `toml:"confidential_guest,omitempty"`
	IOMMU             bool        `toml:"enable_iommu,omitempty"`
	LegacySerial      bool        `toml:"use_legacy_serial,omitempty"`
	DefaultVCPUs      float32     `toml:"default_vcpus,omitempty"`
	OverheadVCPUs     float32     `toml:"overhead_vcpus,omitempty"`
}

// Extension is an image that the guest mounts beside its own.
type Extension struct {
	Name         string `toml:"name"`
	Path         string `toml:"path"`
	VerityParams string `toml:"verity_params"`
}

func hypervisorName(config []byte) (string, error) {
	var parsed document
	if err := toml.Unmarshal(config, &parsed); err != nil {
		return "", err
	}
	if parsed.Runtime != nil {
		if _, found := parsed.Hypervisor[parsed.Runtime.Hypervisor]; found {
			return parsed.Runtime.Hypervisor, nil
		}
	}
	if len(parsed.Hypervisor) == 0 {
		return "", errors.New("it has no [hypervisor.*] table")
	}
	return slices.Min(slices.Collect(maps.Keys(parsed.Hypervisor))), nil
}

// settings are the tables of a document that one shim reads.
type settings struct {
	hypervisor
	agent   agent
	runtime runtime
}

// read lays a file over the document. Like Kata, the parser replaces each value that the file has, and keeps the others.
// Unlike Kata, it does not skip a byte order mark by itself.
func (d *document) read(file []byte) error {
	return toml.Unmarshal(bytes.TrimPrefix(file, []byte("\uFEFF")), d)
}

func (d *document) settings(hypervisor string) settings {
	return settings{d.Hypervisor[hypervisor], d.Agent["kata"], *cmp.Or(d.Runtime, &runtime{})}
}

// load returns the settings of one file.
func load(hypervisor string, file []byte) (settings, error) { return loadAll(hypervisor, file, nil) }

func text(value *string) string {
	if value == nil {
		return ""
	}
	return *value
}

func (h hypervisor) paths() (required, optional []string) {
	required = append([]string{text(h.Path), text(h.Kernel), text(h.Image), text(h.Initrd),
		text(h.Firmware), text(h.FirmwareVolume), text(h.Jailer)}, h.Flash...)
	for _, extension := range h.Extensions {
		required = append(required, extension.Path)
	}
	optional = slices.Concat(h.ValidHypervisors, h.ValidDaemons, h.ValidJailers)
	if h.SharedFS == nil || strings.HasPrefix(*h.SharedFS, "virtio-fs") {
		required = append(required, text(h.VirtioFSDaemon))
	} else {
		optional = append(optional, text(h.VirtioFSDaemon))
	}
	return absolute(required), absolute(optional)
}

func (s settings) features() result.Features {
	var features result.Features
	for feature, disabled := range map[result.Feature]*bool{result.Seccomp: s.runtime.NoSeccomp, result.SELinux: s.NoSELinux} {
		if disabled != nil {
			features = features.With(result.Features{feature: result.SupportIf(!*disabled)})
		}
	}
	return features
}

func absolute(names []string) (kept []string) {
	for _, name := range names {
		if path.IsAbs(name) {
			kept = append(kept, path.Clean(name))
		}
	}
	return kept
}
