package kataconfig

import (
	"maps"
	"reflect"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// unmeasuredKeys are common settings that are known to stay on the host. Any other may reach the guest's kernel command line.
var unmeasuredKeys = []string{"enable_annotations", "create_container_timeout", "dial_timeout", "dial_timeout_ms", "reconnect_timeout_ms", "initdata"}

// MayMeasureDifferently reports whether two kataConfigs differ in more than their layout and the keys that no TEE measures.
func MayMeasureDifferently(shim kata.Shim, a, b string) bool {
	ignored := unmeasuredKeys
	if shim.TEE == result.SNP {
		// For TDX, some releases of QEMU write the memory's size into the kernel that is measured.
		ignored = append(slices.Clone(ignored), "default_memory", "default_maxmemory")
	}
	return !reflect.DeepEqual(settingsBut(ignored, a), settingsBut(ignored, b))
}

// settingsBut returns a TOML text's values by their dotted keys. The keys are the user's, so no type can describe them.
func settingsBut(ignored []string, text string) map[string]any {
	var document map[string]any
	_ = toml.Unmarshal([]byte(text), &document) // A text that is not TOML has been refused.
	return flatten(document, "", ignored)
}

func flatten(table map[string]any, prefix string, ignored []string) map[string]any {
	flat := map[string]any{}
	for key, value := range table {
		if inner, isTable := value.(map[string]any); isTable {
			maps.Copy(flat, flatten(inner, prefix+key+".", ignored))
		} else if !slices.Contains(ignored, key) {
			flat[prefix+key] = value
		}
	}
	return flat
}
