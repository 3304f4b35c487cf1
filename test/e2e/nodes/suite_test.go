//go:build e2e

// Package nodes_test runs the operator's real image on real kubelets and containerds.
package nodes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

const (
	resource   = "ccruntime/lab"
	stateDir   = "/var/lib/ccruntime"
	nydusData  = "/var/lib/containerd-nydus"
	configFile = "/etc/containerd/config.toml"
)

// lab is a cluster in one test. Its steps build on each other, so the first to fail ends the test.
type lab struct {
	*nodes.Cluster
	t *testing.T
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	return &lab{nodes.Start(t), t}
}

// run diagnoses a failure while the nodes are still up.
func (l *lab) run(steps ...func()) {
	defer func() {
		if l.t.Failed() {
			l.Diagnose(l.t.Output())
		}
	}()
	for _, step := range steps {
		step()
		if l.t.Failed() {
			return
		}
	}
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) boot(machines ...*nodes.Node) {
	l.t.Helper()
	for _, n := range machines {
		n.Boot()
	}
	for _, n := range machines {
		l.Await(n.Name+" to be Ready", n.CheckReady)
	}
}

func (l *lab) apply(manifest string) { l.Kubectl(manifest, "apply", "--filename=-") }

func (l *lab) payloadOptions(layout payload.Layout, version string) payload.Options {
	return payload.Options{
		Layout: layout, Version: version, Shims: []string{"qemu", "qemu-runtime-rs", "clh", "qemu-coco-dev", "qemu-tdx"},
		ShimBinary: l.Program("programs/shim"), NydusBinary: l.Program("programs/nydus"),
	}
}

func (l *lab) pushKata(layout payload.Layout, version string) string {
	image, err := payloadimage.New(payload.New(l.payloadOptions(layout, version)))
	l.must(err)
	return l.Push("kata:"+version, image)
}

// ccRuntime takes further lines of the spec, and the classes as YAML flow mappings.
func ccRuntime(image, spec string, classes ...string) string {
	return fmt.Sprintf(`apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata: {name: lab}
spec:
  %s
  config:
    payloadImage: %s
    runtimeClasses: [%s]
`, spec, image, strings.Join(classes, ", "))
}

func (l *lab) ccRuntime() (*v1beta1.CcRuntime, error) {
	cr := &v1beta1.CcRuntime{}
	return cr, l.Client.Get(l.t.Context(), client.ObjectKey{Name: "lab"}, cr)
}

// awaitCondition waits for a True condition of the current generation whose message has all the words.
func (l *lab) awaitCondition(kind string, words ...string) *v1beta1.CcRuntime {
	l.t.Helper()
	var cr *v1beta1.CcRuntime
	l.Await(strings.Join(append([]string{kind}, words...), " "), func() (err error) {
		if cr, err = l.ccRuntime(); err != nil {
			return err
		}
		if cr.Status.ObservedGeneration != cr.Generation || !meta.IsStatusConditionTrue(cr.Status.Conditions, kind) {
			return fmt.Errorf("the conditions are %+v", cr.Status.Conditions)
		}
		found := meta.FindStatusCondition(cr.Status.Conditions, kind)
		return mentions(found.Reason+": "+found.Message, words...)
	})
	return cr
}

func (l *lab) awaitGone() {
	l.t.Helper()
	l.Await("the CcRuntime to go", func() error {
		cr, err := l.ccRuntime()
		if apierrors.IsNotFound(err) {
			return nil
		}
		return fmt.Errorf("the conditions are %+v (%v)", cr.Status.Conditions, err) //nolint:errorlint // It is usually nil.
	})
}

func mentions(text string, words ...string) error {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return fmt.Errorf("no %q in: %s", word, text)
		}
	}
	return nil
}

// podManifest leaves the node to the scheduler, so that a class's own selector has a say.
func podManifest(name, class string, n *nodes.Node) string {
	manifest := fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata:
  name: %s
  annotations: {io.containerd.cri.runtime-handler: %q}
spec:
  nodeSelector: {kubernetes.io/hostname: %s}
  containers: [{name: main, image: %s}]
`, name, class, n.Name, nodes.Busybox)
	if class != "" {
		manifest += "  runtimeClassName: " + class + "\n"
	}
	return manifest
}

// workload is a running pod, and the container that it started with.
type workload struct {
	name, container string
	node            *nodes.Node
}

// startPods runs a pod of a class, or of none, on each node.
func (l *lab) startPods(prefix, class string, machines ...*nodes.Node) []workload {
	l.t.Helper()
	var started []workload
	var manifests []string
	for _, n := range machines {
		started = append(started, workload{name: prefix + "-" + n.Name, node: n})
		manifests = append(manifests, podManifest(prefix+"-"+n.Name, class, n))
	}
	// The default account and the class may be a moment behind.
	l.Await("the API server to take the pods", func() error {
		_, err := l.TryKubectl(strings.Join(manifests, "---\n"), "apply", "--filename=-")
		return err
	})
	for i := range started {
		l.Await(started[i].name+" to run", func() (err error) {
			started[i].container, err = l.runningContainer(started[i].name)
			return err
		})
	}
	return started
}

func (l *lab) runningContainer(name string) (string, error) {
	var pod corev1.Pod
	if err := l.Client.Get(l.t.Context(), client.ObjectKey{Namespace: "default", Name: name}, &pod); err != nil {
		return "", err
	}
	if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].State.Running != nil {
		return statuses[0].ContainerID, nil
	}
	return "", fmt.Errorf("%s has the status %+v", name, pod.Status)
}

// environment asks the live container, so it also proves that containerd still reaches its shim.
func (l *lab) environment(w workload) (env string) {
	l.t.Helper()
	l.Await("an exec in "+w.name, func() (err error) {
		env, err = l.TryKubectl("", "exec", w.name, "--", "/bin/busybox", "cat", "/proc/1/environ")
		return err
	})
	return env
}

func (l *lab) expectUndisturbed(pods ...workload) {
	l.t.Helper()
	for _, w := range pods {
		l.environment(w)
		if container, err := l.runningContainer(w.name); err != nil || container != w.container {
			l.t.Errorf("%s started as %s and is now %s (%v)", w.name, w.container, container, err)
		}
	}
}

// expectKernel checks which payload the stand-in shim found when it started each pod.
func (l *lab) expectKernel(version string, pods ...workload) {
	l.t.Helper()
	for _, w := range pods {
		l.must(mentions(l.environment(w), "KATA_CONFIG=/opt/kata/", "KATA_KERNEL=vmlinu", "-6.18."+version))
	}
}

func (l *lab) deletePods(pods ...workload) {
	args := []string{"delete", "pod"}
	for _, w := range pods {
		args = append(args, w.name)
	}
	l.Kubectl("", args...)
}

// installerPod returns the node's pod for the task that it is admitted to.
func (l *lab) installerPod(n *nodes.Node) (*corev1.Pod, error) {
	node, err := n.Object()
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := l.Client.List(l.t.Context(), &pods, client.InNamespace(controlplane.Namespace),
		client.MatchingLabels{v1beta1.LabelTask: node.Labels[v1beta1.LabelTask]}, client.MatchingFields{"spec.nodeName": n.Name}); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil }); i >= 0 {
		return &pods.Items[i], nil
	}
	return nil, fmt.Errorf("%s has no installer pod", n.Name)
}

func (l *lab) labels(n *nodes.Node) map[string]string {
	l.t.Helper()
	node, err := n.Object()
	l.must(err)
	return node.Labels
}

func (l *lab) offers(n *nodes.Node, class string) bool {
	return l.labels(n)[v1beta1.LabelPrefixClass+class] == "true"
}

// expectStarts runs a change, and checks how often each node's containerd was started meanwhile.
func (l *lab) expectStarts(want map[*nodes.Node]int, change func()) {
	l.t.Helper()
	before := map[*nodes.Node]int{}
	for _, n := range l.Nodes {
		before[n] = n.RuntimeStarts()
	}
	change()
	for n, earlier := range before {
		if got := n.RuntimeStarts() - earlier; got != want[n] {
			l.t.Errorf("containerd on %s was started %d times, not %d", n.Name, got, want[n])
		}
	}
}

func (l *lab) onceEach() map[*nodes.Node]int {
	once := map[*nodes.Node]int{}
	for _, n := range l.Nodes {
		once[n] = 1
	}
	return once
}

func (l *lab) expectFiles(n *nodes.Node, want map[string]string, except ...string) {
	l.t.Helper()
	if diff := cmp.Diff(want, n.Files(except...)); diff != "" {
		l.t.Errorf("the files of %s (-before +now):\n%s", n.Name, diff)
	}
}

// expectNoTrace checks that the cluster has nothing left of a CcRuntime.
func (l *lab) expectNoTrace(machines ...*nodes.Node) {
	l.t.Helper()
	for _, n := range machines {
		node, err := n.Object()
		l.must(err)
		if marks := fmt.Sprint(node.Labels, node.Annotations); strings.Contains(marks, "containers.") {
			l.t.Errorf("%s still has: %s", n.Name, marks)
		}
	}
	l.Await("the DaemonSets and classes to go", func() error {
		if left := l.Kubectl("", "get", "daemonsets,runtimeclasses", "--all-namespaces", "--output=name"); left != "" {
			return fmt.Errorf("left: %s", left)
		}
		return nil
	})
}
