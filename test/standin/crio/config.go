package crio

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/pelletier/go-toml/v2"
)

// Config is the part of CRI-O's [crio.runtime] table that the stand-in understands.
type Config struct {
	DefaultRuntime string              `toml:"default_runtime"`
	Runtimes       map[string]Handler  `toml:"runtimes"`
	Workloads      map[string]Workload `toml:"workloads"`

	storageDriver  string
	storageOptions []string
}

// Handler is a [crio.runtime.runtimes.NAME] table.
type Handler struct {
	Path                         string   `toml:"runtime_path"`
	Type                         string   `toml:"runtime_type"`
	Root                         string   `toml:"runtime_root"`
	ConfigPath                   string   `toml:"runtime_config_path"`
	PrivilegedWithoutHostDevices bool     `toml:"privileged_without_host_devices"`
	PullImage                    bool     `toml:"runtime_pull_image"`
	CreateTimeout                int64    `toml:"container_create_timeout"`
	AllowedAnnotations           []string `toml:"allowed_annotations"`
	// DefaultAnnotations are those of each sandbox, unless its pod has the same key.
	DefaultAnnotations map[string]string `toml:"default_annotations"`
}

// defaultCreateTimeout is the seconds that CRI-O fills in for a handler that sets none.
const defaultCreateTimeout = 240

// Workload is a [crio.runtime.workloads.NAME] table.
type Workload struct {
	ActivationAnnotation string   `toml:"activation_annotation"`
	AllowedAnnotations   []string `toml:"allowed_annotations"`
}

type document struct {
	CRIO struct {
		Driver  string   `toml:"storage_driver,omitempty"`
		Options []string `toml:"storage_option,omitempty"`
		Runtime Config   `toml:"runtime"`
	} `toml:"crio"`
}

// Check reads the configuration as `crio config` does. That looks at no handler's files, and not at the storage.
func Check(o Options) (Config, error) {
	config := Config{DefaultRuntime: "runc", Runtimes: map[string]Handler{"runc": {Type: "oci"}}, Workloads: map[string]Workload{}}
	files, err := o.configFiles()
	if err != nil {
		return Config{}, err
	}
	for _, file := range files {
		if err := config.merge(filepath.Join(o.Root, file)); err != nil {
			return Config{}, fmt.Errorf("unable to decode configuration %s: %w", file, err)
		}
	}
	if _, ok := config.Runtimes[config.DefaultRuntime]; !ok {
		return Config{}, fmt.Errorf("default_runtime %q has no table", config.DefaultRuntime)
	}
	for name, workload := range config.Workloads {
		if err := workload.validate(o); err != nil {
			return Config{}, fmt.Errorf("workload %s: %w", name, err)
		}
	}
	return config, nil
}

// Load reads the configuration under root as CRI-O does when it starts. There is
// a warning for each dropped handler, and an error where CRI-O would die.
func Load(root string) (Config, []string, error) { return load(Options{Root: root}) }

func load(o Options) (config Config, warnings []string, err error) {
	config, err = Check(o)
	if err != nil {
		return Config{}, nil, err
	}
	if err := config.checkStorage(o.Root); err != nil {
		return Config{}, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(config.Runtimes)) {
		handler := config.Runtimes[name]
		handler.CreateTimeout = cmp.Or(handler.CreateTimeout, defaultCreateTimeout)
		config.Runtimes[name] = handler
		if err := handler.validate(o); err != nil {
			warnings = append(warnings, fmt.Sprintf("runtime handler %s is being ignored: %v", name, err))
			delete(config.Runtimes, name)
		}
	}
	if _, ok := config.Runtimes[config.DefaultRuntime]; !ok {
		return Config{}, warnings, fmt.Errorf("default_runtime %q is not a valid handler", config.DefaultRuntime)
	}
	return config, warnings, nil
}

// configFiles lists crio.conf, then every drop-in at any depth, whatever its name.
func (o Options) configFiles() ([]string, error) {
	var files []string
	for _, top := range []string{cmp.Or(o.ConfigFile, "/etc/crio/crio.conf"), cmp.Or(o.ConfigDir, "/etc/crio/crio.conf.d")} {
		err := fs.WalkDir(os.DirFS(o.Root), strings.TrimPrefix(top, "/"), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, "/"+name)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

// merge replaces whole tables, and ignores unknown keys.
func (c *Config) merge(file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var parsed document
	parsed.CRIO.Runtime.DefaultRuntime = c.DefaultRuntime
	if err := toml.Unmarshal(data, &parsed); err != nil {
		return err
	}
	c.DefaultRuntime = parsed.CRIO.Runtime.DefaultRuntime
	c.storageDriver, c.storageOptions = cmp.Or(parsed.CRIO.Driver, c.storageDriver), append(c.storageOptions, parsed.CRIO.Options...)
	maps.Copy(c.Runtimes, parsed.CRIO.Runtime.Runtimes)
	maps.Copy(c.Workloads, parsed.CRIO.Runtime.Workloads)
	return nil
}

func (w Workload) validate(o Options) error {
	if w.ActivationAnnotation == "" {
		return errors.New("activation_annotation is empty")
	}
	return o.validateAnnotations(w.AllowedAnnotations)
}

var shimName = regexp.MustCompile(`containerd-shim-[a-zA-Z0-9+-]+-v2`)

func (h Handler) validate(o Options) error {
	switch {
	case !slices.Contains([]string{"", "oci", "vm", "pod"}, h.Type):
		return fmt.Errorf("invalid runtime_type %q", h.Type)
	case h.Type == "vm" && !shimName.MatchString(path.Base(h.Path)):
		return fmt.Errorf("runtime_path %q is not named containerd-shim-*-v2", h.Path)
	case h.Type != "vm" && h.ConfigPath != "":
		return errors.New("runtime_config_path needs runtime_type vm")
	}
	for _, name := range []string{h.Path, h.ConfigPath} {
		if name == "" {
			continue
		}
		resolved, err := securejoin.SecureJoin(o.Root, name)
		if err == nil {
			_, err = os.Stat(resolved)
		}
		if err != nil {
			return err
		}
	}
	return o.validateAnnotations(h.AllowedAnnotations)
}

var knownAnnotations = strings.Fields(`
	io.kubernetes.cri-o.userns-mode io.kubernetes.cri-o.Devices io.kubernetes.cri-o.ShmSize
	io.kubernetes.cri-o.UnifiedCgroup io.kubernetes.cri-o.cgroup2-mount-hierarchy-rw
	io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel io.kubernetes.cri-o.seccompNotifierAction
	io.kubernetes.cri-o.umask io.kubernetes.cri-o.LinkLogs io.containers.trace-syscall
	cpu-load-balancing.crio.io cpu-quota.crio.io irq-load-balancing.crio.io
	cpu-c-states.crio.io cpu-freq-governor.crio.io`)

func (o Options) validateAnnotations(annotations []string) error {
	for _, annotation := range annotations {
		if !slices.Contains(knownAnnotations, annotation) || annotation == o.LacksAnnotation {
			return fmt.Errorf("invalid allowed_annotation %q", annotation)
		}
	}
	return nil
}
