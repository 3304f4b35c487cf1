package cli

import (
	"bytes"
	"os"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
)

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	var flags command.ViewFlags
	for _, c := range []struct {
		term, noColor string
		want          bool
	}{{"xterm", "", true}, {"xterm", "1", false}, {"dumb", "", false}} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColor)
		if flags.Style(terminal).Colour != c.want || flags.Style(&bytes.Buffer{}).Colour {
			t.Errorf("%+v: colour is wrong on a terminal, or reaches a pipe", c)
		}
	}
}
