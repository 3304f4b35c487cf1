package trustee

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// debugRisks finds guests that the reference values may cover, and that open themselves to the host.
func (t Trust) debugRisks() (risks []risk) {
	add := func(subject, fix string) {
		risks = append(risks, risk{
			cause: subject + " has debug settings, which give the host a shell in the guest or its agent's debug log",
			fix:   fix, flag: "--allow-debug-guests", isTaken: t.Waivers.DebugGuests,
		})
	}
	for _, grant := range t.Grants {
		if grant.Runtime == nil || t.IsComputed {
			continue
		}
		for _, class := range grant.Runtime.Classes {
			if t.hasValuesFor(class.Shim.TEE) && grant.isDebug(class) {
				add(fmt.Sprintf("%s: the class %s", grant.Source, class.Name),
					"Remove them from debug and kataConfig, and take the reference values from a guest without them")
			}
		}
	}
	for _, measurement := range t.Measurements {
		if hasDebugParameter(measurement.CommandLine) {
			add(measurement.Source+": the command line that was measured", "Measure a guest without them")
		}
	}
	return risks
}

func (t Trust) hasValuesFor(tee result.Feature) bool {
	switch tee {
	case result.SNP:
		return len(t.SNPDigests) > 0
	case result.TDX:
		return len(t.TDX) > 0
	}
	return false
}

func (g Grant) isDebug(class resolve.Class) bool {
	// A custom payload has no node spec, and so only the first of these.
	if g.Config.Debug || g.Runtime.Spec.Debug {
		return true
	}
	return slices.ContainsFunc(g.Runtime.Spec.Classes, func(handler nodespec.Class) bool {
		return handler.Name == class.Name && (handler.Debug || turnsOnDebug(handler.KataConfig))
	})
}

// turnsOnDebug reads a class's kataConfig, which is known to be TOML.
func turnsOnDebug(kataConfig string) bool {
	var config struct {
		Agent map[string]struct {
			Log     bool `toml:"enable_debug"`
			Console bool `toml:"debug_console_enabled"`
		} `toml:"agent"`
		Hypervisor map[string]struct {
			KernelParams string `toml:"kernel_params"`
		} `toml:"hypervisor"`
	}
	_ = toml.Unmarshal([]byte(kataConfig), &config)
	for _, hypervisor := range config.Hypervisor {
		if hasDebugParameter(hypervisor.KernelParams) {
			return true
		}
	}
	agent := config.Agent["kata"]
	return agent.Log || agent.Console
}

func hasDebugParameter(commandLine string) bool {
	return slices.ContainsFunc(strings.Fields(commandLine), func(word string) bool {
		return slices.Contains([]string{"agent.debug_console", "agent.log=debug", "agent.log=trace"}, word)
	})
}
