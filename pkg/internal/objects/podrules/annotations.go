package podrules

import (
	"fmt"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

// WeakeningRule names the rule that refuses the annotations with which a pod's author could weaken the sandbox.
const WeakeningRule = "weakening-annotations"

var annotationVariables = []Variable{
	{"harmless", Literal(kata.HarmlessAnnotations)},
	// This is kata.NeedsPermission in CEL.
	{"restricted", fmt.Sprintf(`$annotations.filter(key, key.startsWith(%q) ? key == %q : key.startsWith(%q) && !(key in $harmless))`,
		kata.HypervisorPrefix, kata.VirtiofsdArgsAnnotation, kata.AnnotationPrefix)},
	// A pod that is older than the policy keeps what it has.
	{"changed", `$restricted.filter(key, !(key in $stored) || $stored[key] != $annotations[key])`},
	{"weakening", `$changed.filter(key, !($className + "/" + key in $allowed))`},
}

var annotationRules = []Rule{{
	Name: WeakeningRule, Subject: "annotations", Answer: No,
	when:    `size($weakening) > 0`,
	refuses: `true`,
	message: `class {$className} does not allow the annotation {$weakening...}, which can weaken the sandbox:
		remove it, or have an admin add it to the class's allowedAnnotations in the CcRuntime`,
}, {
	Name: "own-configuration", Subject: kata.ConfigPathAnnotation, Answer: No,
	when: Literal(kata.ConfigPathAnnotation) + ` in $annotations`,
	message: `would replace the class's Kata configuration, so containerd drops it and Kata 4.0 ignores it:
		make a class with the settings that you need`,
}}
