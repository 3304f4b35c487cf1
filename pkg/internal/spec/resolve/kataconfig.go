package resolve

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

// checkKata looks for settings with which the class would install, yet its pods fail.
func checkKata(f *Findings, class declaredClass, release kata.Release) {
	shim, path := class.shim(), class.path.Child("kataConfig")
	if class.KataConfig != "" {
		findings, err := kataconfig.Check([]byte(class.KataConfig), kataconfig.Target{Shim: shim, Release: release})
		if err != nil {
			f.refuse(path, "is not valid TOML: %s%s", lineOf(err), strings.TrimPrefix(err.Error(), "toml: "))
		}
		for _, fault := range findings.Faults {
			f.refuse(path, "%s", fault)
		}
		for _, warning := range findings.Warnings {
			f.warn(path, "%s", warning)
		}
	}
	if shim.Hypervisor() == "dragonball" && release.Before(4, 3) {
		f.warn(class.path, "before Kata 4.3, a guest of Dragonball can escape to its node, and the payload is %s: use a newer payloadImage, or another shim", release)
	}
	overrides := kataconfig.ReadOverrides(shim, []byte(class.KataConfig))
	if class.CreateTimeoutSeconds > 0 && overrides.CreateTimeout > 0 && overrides.CreateTimeout != int64(class.CreateTimeoutSeconds) {
		f.warn(class.path.Child("createTimeoutSeconds"), "differs from create_container_timeout in kataConfig, which Kata uses instead: keep one")
	}
	checkMemory(f, class, overrides.Memory)
}

// checkMemory takes the guest's memory in MiB, or zero if the user has not set it.
func checkMemory(f *Findings, class declaredClass, guestMemory int64) {
	shim := class.shim()
	overhead := class.nativeOverhead()
	memory := overhead.Memory()
	memoryPath := class.path.Child("overhead").Key("memory")
	const killed = "so the VM can be killed for using memory that its guest sees"
	switch {
	case guestMemory > 0:
		if memory.CmpInt64(guestMemory<<20) < 0 {
			f.warn(memoryPath, "%s is below the default_memory of %d MiB in kataConfig, %s: set it to %[2]dMi or more", memory, guestMemory, killed)
		}
	case shim.TEE != "":
		// A confidential guest's memory is all claimed, and Kata's figure is its default_memory.
		if memory.Cmp(resource.MustParse(shim.Memory)) < 0 {
			f.warn(memoryPath, "%s is below Kata's %s for this shim, %s: raise it, or lower default_memory in kataConfig", memory, shim.Memory, killed)
		}
	}
}

func lineOf(err error) string {
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return fmt.Sprintf("line %d: ", line)
	}
	return ""
}
