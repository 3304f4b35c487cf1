package cli

import (
	"strings"
	"testing"
)

func TestInitDataThatSomeoneEditedIsNotReplaced(t *testing.T) {
	d := newGrantDesk(t)
	d.write("new.yaml", strings.Replace(d.read("cr.yaml"), "kbs.example", "new.example", 1))
	for name, edit := range map[string][2]string{
		"a rule":          {openDefault, onlyOurApp},
		"one default":     {"ReadStreamRequest := true", "ReadStreamRequest := false"},
		"a comment":       {"[data]\n", "[data]\n# Approved for production.\n"},
		"another file":    {"[data]\n", "[data]\nmine = 'text'\n"},
		"a hub setting":   {"[kbc]\n", "skip_sealed_secret_verification = true\n[kbc]\n"},
		"the algorithm":   {"sha256", "sha384"},
		"one of the URLs": {"kbs.example", "own.example"},
	} {
		manifest := podWithInitData(d.editedInitData(edit[0], edit[1]))
		d.write("app.yaml", manifest)
		got := invoke(t, "", strings.Fields("ccruntime initdata -f new.yaml --add-to app.yaml --in-place")...)
		if got.code != 1 || !strings.Contains(got.stderr, "--overwrite") || d.read("app.yaml") != manifest {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestInitDataThatWeWroteIsRefreshed(t *testing.T) {
	d := newGrantDesk(t)
	d.write("app.yaml", pod("app", "kata-qemu-snp", ""))
	for _, settings := range []string{
		"", "agentPolicy: AllowAll,", "images: {policyURI: a/b/c, credentialsURI: a/b/d},", "images: {proxy: {httpProxy: 'http://p', noProxy: q}},",
		"images: {mirrors: [{source: a.io, mirrors: [b.io, c.io], insecure: true}, {source: d.io, mirrors: [e.io]}]},", "",
	} {
		d.write("new.yaml", strings.Replace(d.read("cr.yaml"), "canaryResource", settings+" canaryResource", 1))
		d.run(0, "Pod/app gets", "initdata -f new.yaml --add-to app.yaml --in-place")
	}
}
