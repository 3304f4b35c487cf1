//go:build linux

package nodes

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// Kind is the runtime that a node has.
type Kind string

// The kinds.
const (
	// Containerd1 is Debian's containerd 1.6.
	Containerd1 Kind = "containerd1"
	// Containerd2 is built from the release that test/standin/shim requires.
	Containerd2 Kind = "containerd2"
	// K3s is Containerd2 under the k3s stand-in, with a custom data directory and no systemctl.
	K3s Kind = "k3s"
	// K3sDefault is K3s with k3s's own data directory.
	K3sDefault Kind = "k3s-default"
	// K3sOpenRC is K3s under busybox's init and Debian's OpenRC, as on Alpine.
	K3sOpenRC Kind = "k3s-openrc"
)

// K3sDataDir is a K3s node's --data-dir.
const K3sDataDir = "/srv/k3s"

const startLog = "/var/log/runtime-starts"

// Node is a machine of the cluster.
type Node struct {
	Name string
	// Root is its root filesystem. Its /run is not there: use Shell.
	Root string
	// Service runs its containerd.
	Service string

	c      *Cluster
	kind   Kind
	number int
	// boot is the process that holds the node, and init its first process's ID; nil and 0 when off.
	boot  *exec.Cmd
	init  int
	boots int
}

// AddNode makes a node, which is off until Boot.
func (c *Cluster) AddNode(name string, kind Kind) *Node {
	c.t.Helper()
	n := &Node{Name: name, Root: c.path(name), Service: "containerd", c: c, kind: kind, number: int(c.number)*10 + len(c.Nodes)}
	c.Nodes = append(c.Nodes, n)
	c.t.Cleanup(n.PowerOff)

	script := `mkdir "$ROOT"; cd "$BASE"; cp -a $(ls | grep -vx usr) "$ROOT"; cp -al usr "$ROOT"; cd "$ROOT"
		cp "$KUBECONFIG" etc/kubernetes/kubeconfig
	`
	switch kind {
	case Containerd2:
		script += `ln -f "$PROGRAMS"/containerd* usr/bin/`
	case K3s, K3sDefault, K3sOpenRC:
		dataDir, config := K3sDataDir, "data-dir: "+K3sDataDir+"\n"
		if kind == K3sDefault {
			dataDir, config = "/var/lib/rancher/k3s", ""
		}
		// The stock containerd stays installed, and unused.
		n.Service = "k3s-agent"
		defer n.WriteFile("/etc/rancher/k3s/config.yaml", config)
		script += `bin=.` + dataDir + `/data/current/bin; mkdir -p $bin; ln "$PROGRAMS"/containerd* $bin; ln "$PROGRAMS/k3s" usr/local/bin/
			rm usr/bin/systemctl usr/bin/nsenter
			cd etc/systemd/system/multi-user.target.wants; rm containerd.service kubelet.service; ln -s ../k3s-agent.service .
		`
	case Containerd1:
	}
	if kind == K3sOpenRC {
		script += `cd "$ROOT"; rm etc/systemd/system/k3s-agent.service; cp -a --remove-destination "$OPENRC/." .`
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Env = append(os.Environ(), "ROOT="+n.Root, "BASE="+Asset("root"), "PROGRAMS="+Asset("programs"), "OPENRC="+Asset("openrc"), "KUBECONFIG="+c.path("kubeconfig"))
	c.run(cmd)

	n.Put(c.joiningFiles(name, n.number, RegistryHost, "docker.io", "quay.io")...)
	n.BeforeStart("10-count", "echo >>"+startLog)
	return n
}

// joiningFiles give a node its name and its pod network, and send its pulls from some registries to the cluster's own.
func (c *Cluster) joiningFiles(name string, number int, registries ...string) []payload.Entry {
	files := []payload.Entry{
		payload.File("etc/hostname", name+"\n"),
		payload.File("etc/cni/net.d/10-lab.conflist", fmt.Sprintf(`{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp",
		"ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "subnet": "10.88.%d.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}`, number)),
	}
	for _, registry := range registries {
		files = append(files, payload.File("etc/containerd/certs.d/"+registry+"/hosts.toml", fmt.Sprintf("server = %[1]q\n[host.%[1]q]\n", "http://"+c.Registry.Host)))
	}
	return files
}

// AddEROFSTools gives the node a mkfs.erofs that containerd can use. Call it before Boot.
func (n *Node) AddEROFSTools() {
	n.c.run(exec.Command("cp", "-a", "--remove-destination", Asset("erofs")+"/usr/.", n.Root+"/usr"))
}

// BeforeStart has a script run before each start of the node's Service. Call it before Boot.
func (n *Node) BeforeStart(name, script string) {
	program := "/usr/local/lib/before-start/" + name
	n.Put(payload.Program(program, []byte("#!/bin/sh\n"+script+"\n")))
	// The OpenRC service runs all of that directory.
	if n.kind != K3sOpenRC {
		n.WriteFile("/etc/systemd/system/"+n.Service+".service.d/"+name+".conf", "[Service]\nExecStartPre="+program+"\n")
	}
}

// Boot starts the node, and does not wait for it to be Ready.
func (n *Node) Boot() {
	c := n.c
	c.t.Helper()
	top, err := controlplane.Root()
	c.must(err)
	n.boot = exec.Command(filepath.Join(top, "test/lab/nodes/boot.sh"), n.Root)
	var stderr bytes.Buffer
	n.boot.Stderr = &stderr
	proceed, inErr := n.boot.StdinPipe()
	progress, outErr := n.boot.StdoutPipe()
	c.must(errors.Join(inErr, outErr, n.boot.Start()))
	if _, err := bufio.NewReader(progress).ReadString('\n'); err != nil {
		n.PowerOff()
		c.t.Fatalf("boot.sh failed for %s: %s", n.Name, &stderr)
	}
	children, err := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", n.boot.Process.Pid))
	c.must(err)
	n.init, err = strconv.Atoi(strings.TrimSpace(string(children)))
	c.must(err)

	// The last boot's link may outlive it for a moment, so each boot has another name, and the same MAC address.
	n.boots++
	const plug = `ip link add $4 type veth peer name eth0 address $(printf 02:00:00:00:00:%02x $2) netns $1
		ip link set $4 master br0 up
		ip route replace 10.88.$2.0/24 via 10.77.0.$2
		nsenter --net --target $1 sh -ec "ip link set lo up; ip address add 10.77.0.$2/24 dev eth0; ip link set eth0 up; ip route add default via $3"`
	c.run(exec.Command("sh", "-ec", plug, "sh", strconv.Itoa(n.init), strconv.Itoa(n.number), bridgeAddress, fmt.Sprintf("node%d-%d", n.number, n.boots)))
	c.must(proceed.Close())
}

// PowerOff ends every process of the node at once, as a power cut would.
func (n *Node) PowerOff() {
	if n.boot == nil {
		return
	}
	// unshare ends after its child, and that after all else in the namespace.
	victim := n.boot.Process
	if n.init != 0 {
		victim, _ = os.FindProcess(n.init) // It never fails on Linux.
	}
	_ = victim.Kill()
	_ = n.boot.Wait()
	n.boot, n.init = nil, 0
}

// Object returns the node as the API server has it.
func (n *Node) Object() (*corev1.Node, error) {
	node := &corev1.Node{}
	return node, n.c.Client.Get(n.c.t.Context(), client.ObjectKey{Name: n.Name}, node)
}

// CheckReady passes once the kubelet of this boot has reported Ready.
func (n *Node) CheckReady() error {
	node, err := n.Object()
	if err != nil {
		return err
	}
	bootID, err := os.ReadFile(fmt.Sprintf("/proc/%d/root/proc/sys/kernel/random/boot_id", n.init))
	if err != nil {
		return err
	}
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if !ready || node.Status.NodeInfo.BootID != strings.TrimSpace(string(bootID)) {
		return fmt.Errorf("%s has not reported Ready since it booted: %v", n.Name, node.Status.Conditions)
	}
	return nil
}

// RuntimeStarts counts the attempts to start the node's containerd, over all boots.
func (n *Node) RuntimeStarts() int { return len(n.ReadFile(startLog)) }

// Shell runs a script on the node, and returns its stdout.
func (n *Node) Shell(script string) string {
	n.c.t.Helper()
	stdout, err := n.TryShell(script)
	n.c.must(err)
	return stdout
}

// TryShell is Shell for a script that may fail.
func (n *Node) TryShell(script string) (string, error) {
	if n.init == 0 {
		return "", fmt.Errorf("%s is off", n.Name)
	}
	cmd := exec.Command("nsenter", "--all", "--target", strconv.Itoa(n.init), "/bin/sh", "-ec", script)
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin"}
	return output(cmd)
}
