package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
)

const kataSetting = "io.katacontainers.config."

var (
	unsafeAnnotations = []string{
		"io.katacontainers.config_path", "io.katacontainers.pkg.oci.bundle_path",
		kataSetting + "runtime.disable_new_netns", kataSetting + "runtime.disable_guest_seccomp", kataSetting + "runtime.sandbox_cgroup_only",
		kataSetting + "runtime.sandbox_bind_mounts", kataSetting + "agent.policy", kataSetting + "agent.kernel_modules",
		kataSetting + "hypervisor.virtio_fs_extra_args", kataSetting + "runtime.setting_of_a_later_release",
	}
	harmlessAnnotations = []string{
		kataSetting + "hypervisor.default_memory", kataSetting + "hypervisor.cc_init_data", kataSetting + "runtime.create_container_timeout",
		kataSetting + "agent.container_pipe_size", "io.katacontainers.container.resource.swappiness", "example.com/note",
	}
)

func annotatedPod(class string, annotations ...string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "app-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.com/app:1"}}},
	}
	if class != "" {
		pod.Spec.RuntimeClassName = &class
	}
	for _, key := range annotations {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, "true")
	}
	return pod
}

func (s *scene) admit(class string, annotations ...string) error {
	return s.World.Client.Create(s.Context(), annotatedPod(class, annotations...), client.DryRunAll)
}

func refusalOf(annotation string, answer error) error {
	return mentions("the API server's answer", fmt.Sprint(answer), "does not allow the annotation "+annotation, "allowedAnnotations")
}

// awaitRefused waits, because the API server takes a moment to load a policy.
func (s *scene) awaitRefused(class string, annotations ...string) {
	s.Helper()
	s.await(func() (err error) {
		for _, annotation := range annotations {
			err = errors.Join(err, refusalOf(annotation, s.admit(class, annotation)))
		}
		return err
	})
}

func TestPodsOfOurClassesCannotWeakenTheirSandbox(t *testing.T) {
	const clh, seccomp = "kata-clh", kataSetting + "runtime.disable_guest_seccomp"
	s := onKubernetes(t, cluster.Workers(1)...)
	s.create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "foreign"}, Handler: "kata-foreign"})
	s.create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "small"}, Handler: qemu})
	older := annotatedPod("small", seccomp)
	older.Finalizers = []string{"example.com/hold"}
	s.create(older)
	s.apply(kata(classes(qemu, clh), func(cr *v1beta1.CcRuntime) {
		cr.Spec.Config.DefaultRuntimeClassName = qemu
		cr.Spec.Config.RuntimeClasses[1].AllowedAnnotations = []string{"runtime.disable_guest_seccomp"}
	}))
	s.awaitInstalled("worker-0")

	for _, class := range []string{qemu, "kata", "small"} {
		s.awaitRefused(class, unsafeAnnotations...)
		s.must(s.admit(class))
		s.must(s.admit(class, harmlessAnnotations...))
	}
	s.must(s.admit(clh, seccomp))
	s.awaitRefused(clh, kataSetting+"agent.policy")
	s.must(s.admit("foreign", unsafeAnnotations...))
	s.must(s.admit("", unsafeAnnotations...))

	merge := func(metadata string) client.Patch {
		return client.RawPatch(types.MergePatchType, []byte(`{"metadata":`+metadata+`}`))
	}
	api, netns := s.World.Client, kataSetting+"runtime.disable_new_netns"
	s.must(refusalOf(netns, api.Patch(s.Context(), older, merge(`{"annotations":{"`+netns+`":"true"}}`))))
	s.must(refusalOf(netns, api.Status().Patch(s.Context(), older, merge(`{"annotations":{"`+netns+`":"true"}}`))))
	s.must(refusalOf(seccomp, api.Patch(s.Context(), older, merge(`{"annotations":{"`+seccomp+`":"1"}}`))))
	s.must(api.Patch(s.Context(), older, merge(`{"labels":{"a":"b"},"annotations":{"example.com/note":"c"}}`)))
	s.must(api.Delete(s.Context(), older))
	s.must(api.Patch(s.Context(), older, merge(`{"finalizers":null}`)))

	// The API server's defaults must not look like an edit to repair.
	s.expectNoWritesAfter(s.restartManager)
	s.kubectl("", "delete", "runtimeclass", "foreign", "small")
	s.uninstall()
	left := s.kubectl("", "get", "validatingadmissionpolicies,validatingadmissionpolicybindings", "--output=name")
	s.expect(!strings.Contains(left, "ccruntime"), "these are left: %s", left)
}

func TestAnExportsPodsCannotWeakenTheirSandbox(t *testing.T) {
	s := onKubernetes(t)
	export, err := s.Ccruntime(s.Context(), "", "render", "-f", "../../deploy/samples/openshift.yaml", "--output", "runtimeclasses")
	s.must(err)
	s.kubectl(export, "apply", "--filename", "-")
	s.awaitRefused("kata", unsafeAnnotations...)
	s.must(s.admit(qemu, harmlessAnnotations...))
}

func TestTheManagerRunsInAClusterWithNoAdmissionPolicies(t *testing.T) {
	node := cluster.Workers(1)[0]
	node.Runtime = "cri-o://1.29.5"
	oldPlanes := newPlanes(1, controlplane.Options{PredatesAdmissionPolicies: true})
	t.Cleanup(oldPlanes.stop)
	s := newScene(t, oldPlanes, []kubelet.Node{node})
	s.apply(kata())
	s.awaitStalled(v1beta1.ReasonUnsafePayload)
	s.edit(func(cr *v1beta1.CcRuntime) { cr.Spec.AcceptRisks = []v1beta1.Risk{v1beta1.RiskRootOnNodes} })
	s.awaitInstalled("worker-0")
	s.must(mentions("the warnings", fmt.Sprint(s.runtime().Status.Warnings), "no ValidatingAdmissionPolicy API"))
}
