package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// kataConfig is as much of Kata's configuration as we check.
type kataConfig struct {
	Hypervisor map[string]hypervisorConfig `toml:"hypervisor"`
}

type hypervisorConfig struct {
	DefaultMemory uint32 `toml:"default_memory"`
	SharedFS      string `toml:"shared_fs"`
}

var kataTables = []string{"agent", "factory", "hypervisor", "runtime"}

// hypervisorTables gives the [hypervisor.*] table by the first word of a shim's name.
var hypervisorTables = map[string]string{
	"qemu": "qemu", "clh": "clh", "fc": "firecracker", "dragonball": "dragonball", "remote": "remote",
}

// checkKata looks for settings with which the class would install, yet its pods fail.
func (f *Findings) checkKata(class declaredClass, handler nodespec.Class) {
	shim := kata.Lookup(class.name())
	hypervisor := f.readKataConfig(class, shim)

	overhead := class.nativeOverhead()
	memory := overhead.Memory()
	memoryPath := class.path.Child("overhead").Key("memory")
	const killed = "so the VM can be killed for using memory that its guest sees"
	switch {
	case hypervisor.DefaultMemory > 0:
		if memory.CmpInt64(int64(hypervisor.DefaultMemory)<<20) < 0 {
			f.warn(memoryPath, "%s is below the default_memory of %d MiB in kataConfig, %s: set it to %[2]dMi or more", memory, hypervisor.DefaultMemory, killed)
		}
	case shim.TEE != "":
		// A confidential guest's memory is all claimed, and Kata's figure is its default_memory.
		if memory.Cmp(resource.MustParse(shim.Memory)) < 0 {
			f.warn(memoryPath, "%s is below Kata's %s for this shim, %s: raise it, or lower default_memory in kataConfig", memory, shim.Memory, killed)
		}
	}

	pullsInGuest := handler.GuestPull || handler.ForceGuestPull || handler.Snapshotter != ""
	if shim.TEE != "" && !pullsInGuest && hypervisor.SharedFS == "" {
		f.warn(class.path, "%s shares no files with its host, so its guest must pull the images: set pulltype to guest-pull for CRI-O, and snapshotter to nydus for containerd", class.name())
	}
}

// readKataConfig returns what the class's own TOML sets for its hypervisor.
func (f *Findings) readKataConfig(class declaredClass, shim kata.Shim) hypervisorConfig {
	if class.KataConfig == "" {
		return hypervisorConfig{}
	}
	path := class.path.Child("kataConfig")
	var tables map[string]any
	var config kataConfig
	if err := toml.Unmarshal([]byte(class.KataConfig), &tables); err != nil {
		f.refuse(path, "is not valid TOML: %s%s", lineOf(err), strings.TrimPrefix(err.Error(), "toml: "))
		return hypervisorConfig{}
	}
	if err := toml.Unmarshal([]byte(class.KataConfig), &config); err != nil {
		f.refuse(path, "%sa value has the wrong type: hypervisor holds tables, default_memory is a number of MiB, and shared_fs a string", lineOf(err))
		return hypervisorConfig{}
	}
	for table := range tables {
		if !slices.Contains(kataTables, table) {
			f.warn(path, "Kata has no top-level %q: put settings under a table such as [hypervisor.qemu], [agent.kata] or [runtime]", table)
		}
	}

	family, _, _ := strings.Cut(shim.Name, "-")
	own, known := hypervisorTables[family]
	for table, hypervisor := range config.Hypervisor {
		if !known && len(config.Hypervisor) == 1 {
			return hypervisor
		}
		if known && table != own {
			f.warn(path, "%s does not run the hypervisor %q: use [hypervisor.%s]", class.name(), table, own)
		}
	}
	return config.Hypervisor[own]
}

func lineOf(err error) string {
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return fmt.Sprintf("line %d: ", line)
	}
	return ""
}
