package integration

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const (
	runtimeName  = "kata"
	ownPool      = "ccruntime-" + runtimeName
	workerConfig = "50-ccruntime-worker"
	ownConfig    = "51-ccruntime-" + ownPool
	qemu         = "kata-qemu"
	clh          = "kata-clh"
	tdx          = "kata-qemu-tdx"
	doneLabel    = "katacontainers.io/kata-runtime"
	// chosen is the label of the nodes that a subset selects.
	chosen = "kata=yes"

	payloadV1   = "registry.example/kata-deploy@sha256:1111111111111111111111111111111111111111111111111111111111111111"
	payloadV2   = "registry.example/kata-deploy@sha256:2222222222222222222222222222222222222222222222222222222222222222"
	payloadTypo = "registry.example/kata-delpoy:3.23.0"
	installerV1 = "registry.example/ccruntime@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
)

// change is one edit of a CcRuntime.
type change func(*v1beta1.CcRuntime)

func kata(changes ...change) *v1beta1.CcRuntime {
	cr := &v1beta1.CcRuntime{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1beta1.GroupVersion.String(), Kind: v1beta1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: runtimeName},
	}
	cr.Spec.Config.PayloadImage = payloadV1
	cr.Spec.Rollout.RemovalDelaySeconds = new(int32(0))
	return changed(cr, changes)
}

func changed(cr *v1beta1.CcRuntime, changes []change) *v1beta1.CcRuntime {
	for _, apply := range changes {
		apply(cr)
	}
	return cr
}

func named(name string) change { return func(cr *v1beta1.CcRuntime) { cr.Name = name } }

// untriable makes an update one that no node can try beside what it runs, so that it is tested only after the switch.
func untriable(cr *v1beta1.CcRuntime) {
	cr.Spec.SELinux.FileContexts = []v1beta1.FileContext{{Path: "/opt/kata/share/extra", Type: "bin_t"}}
}

func payload(image v1beta1.ImageReference) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Config.PayloadImage = image }
}

// selecting takes a selector in kubectl's syntax.
func selecting(selector string) change {
	parsed, err := metav1.ParseToLabelSelector(selector)
	if err != nil {
		panic(err)
	}
	return func(cr *v1beta1.CcRuntime) { cr.Spec.CcNodeSelector = parsed }
}

func defaultSelector(cr *v1beta1.CcRuntime) { cr.Spec.CcNodeSelector = nil }

func classes(names ...string) change {
	return func(cr *v1beta1.CcRuntime) {
		cr.Spec.Config.RuntimeClasses = nil
		for _, name := range names {
			cr.Spec.Config.RuntimeClasses = append(cr.Spec.Config.RuntimeClasses, v1beta1.RuntimeClass{Name: v1beta1.ClassName(name)})
		}
	}
}

func atOnce(count string) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.MaxUnavailable = new(intstr.Parse(count)) }
}

func suspended(on bool) change { return func(cr *v1beta1.CcRuntime) { cr.Spec.Suspend = on } }

func annotated(key, value string) change {
	return func(cr *v1beta1.CcRuntime) { metav1.SetMetaDataAnnotation(&cr.ObjectMeta, key, value) }
}

var node = cluster.Node

// subset describes workers of which the first are chosen.
func subset(picked, all int) []kubelet.Node {
	nodes := cluster.Workers(all)
	for _, node := range nodes[:picked] {
		node.Labels["kata"] = "yes"
	}
	return nodes
}

func withTEE(node kubelet.Node, tees ...string) kubelet.Node {
	node.Host = &nodehost.Model{TEEs: tees}
	return node
}

func (s *scene) join(nodes ...kubelet.Node) {
	s.Helper()
	s.must(s.Join(s.Context(), nodes...))
	for _, node := range nodes {
		s.counted[s.machine(node.Name)] = disruptions{}
	}
}

func (s *scene) machine(name string) *kubelet.Machine { return s.Fleet.Machine(name) }

func (s *scene) create(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.must(s.Client.Create(s.Context(), object))
	}
}

func (s *scene) delete(object client.Object, name string) {
	s.Helper()
	object.SetName(name)
	s.must(s.Client.Delete(s.Context(), object))
}

func (s *scene) patch(object client.Object, name, format string, args ...any) {
	s.Helper()
	object.SetName(name)
	s.must(s.Client.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

// apply creates a CcRuntime, and starts the manager if there is none.
func (s *scene) apply(cr *v1beta1.CcRuntime) {
	s.Helper()
	s.create(cr)
	if s.manager == nil {
		s.startManager()
	}
}

// install applies a CcRuntime, and waits until the nodes have it.
func (s *scene) install(cr *v1beta1.CcRuntime, nodes ...string) {
	s.Helper()
	s.apply(cr)
	s.awaitInstalled(nodes...)
	s.takeDisruptions()
}

func (s *scene) edit(changes ...change) {
	s.Helper()
	s.must(retry.RetryOnConflict(wait.Backoff{Steps: 100}, func() error { return s.Client.Update(s.Context(), changed(s.runtime(), changes)) }))
}

func (s *scene) deleteRuntime() {
	s.Helper()
	s.delete(&v1beta1.CcRuntime{}, runtimeName)
}

// uninstall deletes the CcRuntime, and waits until no trace of it is left.
func (s *scene) uninstall() {
	s.Helper()
	s.deleteRuntime()
	s.awaitNoTrace()
}

// label takes key=value or key-, as kubectl does.
func (s *scene) label(node, label string) {
	s.Helper()
	key, value, set := strings.Cut(label, "=")
	if set {
		s.patch(&corev1.Node{}, node, `{"metadata":{"labels":{%q:%q}}}`, key, value)
	} else {
		s.patch(&corev1.Node{}, node, `{"metadata":{"labels":{%q:null}}}`, strings.TrimSuffix(key, "-"))
	}
}

// addPool makes a custom pool whose nodes differ from workers, and waits until they have joined it.
func (s *scene) addPool(role string) {
	s.Helper()
	s.create(mco.NewConfig("50-"+role, role, map[string]string{"/etc/" + role: role}), mco.NewPool(role))
	s.awaitMCO()
	s.takeDisruptions()
}

// runPod starts a user's pod of a class, and returns the function that deletes it.
func (s *scene) runPod(name, class, node string) (stop func()) {
	s.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec:       corev1.PodSpec{NodeName: node, RuntimeClassName: &class, Containers: []corev1.Container{{Name: "app", Image: "registry.example/app:1"}}},
	}
	s.await(func() error { return s.Client.Create(s.Context(), pod) })
	s.await(func() error {
		s.must(s.Client.Get(s.Context(), client.ObjectKeyFromObject(pod), pod))
		return unless(pod.Status.Phase == corev1.PodRunning, "pod %s is %s", name, pod.Status.Phase)
	})
	return func() { s.delete(pod, name) }
}

// holdAll holds a step on every machine.
func (s *scene) holdAll(step nodehost.Step) (release func()) {
	var releases []func()
	for _, machine := range s.Fleet.Machines() {
		releases = append(releases, machine.Hold(step))
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}

func (s *scene) kubectl(stdin string, args ...string) string {
	s.Helper()
	out, err := s.Kubectl(s.Context(), stdin, args...)
	s.must(err)
	return out
}

// follow runs the command that a message offers, as it stands.
func (s *scene) follow(message, verb string) {
	s.Helper()
	command := regexp.MustCompile("`(?:oc|kubectl) (" + verb + " [^`]+)`").FindStringSubmatch(message)
	if command == nil {
		s.Fatalf("no %s command in %q", verb, message)
	}
	s.kubectl("", strings.Fields(strings.ReplaceAll(command[1], "'", ""))...)
}

func (s *scene) toJSON(value any) string {
	s.Helper()
	encoded, err := json.Marshal(value)
	s.must(err)
	return string(encoded)
}

func (s *scene) deleteOurPods() {
	s.Helper()
	s.must(s.Client.DeleteAllOf(s.Context(), &corev1.Pod{}, client.InNamespace(controlplane.Namespace)))
}
