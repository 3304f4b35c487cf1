package supportbundle

import (
	"strings"
	"testing"
)

func TestASettingKeepsItsNamesAndLosesItsValues(t *testing.T) {
	command := func(r *redactor, text string) string { return strings.Join(r.command(strings.Split(text, "|")), "|") }
	for name, c := range map[string]struct {
		reduce     func(*redactor, string) string
		text, want string
	}{
		"URL with a query":         {(*redactor).address, "https://repo.example:8443/a?key=hunter2", "https://repo.example:8443/REDACTED"},
		"URL with an @ in a query": {(*redactor).address, "https://repo.example/?key=a@hunter2", "REDACTED"},
		"proxy with no scheme":     {(*redactor).address, "ann:hunter2@proxy:3128", "REDACTED@proxy:3128"},
		"proxy for each shim":      {(*redactor).address, "qemu=http://a:hunter2@p1;clh=http://c:d@p2", "qemu=http://REDACTED@p2"},
		"pasted token":             {(*redactor).address, "hunter2", "REDACTED"},
		"key broker's resource":    {(*redactor).address, "kbs:///default/policy/1", "kbs:///default/policy/1"},
		"quoted kernel argument":   {(*redactor).kernelArguments, `quiet a="x hunter2" b=hunter2 "c=d e"`, "quiet a=REDACTED b=REDACTED REDACTED"},
		"TOML": {(*redactor).tomlKeys, "# hunter2\n[agent.kata]\nmodules = ['a', 'hunter2']\n'a b' = 1",
			"agent.kata.REDACTED = REDACTED\nagent.kata.modules = REDACTED\n"},
		"flags":  {command, "/bin/login|--user=ann|-phunter2|--pin|hunter2", "/bin/login|--user=REDACTED|REDACTED|--pin|REDACTED"},
		"script": {command, "sh|-c|PIN=hunter2 /opt/kata-deploy.sh install", "sh|-c|REDACTED /opt/kata-deploy.sh install"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.reduce(newRedactor(), c.text); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestProseLosesEachSpellingOfAHiddenValueAndKeepsNames(t *testing.T) {
	r := newRedactor()
	for _, value := range []string{`a"b/c+d`, "first-line\nsecond-line", "kata-qemu", "echo failed", "p%40ssword"} {
		r.hide(value)
	}
	r.keep("kata-qemu")
	r.strikeLearned()
	got := r.prose(`kata-qemu failed: a\"b/c+d a%22b%2Fc%2Bd YSJiL2MrZA== second-line p@ssword`)
	if want := "kata-qemu failed:" + strings.Repeat(" REDACTED", 5); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
