package main

import (
	"time"

	"github.com/ccruntime/ccruntime/test/controlplane"
)

const (
	mebibyte     = 1 << 20
	memoryColumn = "Peak anonymous memory"
	// Linux records no peak of anonymous memory, so it is sampled. Go returns
	// memory to the system slowly, and a peak lasts far longer than this.
	sampleInterval = 20 * time.Millisecond
)

// watchMemory samples a process until it exits, and then sends its peak in MiB, or 0 if no sample succeeded.
func watchMemory(process *controlplane.Process) <-chan float64 {
	result := make(chan float64, 1)
	go func() {
		var peak int64
		for ; process.Running(); time.Sleep(sampleInterval) {
			// The last sample may fail, because the process is exiting.
			if now, err := process.AnonymousMemory(); err == nil {
				peak = max(peak, now)
			}
		}
		result <- float64(peak) / mebibyte
	}()
	return result
}

// addMemory adds the figure, and checks it against the target for the fleet's size. Larger fleets have none.
func (r *row) addMemory(peak float64, nodes int) {
	const what = "peak anonymous memory in MiB"
	r.add("%.0f MiB", peak)
	switch {
	case nodes <= 1000:
		r.atMost(what, peak, 40)
	case nodes <= 5000:
		r.atMost(what, peak, 120)
	}
}
