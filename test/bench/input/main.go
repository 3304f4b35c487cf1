// Command input times the commands that read workloads, on one line of JSON and on one that is
// ten times as long. It fails if the time grows much faster than the input.
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

const (
	usualSize  = 1_100_000
	mostGrowth = 13
	sample     = "test/bench/input/ccruntime.yaml"
	deployment = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"app-%d"},"spec":{"selector":{"matchLabels":{"app":"a"}},` +
		`"template":{"metadata":{"labels":{"app":"a"},"annotations":{"io.containerd.cri.runtime-handler":"kata-qemu-coco-dev-runtime-rs"}},` +
		`"spec":{"runtimeClassName":"kata-qemu-coco-dev-runtime-rs","enableServiceLinks":false,"securityContext":{"runAsUser":1,"runAsGroup":1},` +
		`"containers":[{"name":"app","image":"%s\/app:1","args":[%s"last"],"resources":{"limits":{"memory":"1Gi"}}}]}}}},`
)

// command is a command line, with the smaller of the two sizes that it is given.
type command struct {
	line string
	size int
}

var commands = []command{
	{"check -f - --runtime " + sample, usualSize},
	{"initdata -f " + sample + " --add-to -", usualSize},
	// A policy makes each Deployment over twenty times as long, and a manifest may have 64 MiB.
	{"protect -f - --insecure-source --runtime " + sample, usualSize / 10},
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: input PATH-OF-CCRUNTIME")
		os.Exit(2)
	}
	if err := compareAll(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "input benchmark:", err)
		os.Exit(1)
	}
}

// compareAll serves the Deployments' image on loopback, because protect reads it.
func compareAll(program string) error {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host := server.Listener.Addr().String()
	image, err := payloadimage.FromLayers("amd64")
	if err != nil {
		return err
	}
	tag, err := name.NewTag(host + "/app:1")
	if err != nil {
		return err
	}
	if err := remote.Write(tag, image); err != nil {
		return err
	}
	for _, command := range commands {
		if err := compare(program, command, host); err != nil {
			return err
		}
	}
	return nil
}

func compare(program string, command command, host string) error {
	var times []time.Duration
	for _, size := range []int{command.size, 10 * command.size} {
		var complaint bytes.Buffer
		run := exec.Command(program, strings.Fields(command.line)...)
		run.Stdin, run.Stderr = deployments(size, host), &complaint
		if err := run.Run(); err != nil {
			return fmt.Errorf("%s: %w: %.500s", command.line, err, &complaint)
		}
		cpu := run.ProcessState.UserTime() + run.ProcessState.SystemTime()
		times = append(times, cpu)
		fmt.Printf("%s, %.2f MB: %.1f s of CPU time\n", command.line, float64(size)/1e6, cpu.Seconds())
	}
	if times[1] > mostGrowth*times[0] {
		return fmt.Errorf("%s takes over %d times as long for ten times the input", command.line, mostGrowth)
	}
	return nil
}

func deployments(size int, host string) *bytes.Buffer {
	// These bring each Deployment to about 1 kB.
	arguments := strings.Repeat(`"--some-setting=value",`, 25)
	list := bytes.NewBufferString(`{"apiVersion":"v1","kind":"List","items":[`)
	for i := 0; list.Len() < size; i++ {
		fmt.Fprintf(list, deployment, i, host, arguments)
	}
	list.Truncate(list.Len() - len(","))
	list.WriteString("]}")
	return list
}
