// Demo shows a rollout on a local API server. The manager and the CLI are the
// real ones; the nodes and the Machine Config Operator are stand-ins.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const manifest = `apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: demo
spec:
  ccNodeSelector:
    matchLabels:
      sandboxed: "true"
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses:
      - name: kata-qemu
      - name: kata-qemu-tdx
        pulltype: guest-pull
        snapshotter: nydus
`

// watchable is slow enough for each step to show.
var watchable = kubelet.Options{BootTime: 3 * time.Second, WorkTime: time.Second}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, watchable)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	*cluster.Cluster
	out io.Writer
}

func run(ctx context.Context, out io.Writer, pace kubelet.Options) error {
	fmt.Fprintln(out, "Starting a real API server and manager. The nodes and the Machine Config Operator are stand-ins.")
	intel := cluster.Node("worker-0", "worker", "sandboxed=true")
	intel.Host = &nodehost.Model{TEEs: []string{"tdx"}}
	c, stop, err := cluster.Launch(ctx, controlplane.Options{OpenShift: true}, cluster.Options{Fleet: pace},
		cluster.Master("master-0"), intel, cluster.Node("worker-1", "worker", "sandboxed=true"), cluster.Node("worker-2", "worker"))
	if err != nil {
		return err
	}
	defer stop()
	manager, err := c.StartManager(ctx, controlplane.ManagerOptions{InstallerImage: "registry.example/ccruntime:demo"})
	if err != nil {
		return err
	}
	defer manager.Kill()

	d := demo{c, out}
	fmt.Fprintf(out, "\n%s", manifest)
	for _, step := range []string{
		"ccruntime plan -f -", "kubectl apply -f -", follow,
		"ccruntime status", "kubectl get runtimeclasses",
		"kubectl delete ccruntime demo --wait=false", follow,
	} {
		if err := d.show(ctx, step); err != nil {
			return err
		}
	}
	for _, violation := range c.World.Violations() {
		err = errors.Join(err, errors.New(violation.String()))
	}
	return err
}

// follow is the step that prints the status until the work is done.
const follow = ""

func (d demo) show(ctx context.Context, command string) error {
	if command == follow {
		err := d.follow(ctx)
		d.printReboots()
		return err
	}
	fmt.Fprintf(d.out, "\n$ %s\n", command)
	words, program := strings.Fields(command), d.Kubectl
	if words[0] == "ccruntime" {
		program = d.Ccruntime
	}
	output, err := program(ctx, manifest, words[1:]...)
	if summary, _, hasDiffs := strings.Cut(output, "\n--- "); hasDiffs {
		output = summary + "(The demo leaves out each file's diff.)\n"
	}
	fmt.Fprint(d.out, output)
	return err
}

func (d demo) follow(ctx context.Context) error {
	began, shown := time.Now(), ""
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		var cr v1beta1.CcRuntime
		if err := d.Client.Get(ctx, client.ObjectKey{Name: "demo"}, &cr); err != nil {
			return true, client.IgnoreNotFound(err)
		}
		ready := meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionReady)
		if ready == nil || cr.Status.ObservedGeneration != cr.Generation {
			return false, nil
		}
		if ready.Message != shown {
			shown = ready.Message
			fmt.Fprintf(d.out, "%4.0fs  %-10s  %s\n", time.Since(began).Seconds(), ready.Reason, ready.Message)
		}
		return ready.Reason == v1beta1.ReasonInstalled && cr.DeletionTimestamp == nil, nil
	})
}

func (d demo) printReboots() {
	var counts []string
	for _, machine := range d.Fleet.Machines() {
		counts = append(counts, fmt.Sprintf("%s %d", machine.Name, d.MCO.Reboots()[machine.Name]))
	}
	fmt.Fprintln(d.out, "Reboots so far:", strings.Join(counts, ", "))
}
