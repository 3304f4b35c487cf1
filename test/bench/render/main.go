//go:build linux

// Command render times `ccruntime render` from start to exit, and fails if the
// median is over the target.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	runs   = 41
	target = 200 * time.Millisecond
	head   = "apiVersion: confidentialcontainers.org/v1beta1\nkind: CcRuntime\nmetadata: {name: kata}\n"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: render PATH-OF-CCRUNTIME")
		os.Exit(2)
	}
	for _, classes := range []int{5, 40} {
		if err := measure(os.Args[1], classes); err != nil {
			fmt.Fprintln(os.Stderr, "render benchmark:", err)
			os.Exit(1)
		}
	}
}

func ccRuntime(classes int) string {
	var text strings.Builder
	text.WriteString(head + `spec:
  rollout: {maxUnavailable: 2}
  ccNodeSelector: {matchLabels: {kata: "true"}}
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses:
`)
	for i := range classes {
		fmt.Fprintf(&text, "    - {name: kata-qemu-%d, pulltype: guest-pull, kataConfig: \"[runtime]\\nenable_debug = true\"}\n", i)
	}
	return text.String()
}

func measure(program string, classes int) error {
	var wall, cpu []time.Duration
	var peakKiB int64
	for range runs {
		run := exec.Command(program, "render", "-f", "-")
		run.Stdin = strings.NewReader(ccRuntime(classes))
		start := time.Now()
		if out, err := run.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		wall = append(wall, time.Since(start))
		cpu = append(cpu, run.ProcessState.UserTime()+run.ProcessState.SystemTime())
		peakKiB = max(peakKiB, run.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	slices.Sort(wall)
	slices.Sort(cpu)
	fmt.Printf("render, %d classes, %d runs: median %d ms, slowest %d ms, median CPU %d ms, peak memory %d MiB\n",
		classes, runs, wall[runs/2].Milliseconds(), wall[runs-1].Milliseconds(), cpu[runs/2].Milliseconds(), peakKiB>>10)
	if wall[runs/2] > target {
		return fmt.Errorf("the median is over the target of %s", target)
	}
	return nil
}
