package tomledit

import (
	"strings"
	"testing"
)

func TestEditsAreMarkedAndStrippedAgain(t *testing.T) {
	level := []Setting{{Key{"debug", "level"}, "{{ x }}"}}
	const added = `level = "\u007B\u007B x \u007D\u007D" # ccruntime`
	for name, test := range map[string]struct {
		original Document
		want     string
	}{
		"a new table": {Document{Text: "a = 1"}, "[debug] # ccruntime\n  " + added + "\n"},
		"a new key":   {Document{Text: ByteOrderMark + "[debug] # mine\r\na = 1\r\n"}, "[debug] # mine\r\n" + added + "\r\na = 1"},
		"a new value": {Document{Text: "[debug]\nlevel = 'info'\n"}, "#ccruntime-was# level = 'info'\n" + added},
		"a template":  {Document{Text: "{{ if .A }}\n[debug]\nlevel = {{ .B }}\n{{ end }}\n", IsTemplate: true}, added + "\n{{ end }}"},
	} {
		t.Run(name, func(t *testing.T) {
			d := test.original
			d.Set(level)
			if !strings.Contains(d.Text, test.want) {
				t.Errorf("want %q in %q", test.want, d.Text)
			}
			d.Strip(func(Statement) bool { return false })
			if d != test.original {
				t.Errorf("stripping left %q", d.Text)
			}
		})
	}
}

func TestAnItemIsDroppedWithOneComma(t *testing.T) {
	d := Document{Text: "list = [\n  'a' # not this ,\n  , 'b',\n]\n"}
	d.DropItems(func(Statement) bool { return true }, func(value string) bool { return value == "a" })
	if want := "list = [\n   # not this ,\n   'b',\n]\n"; d.Text != want {
		t.Errorf("got %q, want %q", d.Text, want)
	}
}
