// Package podrules is the one table of what a Kata class cannot give a pod. Each rule is written once, in CEL.
// The operator publishes the table in admission policies, and `ccruntime check` evaluates it.
//
// The rules use only the CEL of Kubernetes 1.30. In their text, $name stands for variables.name.
package podrules

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Answer says whether a pod gets something.
type Answer string

// The answers.
const (
	Yes     Answer = "yes"
	Unknown Answer = "unknown"
	No      Answer = "no"
)

// Rule finds one thing that a pod does not get, or may not. If its Answer is Yes, it is only a note, which no policy has.
type Rule struct {
	Name string
	// Subject is the pod's field or annotation.
	Subject string
	Answer  Answer
	// when is true of a pod that the rule is about.
	when string
	// refuses is true where the API server refuses such a pod. It is empty for a rule that only warns.
	refuses string
	// message gives the cause, and what to write instead. In it, {$name} is a value, and {$name...} a list of names.
	message string
}

// RefusalNotice follows the message of a rule that refuses, where it is told ahead of the refusal.
const RefusalNotice = ". The API server refuses such a pod"

// Variable is a named expression. It may use the inputs, and the variables before it.
type Variable struct{ Name, Expression string }

// The inputs are variables that whoever runs the rules must define.
const (
	// InputTemplate is a pod or a pod template, with the API server's defaults.
	InputTemplate = "template"
	// InputClaims lists the names of a StatefulSet's volumeClaimTemplates.
	InputClaims = "claims"
	// InputClass is a Class.
	InputClass = "facts"
	// InputUnpacked is the true summary of the pod's initdata. It is empty in the API server.
	InputUnpacked = "unpacked"
	// InputAllowed lists what the classes allow, each as CLASS/ANNOTATION.
	InputAllowed = "allowed"
	// InputStored holds the annotations that a pod had before an update.
	InputStored = "stored"
	// InputNamespaceLabels holds those of the pod's namespace.
	InputNamespaceLabels = "namespaceLabels"
)

var podVariables = []Variable{
	{"spec", `$template.spec`},
	{"className", `$spec.runtimeClassName`},
	{"annotations", `$template.?metadata.?annotations.orValue({})`},
	{"labels", `$template.?metadata.?labels.orValue({})`},
	{"initContainers", `$spec.?initContainers.orValue([])`},
	{"containers", `$initContainers + $spec.containers`},
	{"isOnCRIO", `$facts.isOnCRIO == "true"`},
}

// Rules is the table.
var Rules = slices.Concat(annotationRules, storageRules, sizingRules, hostRules, guestRules)

// Variables returns all that the rules use, in order.
func Variables() []Variable {
	all := slices.Concat(podVariables, annotationVariables, storageVariables, sizingVariables, hostVariables, initDataVariables, guestVariables)
	for i := range all {
		all[i].Expression = Expand(all[i].Expression)
	}
	return all
}

var (
	variableName = regexp.MustCompile(`\$([a-z]\w*)`)
	lineBreak    = regexp.MustCompile(`\s*\n\s*`)
	placeholder  = regexp.MustCompile(`\{(\$[\w.]*\w)(\.\.\.)?\}`)
)

// Expand turns the text of a rule into one line of CEL.
func Expand(text string) string {
	return variableName.ReplaceAllString(lineBreak.ReplaceAllString(text, " "), "variables.$1")
}

// Applies is the CEL that is true of a pod that the rule is about.
func (r Rule) Applies() string { return Expand(r.when) }

// Refuses is the CEL that is true where such a pod is refused. It is empty for a rule that only warns.
func (r Rule) Refuses() string { return Expand(r.refuses) }

// Message is the CEL that makes the rule's message.
func (r Rule) Message() string {
	// The API server drops a long message, so a long list is cut short.
	const names = `(size(LIST) > 5 ? LIST[0] + " and " + string(size(LIST) - 1) + " more" : LIST.join(", "))`
	var parts []string
	rest := lineBreak.ReplaceAllString(r.message, " ")
	for _, found := range placeholder.FindAllStringSubmatch(rest, -1) {
		var text string
		text, rest, _ = strings.Cut(rest, found[0])
		value := "string(" + found[1] + ")"
		if found[2] != "" {
			value = strings.ReplaceAll(names, "LIST", found[1])
		}
		parts = append(parts, Literal(text), Expand(value))
	}
	parts = slices.DeleteFunc(append(parts, Literal(rest)), func(part string) bool { return part == `""` })
	return strings.Join(parts, " + ")
}

// Literal writes a string, or a list or map, for CEL, which reads JSON's form of one.
func Literal[T string | []string | map[string]int | InitData | Class](value T) string {
	data, _ := json.Marshal(value) // These types always encode.
	if string(data) == "null" {
		return "[]"
	}
	return string(data)
}

// annotation is the CEL for the value of one of the pod's annotations, which is "" if it has none.
func annotation(key string) string { return `$annotations[?` + Literal(key) + `].orValue("")` }
