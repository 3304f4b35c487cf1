//go:build !unit

package alerts

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/test/controlplane"
)

const (
	rulesFile = "../../deploy/monitoring/alerts.yaml"
	casesFile = "testdata/cases.yaml"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load[T any](t *testing.T, path string) (value T) {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	check(t, yaml.Unmarshal(content, &value))
	return value
}

func TestPromtoolAcceptsTheRulesAndTheirCases(t *testing.T) {
	promtool, err := controlplane.Promtool()
	check(t, err)
	// A PrometheusRule's spec is a rule file.
	dir, rule := t.TempDir(), load[struct{ Spec json.RawMessage }](t, rulesFile)
	check(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rule.Spec, 0o600))
	check(t, os.CopyFS(dir, os.DirFS(filepath.Dir(casesFile))))
	for _, args := range [][]string{{"check", "rules", "rules.yaml"}, {"test", "rules", filepath.Base(casesFile)}} {
		cmd := exec.CommandContext(t.Context(), promtool, args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args[0], err, out)
		}
	}
}

func TestEveryAlertHasACaseThatFiresAndOneThatDoesNot(t *testing.T) {
	type ruleFile struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
	type expectation struct {
		Alertname string
		Alerts    []json.RawMessage `json:"exp_alerts"`
	}
	type testCase struct {
		Expectations []expectation `json:"alert_rule_test"`
	}
	fires, isQuiet := map[string]bool{}, map[string]bool{}
	for _, c := range load[struct{ Tests []testCase }](t, casesFile).Tests {
		for _, expected := range c.Expectations {
			if len(expected.Alerts) > 0 {
				fires[expected.Alertname] = true
			} else {
				isQuiet[expected.Alertname] = true
			}
		}
	}
	alerts := 0
	for _, group := range load[struct{ Spec ruleFile }](t, rulesFile).Spec.Groups {
		for _, rule := range group.Rules {
			alerts++
			if !fires[rule.Alert] || !isQuiet[rule.Alert] {
				t.Errorf("%s needs both cases in %s", rule.Alert, casesFile)
			}
		}
	}
	if alerts != len(isQuiet) {
		t.Errorf("there are %d alerts, but the cases name %d", alerts, len(isQuiet))
	}
}
