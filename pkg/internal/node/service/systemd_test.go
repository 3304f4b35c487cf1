//go:build e2e

package service

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// Each of these daemons stays "activating", because it never tells systemd that it is ready. It logs its starts and its orderly stops.
var daemons = map[string]struct{ onStop, wantLog string }{
	"slow":  {`'sleep 1; echo stopped >>$log; exit'`, "started stopped started"},
	"stuck": {`''`, "started started"},
}

// onNode is set in the copy of this program that runs on a lab node.
const onNode = "CCRUNTIME_ON_LAB_NODE"

func TestARestartKillsOnlyADaemonThatWillNotStop(t *testing.T) {
	if os.Getenv(onNode) != "" {
		restartDaemons(t)
		return
	}
	cluster := nodes.Start(t)
	node := cluster.AddNode("node", nodes.Containerd1)
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	node.Put(payload.Program("/opt/test", self))
	for name, daemon := range daemons {
		script := "#!/bin/sh\nlog=/var/log/" + name + "\ntrap " + daemon.onStop + " TERM\necho started >>$log\nwhile sleep 0.1; do :; done\n"
		node.Put(payload.Program("/opt/"+name, []byte(script)))
		node.WriteFile("/etc/systemd/system/"+name+".service", "[Service]\nType=notify\nKillMode=process\nTimeoutSec=600\nExecStart=/opt/"+name+"\n")
	}
	node.Boot()
	cluster.Await("the node to be Ready", node.CheckReady)
	if output, err := node.TryShell(onNode + "=1 /opt/test -test.run " + t.Name()); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func restartDaemons(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	h, err := host.New("/", nil)
	must(err)
	manager, err := Systemd(ctx, h)
	must(err)
	defer manager.Close()
	for name, daemon := range daemons {
		for starts := 1; starts <= 2; starts++ {
			must(manager.Restart(ctx, name))
			must(host.Await(ctx, func() (bool, error) { return strings.Count(h.Text("/var/log/"+name), "started") == starts, nil }))
		}
		if got := strings.Join(strings.Fields(h.Text("/var/log/"+name)), " "); got != daemon.wantLog {
			t.Errorf("the %s daemon logged %q", name, got)
		}
	}
}
