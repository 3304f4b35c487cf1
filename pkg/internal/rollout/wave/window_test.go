package wave

import (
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
