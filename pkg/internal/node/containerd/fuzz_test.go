package containerd

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// randomConfig writes a valid configuration in one of very many spellings.
func randomConfig(r *rand.Rand) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	space := func() string { return pick("", " ", "\t ") }
	noise := func() string { return pick("\n", "\n\n", " # [x] = 'y'\n", "\n# imports = []\n") }
	pair := func(name, value string) string {
		return space() + pick(name, `"`+name+`"`, "'"+name+"'") + space() + "=" + space() + value + noise()
	}
	maybe := func(text string) string { return pick("", text) }
	cri := "plugins" + space() + "." + pick(`"io.containerd.grpc.v1.cri"`, `'io.containerd.grpc.v1.cri'`)
	tables := []string{
		"[debug]" + noise() + maybe(pair("level", pick(`"info"`, `'debug'`, "\"\"\"\nwarn\"\"\""))),
		"[" + cri + ".containerd" + space() + "]" + noise() +
			maybe(pair(discardLayers, pick("true", "false"))) + maybe(pair(disableAnnotations, pick("true", "false"))),
		"[" + cri + ".containerd.runtimes.runc]" + noise() +
			pair("runtime_type", "'io.containerd.runc.v2'") + maybe(pair("options", "{ SystemdCgroup = true }")),
		"[timeouts]" + noise() + pair("x", pick("1.0", "0x10", "1_000", "[\n1,\n2 ]", "'''\n[debug]\n'''")),
	}
	r.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	text := maybe("# Top.\n") + pair("version", "2") + maybe(pair("imports", pick("[]", "['/a/*']", "[\n'/a/*' , # x\n\"/b/*\",\n]", "['conf.d/*.toml']"))) +
		strings.Join(tables[:r.IntN(len(tables)+1)], "")
	if r.IntN(3) == 0 {
		text = strings.TrimRight(text, "\n")
	}
	return strings.ReplaceAll(text, "\n", pick("\n", "\r\n"))
}

func TestAnySequenceOfChangesEndsInTheOriginalBytes(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			content := files{configFile: randomConfig(r)}
			n := newNode(t, []string{"1.6.20", "1.7.27", "2.2.1"}[r.IntN(3)], content)
			for range 1 + r.IntN(3) {
				n.configure([]Want{qemu, full, {Debug: true}, {}}[r.IntN(4)])
			}
			n.remove()
			n.expectFiles(content)
		})
	}
}

// roundTrip requires a clear refusal, or a plan that converges and can be undone.
func roundTrip(n *node, check func()) {
	before := n.files()
	_, err := n.plan(full)
	_, refused := errors.AsType[*ConfigError](err)
	if _, foreign := errors.AsType[*ForeignError](err); refused || foreign {
		return
	}
	n.configure(full)
	check()
	n.remove()
	n.expectFiles(before)
}

// isPlain excludes our own marks, and what the test host would take for a link.
func isPlain(text string) bool {
	return !strings.Contains(text, "ccruntime") && !strings.HasPrefix(text, "-> ")
}

func FuzzConfig(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(randomConfig(rand.New(rand.NewPCG(seed, 1))), seed%2 == 0)
	}
	f.Add(adminConfig, true)
	f.Fuzz(func(t *testing.T, text string, old bool) {
		if !isPlain(text) {
			return
		}
		n := newNode(t, map[bool]string{true: "1.7.27", false: "2.3.0"}[old], files{configFile: text})
		roundTrip(n, func() {
			before, _ := decode(text)
			after, err := decode(n.files()[configFile])
			n.must(err)
			for name, leaf := range before {
				if !isHostSetting(leaf.Key) && !strings.EqualFold(name, "imports") && fmt.Sprint(after[name].Value) != fmt.Sprint(leaf.Value) {
					t.Errorf("%s changed", name)
				}
			}
		})
	})
}

func FuzzTemplate(f *testing.F) {
	for _, text := range []string{baseCall, customTemplate, k3sBase3, baseCall + "\n{{ if true }}\n[debug]\nlevel = 'info'\n{{- end }}\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rendered, err := render(text, k3sBase3)
		bothPlain := isPlain(text) && isPlain(rendered)
		if err != nil || !bothPlain || !strings.HasPrefix(rendered, "version = 3\n") {
			return
		}
		n := newNode(t, "2.1.4-k3s1", files{k3sDir + "config-v3.toml.tmpl": text, k3sDir + "config.toml": rendered})
		roundTrip(n, func() {
			next, err := render(n.files()[k3sDir+"config-v3.toml.tmpl"], k3sBase3)
			n.must(err)
			expectValues(t, next, map[string]any{cri3 + qemuKey: qemuV2})
		})
	})
}
