package integration

import (
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"
)

var showProgress = flag.Bool("progress", false, "print a line as each test ends")

// All tests queue for an API server at the start, so the total is known almost at once.
var testsQueued, testsEnded atomic.Int32

// queueTest adds a test to the total. Call the returned function when the test has its API server.
func queueTest(t *testing.T) (started func()) {
	testsQueued.Add(1)
	began := time.Now()
	t.Cleanup(func() {
		verdict := "ok"
		if t.Failed() {
			verdict = "FAIL"
		}
		if ended := testsEnded.Add(1); *showProgress {
			fmt.Printf("[%d/%d] %s %s (%.0f s)\n", ended, testsQueued.Load(), verdict, t.Name(), time.Since(began).Seconds())
		}
	})
	return func() { began = time.Now() }
}
