package wave

import (
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// windowState says whether disruptions may start at some time, and when that may next change.
type windowState struct {
	open  bool
	until time.Time
}

func windowStateAt(windows []resolve.Window, now time.Time) windowState {
	state := windowState{open: len(windows) == 0}
	var opens, closes time.Time
	for _, window := range windows {
		// The first opening that has not closed yet.
		start := window.NextOpening(now.Add(-window.Duration))
		if start.IsZero() || start.After(now) {
			opens = fleet.Earliest(opens, start)
		} else {
			state.open, closes = true, fleet.Earliest(closes, start.Add(window.Duration))
		}
	}
	state.until = opens
	if state.open {
		state.until = closes
	}
	return state
}
