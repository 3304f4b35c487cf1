//go:build e2e

package nodes_test

import (
	"errors"
	"fmt"

	"github.com/ccruntime/ccruntime/test/lab/nodes"
)

const (
	containerdSocket = "/run/containerd/containerd.sock"
	k3sSocket        = "/run/k3s/containerd/containerd.sock"
	k3sTemplate      = nodes.K3sDataDir + "/agent/etc/containerd/config-v3.toml.tmpl"

	// The marks by which a test and a sabotaged service take turns. They outlast a reboot.
	stoppedMark = "/var/log/sabotage-stopped"
	goOnMark    = "/var/log/sabotage-go-on"
	mendedMark  = "/var/log/sabotage-mended"
)

// sabotage makes containerd itself fail while a file has kata-clh, in a way that
// no dump foretells. It first waits for the test to strike the installer.
func sabotage(n *nodes.Node, config, socket string) {
	n.BeforeStart("20-sabotage", fmt.Sprintf(`rm -rf %[2]s.ttrpc
grep -qs kata-clh %[1]s && [ ! -e %[3]s ] || exit 0
echo stopped >%[4]s
until [ -e %[5]s ]; do sleep 0.1; done
mkdir -p %[2]s.ttrpc/in-the-way`, config, socket, mendedMark, stoppedMark, goOnMark))
}

func (l *lab) awaitSabotage(n *nodes.Node) {
	l.Await("containerd to be stopped on "+n.Name, func() error {
		if n.ReadFile(stoppedMark) == "" {
			return errors.New("it has not been restarted with kata-clh")
		}
		return nil
	})
}

// killInstaller waits for a sabotaged runtime to stop, then ends every process of the installer's pod.
func (l *lab) killInstaller(n *nodes.Node) {
	l.awaitSabotage(n)
	pod, err := l.installerPod(n)
	l.must(err)
	// Once the sandbox is killed, the rest may be gone before their turn.
	n.Shell(fmt.Sprintf(`pids=$(grep -ls %s /proc/[0-9]*/cgroup | cut -d/ -f3); [ -n "$pids" ]; kill -KILL $pids || true`, pod.UID))
	n.WriteFile(goOnMark, "")
}

// cutPower waits for a sabotaged runtime to stop, and boots the node with the change half made.
func (l *lab) cutPower(n *nodes.Node) {
	l.awaitSabotage(n)
	n.PowerOff()
	n.WriteFile(goOnMark, "")
	l.boot(n)
}

// rearm lets the sabotage wait for the test once more.
func rearm(n *nodes.Node) { n.Shell("rm " + stoppedMark + " " + goOnMark) }
