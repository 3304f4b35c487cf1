// Command input times the commands that read workloads, on one line of JSON and on one that is
// ten times as long. It fails if the time grows much faster than the input.
package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	usualSize  = 1_100_000
	mostGrowth = 13
	sample     = "test/bench/input/ccruntime.yaml"
	deployment = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"app-%d"},"spec":{"selector":{"matchLabels":{"app":"a"}},` +
		`"template":{"metadata":{"labels":{"app":"a"},"annotations":{"io.containerd.cri.runtime-handler":"kata-qemu-coco-dev-runtime-rs"}},` +
		`"spec":{"runtimeClassName":"kata-qemu-coco-dev-runtime-rs",` +
		`"containers":[{"name":"app","image":"registry.example.com\/app:1","args":[%s"last"],"resources":{"limits":{"memory":"1Gi"}}}]}}}},`
)

var commands = []string{
	"check -f - --runtime " + sample,
	"initdata -f " + sample + " --add-to -",
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: input PATH-OF-CCRUNTIME")
		os.Exit(2)
	}
	for _, command := range commands {
		if err := compare(os.Args[1], command); err != nil {
			fmt.Fprintln(os.Stderr, "input benchmark:", err)
			os.Exit(1)
		}
	}
}

func compare(program, command string) error {
	var times []time.Duration
	for _, size := range []int{usualSize, 10 * usualSize} {
		var complaint bytes.Buffer
		run := exec.Command(program, strings.Fields(command)...)
		run.Stdin, run.Stderr = deployments(size), &complaint
		if err := run.Run(); err != nil {
			return fmt.Errorf("%s: %w: %.500s", command, err, &complaint)
		}
		cpu := run.ProcessState.UserTime() + run.ProcessState.SystemTime()
		times = append(times, cpu)
		fmt.Printf("%s, %.1f MB: %.1f s of CPU time\n", command, float64(size)/1e6, cpu.Seconds())
	}
	if times[1] > mostGrowth*times[0] {
		return fmt.Errorf("%s takes over %d times as long for ten times the input", command, mostGrowth)
	}
	return nil
}

func deployments(size int) *bytes.Buffer {
	// These bring each Deployment to about 1 kB.
	arguments := strings.Repeat(`"--some-setting=value",`, 25)
	list := bytes.NewBufferString(`{"apiVersion":"v1","kind":"List","items":[`)
	for i := 0; list.Len() < size; i++ {
		fmt.Fprintf(list, deployment, i, arguments)
	}
	list.Truncate(list.Len() - len(","))
	list.WriteString("]}")
	return list
}
