package mirror

import (
	"regexp"
	"testing"
)

func TestALogGetsTwoPlainLinesForEachTransfer(t *testing.T) {
	s := newSite(t, smallImage("payload"))
	set := s.set(t)
	check(t, s.Save(t.Context(), t.TempDir(), set))
	s.push(t, set)

	const size = `[1-9]\d*\.\d (b|KiB)`
	const sizeAndResult = ` \(` + size + `\)\n  done, ` + size + ` transferred\n`
	want := regexp.MustCompile(`^(Saving \S+` + sizeAndResult + `){2}(Copying \S+ to \S+` + sizeAndResult + `){2}$`)
	if got := s.output.String(); !want.MatchString(got) {
		t.Errorf("got %q", got)
	}
}
