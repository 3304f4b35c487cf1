//go:build e2e

package nodes_test

import (
	"fmt"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

// nodeImages has nodes that behave as those from EKS's and Flatcar's images do.
type nodeImages struct {
	*lab
	eks, flatcar *nodes.Node
	original     map[*nodes.Node]map[string]string
}

func TestNodesLikeThoseOfEKSAndFlatcar(t *testing.T) {
	l := &nodeImages{lab: newLab(t), original: map[*nodes.Node]map[string]string{}}
	l.run(l.start, l.install, l.rebootEKS, l.restartFlatcarsContainerd, l.remove)
}

// likeEKS follows nodeadm: one unit writes containerd's file at each boot, and another then starts the daemons.
func likeEKS(n *nodes.Node) {
	const wants = "/etc/systemd/system/multi-user.target.wants/"
	n.WriteFile("/etc/eks/containerd.toml", n.ReadFile(configFile))
	n.WriteFile("/etc/systemd/system/nodeadm-config.service", "[Service]\nType=oneshot\nExecStart=/bin/cp /etc/eks/containerd.toml "+configFile+"\n")
	n.WriteFile("/etc/systemd/system/nodeadm-run.service", "[Unit]\nAfter=nodeadm-config.service\nRequires=nodeadm-config.service\n"+
		"[Service]\nType=oneshot\nExecStart=/usr/bin/systemctl restart containerd kubelet\n")
	n.Delete(wants+"containerd.service", wants+"kubelet.service")
	n.Put(payload.Symlink(wants+"nodeadm-run.service", "../nodeadm-run.service"))
}

// likeFlatcar starts containerd with a file under /usr, which is read-only from early in the boot.
func likeFlatcar(n *nodes.Node) {
	const vendorConfig = "/usr/share/containerd/config.toml"
	n.WriteFile(vendorConfig, n.ReadFile(configFile))
	n.Delete(configFile)
	n.WriteFile("/usr/lib/systemd/system/containerd.service.d/10-vendor.conf", "[Unit]\nRequires=protect-usr.service\nAfter=protect-usr.service\n"+
		"[Service]\nEnvironment=CONTAINERD_CONFIG="+vendorConfig+"\nExecStart=\nExecStart=/usr/bin/containerd --config ${CONTAINERD_CONFIG}\n")
	n.WriteFile("/usr/lib/systemd/system/protect-usr.service", "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/mount --bind -o ro /usr /usr\n")
}

func (l *nodeImages) start() {
	l.flatcar, l.eks = l.AddNode("flatcar", nodes.Containerd1), l.AddNode("eks", nodes.Containerd2)
	likeFlatcar(l.flatcar)
	likeEKS(l.eks)
	// The manager lands on the node that is not rebooted.
	l.boot(l.flatcar)
	l.DeployOperator()
	l.boot(l.eks)
	if _, err := l.flatcar.TryShell("touch /usr/local/bin/probe"); err == nil {
		l.t.Fatal("/usr is writable")
	}
	for _, n := range l.Nodes {
		l.original[n] = n.Files(stateDir, nydusData)
	}
}

// install applies a manifest of the archived operator, whose payload is too old to have nydus.
func (l *nodeImages) install() {
	const programs = "opt/confidential-containers-pre-install-artifacts/opt/confidential-containers/bin/"
	options := l.payloadOptions(payload.Tree, "3.17.0")
	hook, err := payloadimage.FromLayers(runtime.GOARCH, []payload.Entry{
		payload.Program(programs+"containerd-nydus-grpc", options.NydusBinary), payload.Program(programs+"nydus-overlayfs", []byte(payload.NydusHelper)),
	})
	l.must(err)
	options.NydusBinary = nil
	kata, err := payloadimage.New(payload.New(options))
	l.must(err)
	l.expectStarts(l.onceEach(), func() {
		l.apply(ccRuntime(l.Push("kata-deploy:3.17.0", kata), "rollout: {maxUnavailable: 2}", qemuClass, nydusClass) +
			"    preInstall: {image: " + l.Push("reqs-payload:1", hook) + "}\n")
		l.awaitCondition(v1beta1.ConditionReady)
	})
}

func (l *nodeImages) rebootEKS() {
	before := l.idleInstallerPod(l.eks)
	// The one start is the boot's own.
	l.expectStarts(map[*nodes.Node]int{l.eks: 1}, func() {
		l.eks.PowerOff()
		l.boot(l.eks)
		l.awaitInstallerRerun(l.eks, before)
		l.deletePods(l.startPods("rebooted", "kata-qemu-coco-dev", l.eks)...)
	})
	l.must(mentions(l.eks.Shell("journalctl --boot --unit containerd"), "putting Kata's handlers back"))
	l.awaitCondition(v1beta1.ConditionReady)
}

// idleInstallerPod waits for the pod that stays on an installed node.
func (l *lab) idleInstallerPod(n *nodes.Node) (pod *corev1.Pod) {
	l.Await("the installer's pod to be idle", func() (err error) {
		if pod, err = l.installerPod(n); err == nil && pod.Status.Phase != corev1.PodRunning {
			err = fmt.Errorf("it is %s", pod.Status.Phase)
		}
		return err
	})
	return pod
}

// awaitInstallerRerun waits for the installer to have succeeded since a boot.
func (l *lab) awaitInstallerRerun(n *nodes.Node, before *corev1.Pod) {
	l.Await("the installer to run again", func() error {
		pod, err := l.installerPod(n)
		if err != nil {
			return err
		}
		if idle := pod.Status.ContainerStatuses; len(idle) == 0 || idle[0].State.Running == nil || idle[0].ContainerID == before.Status.ContainerStatuses[0].ContainerID {
			return fmt.Errorf("its status is %+v", pod.Status)
		}
		return nil
	})
}

// restartFlatcarsContainerd shows that a running pod is found again with no link to its shim.
func (l *nodeImages) restartFlatcarsContainerd() {
	pods := l.startPods("kata", "kata-qemu", l.flatcar)
	l.flatcar.Shell("systemctl restart containerd")
	l.expectKernel("3.17.0", pods...)
	l.expectUndisturbed(pods...)
	l.deletePods(pods...)
}

func (l *nodeImages) remove() {
	l.expectStarts(l.onceEach(), func() {
		l.Kubectl("", "delete", resource, "--wait=false")
		l.awaitGone()
	})
	for _, n := range l.Nodes {
		l.expectFiles(n, l.original[n], stateDir, nydusData)
	}
	l.must(mentions(l.flatcar.Shell("ps -C containerd -o args"), "--config /usr/share/containerd/config.toml"))
}
