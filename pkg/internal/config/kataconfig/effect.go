package kataconfig

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// rustGuestPull is the experiment that has runtime-rs pull in the guest.
const rustGuestPull = "force_guest_pull"

// Effect is what a shim makes of its configuration files.
type Effect struct {
	// Annotations is enable_annotations.
	Annotations []string
	// Features says whether the guest honours a pod's seccomp and SELinux settings, where the files say.
	Features result.Features
	// SharedFS is "none" if the host shares no files with the guest, and empty if the files do not say.
	SharedFS        string
	ForcesGuestPull bool
	// CreateTimeout is the seconds that Kata waits for a container, and Memory the guest's in MiB. Each is zero if the files do not say.
	CreateTimeout, Memory int64
	// AsksKubeletForDevices is false if the shim learns of a pod's GPUs only from its annotations.
	AsksKubeletForDevices bool
	// InitData is what runtime-rs gives a pod that brings none.
	InitData string
	// Initrd and KernelParams are empty if the files do not say.
	Initrd, KernelParams string
}

// BadDropIn is a file in config.d that the shim cannot read, so that it fails every pod.
type BadDropIn struct {
	Name  string
	Cause error
}

func (b BadDropIn) Error() string { return fmt.Sprintf("%s: %v", b.Name, b.Cause) }

// DropInDir is where the shim looks for the drop-ins of a configuration.
func DropInDir(config string) string { return path.Join(path.Dir(config), "config.d") }

// Read gives the effect of a configuration and its drop-ins, which are by file name.
func Read(shim kata.Shim, main []byte, dropIns map[string][]byte) (Effect, error) {
	name, err := hypervisorName(main)
	if err != nil {
		return Effect{}, err
	}
	effective, err := loadAll(name, main, dropIns)
	return effective.effect(shim), err
}

// ReadOverrides gives the effect of a user's TOML alone. What it cannot read has none.
func ReadOverrides(shim kata.Shim, text []byte) Effect {
	name := shim.Hypervisor()
	if name == "" {
		name, _ = hypervisorName(text)
	}
	overrides, _ := load(name, text)
	return overrides.effect(shim)
}

// loadAll reads the files as Kata does: the drop-ins last, in name order.
func loadAll(hypervisor string, main []byte, dropIns map[string][]byte) (settings, error) {
	var merged document
	if err := merged.read(main); err != nil {
		return settings{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		if err := merged.read(dropIns[name]); err != nil {
			return settings{}, BadDropIn{name, err}
		}
	}
	return merged.settings(hypervisor), nil
}

func (s settings) effect(shim kata.Shim) Effect {
	effect := Effect{
		Annotations: s.EnableAnnotations, Features: s.features(), SharedFS: text(s.SharedFS), Memory: s.DefaultMemory,
		ForcesGuestPull: s.runtime.ForceGuestPull, CreateTimeout: s.runtime.CreateTimeout, AsksKubeletForDevices: s.runtime.PodResources != "",
		InitData: s.InitData, Initrd: text(s.Initrd), KernelParams: text(s.KernelParams),
	}
	if shim.Rust {
		effect.ForcesGuestPull, effect.CreateTimeout = slices.Contains(s.runtime.Experimental, rustGuestPull), s.agent.CreateTimeout
	}
	return effect
}

// SharesFiles reports whether a shim with this configuration can give its guest the host's files.
func (e Effect) SharesFiles(shim kata.Shim) bool {
	if e.SharedFS == "" {
		// The Go shim's default is virtio-fs, and runtime-rs has none.
		return shim.CanShareFiles() && !shim.Rust
	}
	return shim.CanShareFiles() && e.SharedFS != "none"
}
