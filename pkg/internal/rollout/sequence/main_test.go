package sequence

import (
	"runtime/debug"
	"testing"
)

func TestMain(m *testing.M) {
	// Each pass leaves much garbage and the heap is small, so the default would collect all the time.
	debug.SetGCPercent(800)
	m.Run()
}
