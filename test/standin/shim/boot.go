package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/syslog"
	"os"
	"path/filepath"
	"strings"

	runtimeoptions "github.com/containerd/containerd/api/types/runtimeoptions/v1"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/pelletier/go-toml/v2"
	"google.golang.org/protobuf/proto"
)

type hypervisor struct{ Path, Kernel, Image, Initrd string }

// boot opens the files that a VM would start from, and tells the container
// which they were, in KATA_CONFIG and KATA_KERNEL.
func boot(encodedOptions []byte, bundle string) error {
	var options runtimeoptions.Options
	if err := proto.Unmarshal(encodedOptions, &options); err != nil {
		return fmt.Errorf("the handler's options: %w", err)
	}
	vm, err := loadConfig(options.ConfigPath)
	if err != nil {
		return fmt.Errorf("the handler's ConfigPath: %w", err)
	}
	if err := reachSyslog(); err != nil {
		return err
	}
	for _, name := range []string{vm.Path, cmp.Or(vm.Image, vm.Initrd)} {
		if _, err := os.Stat(name); err != nil {
			return fmt.Errorf("%s: %w", options.ConfigPath, err)
		}
	}
	kernel, err := os.ReadFile(vm.Kernel)
	if err != nil {
		return fmt.Errorf("%s: %w", options.ConfigPath, err)
	}
	return addEnvironment(filepath.Join(bundle, "config.json"), "KATA_CONFIG="+options.ConfigPath, "KATA_KERNEL="+strings.TrimSpace(string(kernel)))
}

// reachSyslog fails on a host with no syslog socket, as Kata's Go shim does. runtime-rs needs none.
func reachSyslog() error {
	program, err := os.Executable()
	if err != nil || strings.Contains(program, "/runtime-rs/") {
		return err
	}
	log, err := syslog.New(syslog.LOG_INFO, "kata")
	if err != nil {
		return err
	}
	return log.Close()
}

// loadConfig lays each file of config.d over the configuration.
func loadConfig(name string) (hypervisor, error) {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return hypervisor{}, err
	}
	dropIns, err := filepath.Glob(filepath.Join(filepath.Dir(name), "config.d", "*"))
	if err != nil {
		return hypervisor{}, err
	}
	var vm hypervisor
	for _, file := range append([]string{name}, dropIns...) {
		var config struct {
			Hypervisor map[string]struct{ Path, Kernel, Image, Initrd *string }
		}
		data, err := os.ReadFile(file)
		if err == nil {
			err = toml.Unmarshal(data, &config)
		}
		if err != nil {
			return hypervisor{}, fmt.Errorf("%s: %w", file, err)
		}
		for _, h := range config.Hypervisor {
			// An empty value replaces an earlier one too.
			vm = hypervisor{*cmp.Or(h.Path, &vm.Path), *cmp.Or(h.Kernel, &vm.Kernel), *cmp.Or(h.Image, &vm.Image), *cmp.Or(h.Initrd, &vm.Initrd)}
		}
	}
	return vm, nil
}

func addEnvironment(specFile string, variables ...string) error {
	data, err := os.ReadFile(specFile)
	if err != nil {
		return err
	}
	var spec specs.Spec
	if err := json.Unmarshal(data, &spec); err != nil {
		return err
	}
	spec.Process.Env = append(spec.Process.Env, variables...)
	if data, err = json.Marshal(spec); err != nil {
		return err
	}
	return os.WriteFile(specFile, data, 0o600)
}
