// Package agentpolicy reads the Rego that tells Kata's agent which of the host's requests to serve.
// It does not run the Rego. It looks for the mistakes of a policy's own author, and takes a rule
// that it does not understand for one that allows everything.
package agentpolicy

import (
	"errors"
	"slices"
)

// The rules by which the host can get a program of its own into a guest.
const (
	CreateContainer = "CreateContainerRequest"
	// Exec serves kubectl exec and cp, exec probes and exec hooks.
	Exec = "ExecProcessRequest"
	// SetPolicy replaces the policy with one that is not attested.
	SetPolicy = "SetPolicyRequest"
	// IgnoreFailures makes the agent serve the requests that the policy refuses.
	IgnoreFailures = "AllowRequestsFailingPolicy"
)

// Policy is the rules of one file. The zero value has none.
type Policy struct{ rules map[string][]definition }

// definition is one way for a rule to get a value. Each else of a rule is one more.
type definition struct {
	isDefault bool
	// isPartial is true of a rule that adds to a set or an object.
	isPartial  bool
	parameters []string
	// value is empty if it is the implied true.
	value tokens
	// body is empty if the value always holds.
	body tokens
}

// Parse takes the syntax of both Rego v0 and v1, as the agent does.
func Parse(text string) (Policy, error) {
	all, err := tokenize(text)
	if err != nil {
		return Policy{}, err
	}
	rules := all.rules()
	if len(rules) == 0 || rules[0].String() != "packageagent_policy" {
		return Policy{}, errors.New("it does not start with `package agent_policy`")
	}
	policy := Policy{rules: map[string][]definition{}}
	for _, rule := range rules[1:] {
		if !rule.startsWith("import") {
			policy.add(rule)
		}
	}
	return policy, nil
}

func (p Policy) add(rule tokens) {
	var head definition
	if rule.startsWith("default") && len(rule) > 1 {
		head.isDefault, rule = true, rule[1:]
	}
	name, rest := rule[0].text, rule[1:]
	if rest.startsWith("(") {
		head.parameters, rest = rest[0].inside.names(), rest[1:]
	}
	head.isPartial = len(rest) > 0 && !rest.startsWith(":=", "=", "if", "{")
	for hasElse := true; hasElse; {
		var branch tokens
		branch, rest, hasElse = rest.cut("else")
		value, bodies := splitBranch(branch)
		for _, body := range bodies {
			head.value, head.body = value, body
			p.rules[name] = append(p.rules[name], head)
		}
	}
}

// splitBranch reads `:= VALUE if BODY`, where each part is optional. It returns at least one body, which may be empty.
func splitBranch(branch tokens) (value tokens, bodies []tokens) {
	value, condition, hasIf := branch.cut("if")
	if hasIf && !condition.startsWith("{") {
		bodies = append(bodies, condition)
		condition = nil
	}
	// Rego v0 has no if, and allows several bodies in a row.
	for !hasIf && endsWithBody(value) {
		last := len(value) - 1
		value, condition = value[:last], append(condition, value[last])
	}
	for _, braces := range condition {
		bodies = append(bodies, braces.inside)
	}
	if len(bodies) == 0 {
		bodies = []tokens{nil}
	}
	_, value, _ = value.cut(":=", "=")
	return value, bodies
}

// endsWithBody tells a body from an object or a set, which follows an operator.
func endsWithBody(branch tokens) bool {
	last := len(branch) - 1
	if last < 0 || branch[last].text != "{" {
		return false
	}
	return last == 0 || branch[last-1].endsValue()
}

func (d definition) isFalse() bool { return !d.isPartial && d.value.String() == "false" }

// Defines reports whether the policy has a rule of that name. The agent fails a request that has none.
func (p Policy) Defines(rule string) bool { return len(p.rules[rule]) > 0 }

// NeverAllows reports whether the rule can be nothing but false or undefined.
func (p Policy) NeverAllows(rule string) bool {
	return !slices.ContainsFunc(p.rules[rule], func(d definition) bool { return !d.isFalse() })
}

// AllowsByDefault reports whether the rule has a default of true.
func (p Policy) AllowsByDefault(rule string) bool {
	return slices.ContainsFunc(p.rules[rule], func(d definition) bool { return d.isDefault && d.value.String() == "true" })
}

// AlwaysAllows reports whether the rule is true for every request.
func (p Policy) AlwaysAllows(rule string) bool {
	var holdsAlways bool
	for _, d := range p.rules[rule] {
		isTrue := !d.isPartial && (len(d.value) == 0 || d.value.String() == "true")
		if !isTrue && !d.isDefault {
			return false
		}
		holdsAlways = holdsAlways || isTrue && (len(d.body) == 0 || d.body.String() == "true")
	}
	// Of two defaults that differ, either may win.
	hasFalseDefault := slices.ContainsFunc(p.rules[rule], func(d definition) bool { return d.isDefault && d.isFalse() })
	hasBothDefaults := hasFalseDefault && p.AllowsByDefault(rule)
	return holdsAlways && !hasBothDefaults
}
