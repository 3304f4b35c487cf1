package agentpolicy

import "slices"

// WhyAnyWorkload says how the host could run whatever it likes under the policy. It is empty if no way is found.
func (p Policy) WhyAnyWorkload() string {
	check := pinCheck{Policy: p, verdicts: map[call]bool{}}
	switch {
	case !p.NeverAllows(IgnoreFailures):
		return "its policy sets " + IgnoreFailures + ", so the agent serves what the policy refuses"
	case !p.NeverAllows(SetPolicy):
		return "its policy allows " + SetPolicy + ", by which the host can replace it"
	case p.AllowsByDefault(CreateContainer):
		return "its policy allows every " + CreateContainer
	case !check.rulePins(call{rule: CreateContainer}):
		return "its policy has a rule for " + CreateContainer + " that does not compare the command or the image with a value"
	case !check.rulePins(call{rule: Exec}):
		return "its policy has a rule for " + Exec + " that does not compare the command with a value"
	}
	return ""
}

// IsFromGenpolicy reports whether the policy has the data that Kata's genpolicy writes.
func (p Policy) IsFromGenpolicy() bool { return p.Defines(genpolicyData) }

const (
	genpolicyData = "policy_data"
	// genpolicyExecPatterns are regular expressions for the commands that exec may run. Most policies list none.
	genpolicyExecPatterns = genpolicyData + ".request_defaults.ExecProcessRequest.regex"
)

// pinCheck finds out whether rules pin the program: whether they hold only after comparing the request's
// command, or the source of its image, with something. Annotations do not count, because the guest
// does not act on them: a host can name one image there and run another.
type pinCheck struct {
	Policy
	verdicts map[call]bool
}

// call is a use of a rule. A function that is passed the program can pin it through its parameters.
type call struct {
	rule        string
	getsProgram bool
}

// rulePins needs every definition to pin, because any one of them is enough to allow a request.
func (c pinCheck) rulePins(use call) bool {
	if verdict, isKnown := c.verdicts[use]; isKnown {
		return verdict
	}
	c.verdicts[use] = false // This ends the search in a rule that refers to itself.
	for _, d := range c.rules[use.rule] {
		if !c.definitionPins(d, use.getsProgram) {
			return false
		}
	}
	c.verdicts[use] = true
	return true
}

// definitionPins needs only one statement to pin, because all of them must hold.
func (c pinCheck) definitionPins(d definition, getsProgram bool) bool {
	if d.isFalse() || d.isPartial {
		return d.isFalse()
	}
	seen := scope{hasStorages: d.body.has(".storages") || d.value.has(".storages")}
	if getsProgram {
		seen.variables = slices.Clone(d.parameters)
	}
	for _, statement := range append(d.body.statements(), d.value) {
		names, source := declaration(statement)
		switch {
		case source == nil && c.statementPins(statement, seen):
			return true
		case source.String() == genpolicyExecPatterns && !c.hasExecPatterns():
			return true // No item of an empty list can be picked, so the body never holds.
		case seen.isProgram(source):
			seen.variables = append(seen.variables, names...)
		}
	}
	return false
}

// declaration reads `NAME := SOURCE` and `some NAMES in SOURCE`. For any other statement, source is nil.
func declaration(statement tokens) (names []string, source tokens) {
	if statement.startsWith("some") {
		declared, source, _ := statement[1:].cut("in")
		return declared.names(), source
	}
	declared, source, _ := statement.cut(":=", "=")
	return declared.names(), source
}

func (c pinCheck) statementPins(statement tokens, seen scope) bool {
	if statement.startsWith("not") {
		// This demands that there is no command. Any other negation is a list of what is forbidden.
		return statement[1:].isReference() && statement[len(statement)-1].text == ".Args"
	}
	if statement.startsWith("every") {
		_, loop, _ := statement.cut("in")
		items, _, _ := loop.cut("{")
		return seen.isProgram(items) && !loop.has("!=", "not")
	}
	if left, right, isEquality := statement.cut("=="); isEquality {
		comparesProgram := seen.isProgram(left) || seen.isProgram(right)
		return comparesProgram && left.String() != right.String()
	}
	if item, _, isMembership := statement.cut("in"); isMembership {
		return seen.isProgram(item)
	}
	return c.callPins(statement, seen)
}

// callPins reads a statement that is just a rule's name, or a call of a function.
func (c pinCheck) callPins(statement tokens, seen scope) bool {
	isCall := len(statement) == 2 && statement[1].text == "("
	if !isCall && len(statement) != 1 {
		return false
	}
	use := call{rule: statement[0].text}
	if isCall {
		use.getsProgram = seen.mentionsProgram(statement[1].inside)
	}
	if use.rule == "endswith" {
		return use.getsProgram // An image's reference ends with its digest.
	}
	return c.Defines(use.rule) && c.rulePins(use)
}

func (c pinCheck) hasExecPatterns() bool {
	return slices.ContainsFunc(c.rules[genpolicyData], func(d definition) bool {
		patterns := d.value.member("request_defaults").member(Exec).member("regex")
		return !d.value.startsWith("{") || len(patterns) > 0 && patterns.String() != "[]"
	})
}

// member finds a key's value, in tokens that start with an object.
func (ts tokens) member(key string) tokens {
	if !ts.startsWith("{") {
		return nil
	}
	_, rest, _ := ts[0].inside.cut(`"` + key + `"`)
	_, rest, _ = rest.cut(":")
	value, _, _ := rest.cut(",")
	return value
}

// scope knows where one definition has the program: the request's command, or the source of its image.
type scope struct {
	// variables hold the program, or a part of it.
	variables []string
	// hasStorages tells a storage's source, which is the image, from a mount's.
	hasStorages bool
}

func (s scope) mentionsProgram(value tokens) bool {
	mentionsImage := s.hasStorages && value.has(".source")
	return value.has(".Args") || value.has(s.variables...) || mentionsImage
}

// isProgram is false of what is only computed from the program, such as the number of its arguments.
func (s scope) isProgram(value tokens) bool {
	isJoined := len(value) == 2 && value.startsWith("concat")
	return (value.isReference() || isJoined) && s.mentionsProgram(value)
}
