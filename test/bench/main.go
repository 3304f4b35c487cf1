// Bench measures the manager on a real API server with simulated fleets. It
// prints Markdown tables, and exits 1 if a figure misses its target.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
)

func main() {
	custom := flag.String("custom", "100,1000", "fleet sizes for a custom payload")
	daemonSet := flag.String("daemonset", "1000,5000", "fleet sizes for the DaemonSet method")
	machineConfig := flag.String("machineconfig", "1000,5000", "fleet sizes for the MachineConfig method, on the worker pool")
	ownPool := flag.String("ownpool", "1000,5000", "fleet sizes for the MachineConfig method, on a pool of our own")
	burst := flag.String("burst", "", "how many new nodes join a DaemonSet fleet at once")
	canaries := flag.Bool("canaries", true, "prove each class with a canary pod, as the operator does by default")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	fmt.Printf("%d cores, %s/%s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	err := errors.Join(
		table(ctx, "Custom payload", customColumns, *custom, measureCustom),
		table(ctx, "DaemonSet method", nativeColumns, *daemonSet, native(daemonSetFleet, *canaries)),
		table(ctx, "MachineConfig method", nativeColumns, *machineConfig, native(workerPoolFleet, *canaries)),
		table(ctx, "MachineConfig method, on a pool of our own", nativeColumns, *ownPool, native(ownPoolFleet, *canaries)),
		table(ctx, "New nodes", burstColumns, *burst, measureBurst),
	)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// row is one fleet's figures, and the targets that they miss.
type row struct {
	cells  []string
	misses error
}

func (r *row) add(format string, figure any) { r.cells = append(r.cells, fmt.Sprintf(format, figure)) }

func (r *row) atMost(what string, figure, limit float64) {
	if figure > limit {
		r.misses = errors.Join(r.misses, fmt.Errorf("%s is %.4g, and the target is %.4g", what, figure, limit))
	}
}

func table(ctx context.Context, title string, columns []string, sizes string, measure func(context.Context, int) (row, error)) (err error) {
	if sizes == "" {
		return nil
	}
	printRow := func(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }
	fmt.Printf("\n%s\n\n", title)
	printRow(append([]string{"Nodes"}, columns...)...)
	fmt.Println(strings.Repeat("|---", len(columns)+1) + "|")
	for size := range strings.SplitSeq(sizes, ",") {
		nodes, parseErr := strconv.Atoi(size)
		if parseErr != nil || nodes < 1 {
			return fmt.Errorf("%s: %q is not a number of nodes", title, size)
		}
		figures, failure := measure(ctx, nodes)
		if failure == nil {
			printRow(append([]string{size}, figures.cells...)...)
		}
		failure = errors.Join(failure, figures.misses)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s, %d nodes: %w", title, nodes, failure))
		}
	}
	return err
}
