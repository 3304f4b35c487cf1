package wave

import (
	"slices"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

func TestAWindowIsOpenFromItsStartUntilItsDurationHasPassed(t *testing.T) {
	weekNights := v1beta1.Window{Schedule: "0 22 * * 1-5", Duration: "4h", TimeZone: "Europe/Berlin"}
	sundays := v1beta1.Window{Schedule: "30 6 * * 0", Duration: "90m"}
	for _, c := range []struct {
		name, now string
		open      bool
		until     string
	}{
		{"just before it opens", "2026-01-05T20:59:59Z", false, "2026-01-05T21:00:00Z"},
		{"as it opens", "2026-01-05T21:00:00Z", true, "2026-01-06T01:00:00Z"},
		{"past midnight on a day without a start", "2026-01-10T00:30:00Z", true, "2026-01-10T01:00:00Z"},
		{"as it closes, with another window next", "2026-01-10T01:00:00Z", false, "2026-01-11T06:30:00Z"},
		{"in summer time", "2026-07-06T19:00:00Z", false, "2026-07-06T20:00:00Z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cr := &v1beta1.CcRuntime{Spec: v1beta1.CcRuntimeSpec{Rollout: v1beta1.Rollout{Windows: []v1beta1.Window{weekNights, sundays}}}}
			resolved, _ := resolve.Resolve(cr)
			now, err := time.Parse(time.RFC3339, c.now)
			if err != nil {
				t.Fatal(err)
			}
			if got := windowStateAt(resolved.Windows, now); got.open != c.open || got.until.UTC().Format(time.RFC3339) != c.until {
				t.Errorf("open is %t until %s, want %t until %s", got.open, got.until, c.open, c.until)
			}
		})
	}
}

// openSpans follows a window minute by minute for two days, and returns each time in which it is open, on the zone's clock.
func openSpans(t *testing.T, window v1beta1.Window, firstDay string) (spans []string) {
	t.Helper()
	resolved, findings := resolve.Resolve(&v1beta1.CcRuntime{Spec: v1beta1.CcRuntimeSpec{Rollout: v1beta1.Rollout{Windows: []v1beta1.Window{window}}}})
	start, err := time.Parse(time.DateOnly, firstDay)
	if err != nil || len(resolved.Windows) != 1 {
		t.Fatal(err, findings.Errors)
	}
	before := windowStateAt(resolved.Windows, start)
	for now := start; now.Sub(start) < 48*time.Hour; now = now.Add(time.Minute) {
		state := windowStateAt(resolved.Windows, now)
		if state.open != before.open && !before.until.Equal(now) {
			t.Errorf("the change at %s was announced for %s", now, before.until)
		}
		if state.open && !before.open {
			spans = append(spans, before.until.Format("Jan 2 15:04 -0700")+" to "+state.until.Format("15:04 -0700"))
		}
		before = state
	}
	return spans
}

func TestAWindowOpensOnceOnTheDayOfAClockChange(t *testing.T) {
	for _, c := range []struct{ name, zone, schedule, firstDay, want string }{
		{"a skipped hour", "Europe/Berlin", "30 2 * * 0", "2026-03-28", "Mar 29 03:00 +0200 to 03:20 +0200"},
		{"the start of a skipped hour", "America/New_York", "0 2 * * 0", "2026-03-07", "Mar 8 03:00 -0400 to 03:20 -0400"},
		{"several starts in a skipped hour", "Europe/Berlin", "0,30 2 * * 0", "2026-03-28", "Mar 29 03:00 +0200 to 03:20 +0200"},
		{"after a skipped hour", "Europe/Berlin", "30 3 * * 0", "2026-03-28", "Mar 29 03:30 +0200 to 03:50 +0200"},
		{"a skipped midnight", "America/Santiago", "0 0 * * 0", "2026-09-05", "Sep 6 01:00 -0300 to 01:20 -0300"},
		{"after a skipped midnight", "America/Santiago", "0 4 * * 0", "2026-09-05", "Sep 6 04:00 -0300 to 04:20 -0300"},
		{"the day before a skipped midnight", "America/Santiago", "0 4 * * 6", "2026-09-05", "Sep 5 04:00 -0400 to 04:20 -0400"},
		{"a skipped half hour", "Australia/Lord_Howe", "15 2 * * 0", "2026-10-03", "Oct 4 02:30 +1100 to 02:50 +1100"},
		{"after a skipped half hour", "Australia/Lord_Howe", "0 4 * * 0", "2026-10-03", "Oct 4 04:00 +1100 to 04:20 +1100"},
		{"a skipped day", "Pacific/Apia", "0 12 30 12 *", "2011-12-29", "Dec 31 00:00 +1400 to 00:20 +1400"},
		{"a repeated hour, east of Greenwich", "Europe/Berlin", "30 2 * * 0", "2026-10-24", "Oct 25 02:30 +0200 to 02:50 +0200"},
		{"a repeated hour, west of Greenwich", "America/New_York", "30 1 * * 0", "2026-10-31", "Nov 1 01:30 -0400 to 01:50 -0400"},
		{"a window that spans the change", "Europe/Berlin", "50 2 * * 0", "2026-10-24", "Oct 25 02:50 +0200 to 02:10 +0100"},
		{"a repeated hour before midnight", "America/Santiago", "30 23 * * 6", "2026-04-04", "Apr 4 23:30 -0300 to 23:50 -0300"},
		{"a repeated half hour", "Australia/Lord_Howe", "30 1 * * 0", "2026-04-04", "Apr 5 01:30 +1100 to 01:50 +1100"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := openSpans(t, v1beta1.Window{Schedule: c.schedule, Duration: "20m", TimeZone: c.zone}, c.firstDay)
			if !slices.Equal(got, []string{c.want}) {
				t.Errorf("it is open %q, want %q", got, c.want)
			}
		})
	}
}
