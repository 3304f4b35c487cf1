package resolve

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// checkShim checks a class's name, and the shim that it is made from.
func checkShim(f *Findings, class declaredClass) {
	name, shim, shimPath := class.name(), class.shim(), class.path.Child("shim")
	hasPrefix := strings.HasPrefix(name, classPrefix)
	switch {
	case name == names.AliasClass:
		f.refuse(class.namePath, "%s is the alias of the default class: list %s instead, and set spec.config.defaultRuntimeClassName to it", name, defaultClass)
	case !hasPrefix && class.Shim != "":
		f.refuse(class.namePath, "%q must start with %s, as in %[2]s%[1]s", name, classPrefix)
	case !hasPrefix:
		f.refuse(class.namePath, "%q must be named %s<shim>, such as %s", name, classPrefix, classPrefix+nearestShim(shim.Name))
	case !shim.CanServeAs(kata.Lookup(name)):
		f.refuse(shimPath, "the name %s promises confidentiality that the shim %s does not give: rename the class, or use the shim %s",
			name, shim.Name, nearestShim(kata.Lookup(name).Name))
	case shim.Known:
	case class.Shim != "":
		f.warn(shimPath, "%s is not a known Kata shim, and installs only if the payload has it; the nearest known is %s", shim.Name, nearestShim(shim.Name))
	default:
		f.warn(class.namePath, "%s is not a known Kata shim, and installs only if the payload has it; the nearest known is %s. For a name of your own, set shim",
			name, classPrefix+nearestShim(shim.Name))
	}
}

func nearestShim(name string) string {
	const rustSuffix = "-runtime-rs"
	family, rust := strings.CutSuffix(name, rustSuffix)
	nearest, _ := spelling.Nearest(family, Substitutes(family, kata.Families(), kata.Lookup))
	if rust {
		return nearest + rustSuffix
	}
	return nearest
}

// Substitutes returns the candidates that a hint may offer for a mistyped class.
// If the name sounds confidential, or is a typo of one that is, so are they; and if it names a TEE, they have that one.
func Substitutes(name string, candidates []string, shimOf func(string) kata.Shim) []string {
	meant := kata.Lookup(name)
	nearest, isTypo := spelling.Nearest(meant.Name, kata.Families())
	mayMeanConfidential := isTypo && kata.Lookup(nearest).IsConfidential()
	return slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool {
		shim := shimOf(candidate)
		return !shim.CanServeAs(meant) || mayMeanConfidential && !shim.IsConfidential()
	})
}
