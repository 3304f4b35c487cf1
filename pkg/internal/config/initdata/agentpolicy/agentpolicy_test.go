package agentpolicy

import (
	"os"
	"strings"
	"testing"
)

const packageLine = "package agent_policy\nimport future.keywords.in\nimport future.keywords.if\n"

// policiesIn returns the policies of a file in testdata, by their titles.
func policiesIn(t testing.TB, name string) map[string]string {
	text, err := os.ReadFile("testdata/" + name)
	sections := strings.Split(string(text), "\n## ")[1:]
	if err != nil || len(sections) == 0 {
		t.Fatalf("%s has no policies: %v", name, err)
	}
	policies := map[string]string{}
	for _, section := range sections {
		title, rules, _ := strings.Cut(section, "\n")
		policies[title] = packageLine + rules
	}
	return policies
}

func TestEachWayToRunAnyProgramIsFound(t *testing.T) {
	for title, text := range policiesIn(t, "open.rego") {
		policy, err := Parse(text)
		if why := policy.WhyAnyWorkload(); err != nil || !strings.Contains(why, strings.Fields(title)[0]) {
			t.Errorf("%s: got %q, %v", title, why, err)
		}
	}
}

func TestAPolicyThatPinsItsProgramPasses(t *testing.T) {
	for title, text := range policiesIn(t, "pinned.rego") {
		for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
			policy, err := Parse(saved)
			if why := policy.WhyAnyWorkload(); err != nil || why != "" {
				t.Errorf("%s: got %q, %v", title, why, err)
			}
		}
	}
}

func TestWhatCannotBeReadIsAnError(t *testing.T) {
	for _, text := range []string{
		"", "package agent_policy.CreateContainerRequest\nallowed := true",
		packageLine + "a if {", packageLine + "a if { b )", packageLine + `a := "open`,
		packageLine + strings.Repeat("[", 1000) + strings.Repeat("]", 1000),
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%.90q is read", text)
		}
	}
}

func FuzzNoTextHidesARuleThatAllowsEverything(f *testing.F) {
	for _, text := range policiesIn(f, "pinned.rego") {
		f.Add(text)
	}
	f.Add(packageLine + "CreateContainerRequest if a\na if CreateContainerRequest\ndefault")
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := Parse(text + "\n;CreateContainerRequest := true\n")
		if err == nil && policy.WhyAnyWorkload() == "" {
			t.Errorf("it passes:\n%s", text)
		}
	})
}
