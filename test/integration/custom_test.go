package integration

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
)

const (
	enclave      = "enclave-cc"
	enclaveImage = "registry.example/enclave-cc:1"
	hookImage    = "registry.example/prepare:1"
)

func customPayload(cr *v1beta1.CcRuntime) {
	classes(enclave)(cr)
	cr.Spec.RuntimeName = v1beta1.RuntimeEnclaveCC
	config := &cr.Spec.Config
	config.PayloadImage = enclaveImage
	config.InstallCmd, config.UninstallCmd, config.CleanupCmd = []string{"/deploy", "install"}, []string{"/deploy", "cleanup"}, []string{"/deploy", "reset"}
}

func hooks(image v1beta1.ImageReference) change {
	return func(cr *v1beta1.CcRuntime) {
		cr.Spec.Config.PreInstall.Image, cr.Spec.Config.PostUninstall.Image = image, image
	}
}

// stagePod returns the pod template of a custom payload's stage.
func (s *scene) stagePod(stage string) corev1.PodSpec {
	s.Helper()
	var pod corev1.PodSpec
	s.await(func() error {
		for _, ds := range list(s, &appsv1.DaemonSetList{}).Items {
			if ds.Name == "ccruntime-"+ds.Labels[v1beta1.LabelOwner]+"-"+stage {
				pod = ds.Spec.Template.Spec
			}
		}
		return unless(len(pod.Containers) == 1, "there is no DaemonSet for %s with one container", stage)
	})
	return pod
}

// environment lets later variables win, as the kubelet does.
func environment(container corev1.Container) map[string]string {
	variables := map[string]string{}
	for _, variable := range container.Env {
		variables[variable.Name] = variable.Value
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			variables[variable.Name] = from.FieldRef.FieldPath
		}
	}
	return variables
}

func (s *scene) expectEnvironment(container corev1.Container, want map[string]string) {
	s.Helper()
	got := environment(container)
	for name, value := range want {
		s.expect(got[name] == value, "%s is %q, want %q", name, got[name], value)
	}
}

func (s *scene) expectJournal(node string, want ...kubelet.Step) {
	s.Helper()
	// A pod that starts before its account is bound fails and is rerun.
	got := slices.Compact(s.machine(node).Journal())
	s.expect(slices.Equal(got, want), "%s saw %v, want %v", node, got, want)
}

func TestACustomPayloadGoesThroughItsStagesInOrder(t *testing.T) {
	t.Parallel()
	const pre, install, cleanup, reset, post = kubelet.PreInstall, kubelet.Install, kubelet.Cleanup, kubelet.Reset, kubelet.PostUninstall
	for name, life := range map[string]struct {
		spec  change
		steps []kubelet.Step
	}{
		"no hooks":        {hooks(""), []kubelet.Step{install, cleanup, reset}},
		"both hooks":      {hooks(hookImage), []kubelet.Step{pre, install, cleanup, reset, post}},
		"old hook labels": {hooks("registry.example/prepare" + kubelet.OldHookTag), []kubelet.Step{pre, install, cleanup, reset, post}},
		"only the first hook": {
			func(cr *v1beta1.CcRuntime) { cr.Spec.Config.PreInstall.Image = hookImage }, []kubelet.Step{pre, install, cleanup, reset},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := onKubernetes(t, subset(2, 3)...)
			s.install(kata(customPayload, life.spec, selecting("kata in (yes)")), "worker-0", "worker-1")
			s.expect(s.exists(&rbacv1.ClusterRoleBinding{}, cluster.PayloadBinding), "the payload's account is not bound")
			s.uninstall()
			s.expectJournal("worker-0", life.steps...)
			s.expectJournal("worker-1", life.steps...)
			s.expectJournal("worker-2")
		})
	}
}

func TestOneStuckNodeHoldsUpNoOtherCustomInstall(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(2)...)
	s.machine("worker-0").Crash(kubelet.PreInstall, "nsenter: not found")
	s.apply(kata(customPayload, hooks(hookImage)))
	s.awaitCompleted("worker-1")
	s.awaitFailed("worker-0", "nsenter: not found")
	s.expectJournal("worker-0", kubelet.PreInstall)
	s.uninstall()
}

func TestACustomPayloadStartsEverywhereUnlessItIsPaced(t *testing.T) {
	t.Parallel()
	for name, pace := range map[string]struct {
		spec change
		size int
	}{"unpaced": {hooks(""), 3}, "paced": {atOnce("1"), 1}} {
		t.Run(name, func(t *testing.T) {
			s := onKubernetes(t, cluster.Workers(3)...)
			s.expectWave(kubelet.Install, pace.size, func() { s.apply(kata(customPayload, pace.spec)) })
			s.awaitInstalled(s.everyNode()...)

			const next = "registry.example/enclave-cc:2"
			s.expectWave(kubelet.Install, pace.size, func() {
				s.edit(payload(next))
				s.awaitReason(v1beta1.ReasonInstalling)
			})
			s.awaitInstalled(s.everyNode()...)
			for _, pod := range list(s, &corev1.PodList{}).Items {
				s.expect(pod.Spec.Containers[0].Image == next, "%s still runs %s", pod.Spec.NodeName, pod.Spec.Containers[0].Image)
			}
			s.expectSet("nodes that were reset by an upgrade", s.begun(kubelet.Reset, 1))
			s.uninstall()
		})
	}
}

func TestACustomPayloadGetsTheArchivedContract(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	volumes := []corev1.Volume{{Name: "conf", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	mounts := []corev1.VolumeMount{{Name: "conf", MountPath: "/etc/conf"}}
	s.install(kata(customPayload, hooks(hookImage), func(cr *v1beta1.CcRuntime) {
		config := &cr.Spec.Config
		config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: qemu}, {Name: tdx, Snapshotter: "nydus", PullType: "guest-pull"}}
		config.DefaultRuntimeClassName, config.Debug = qemu, true
		config.ImagePullSecret = &corev1.LocalObjectReference{Name: "pull"}
		config.InstallerVolumes, config.InstallerVolumeMounts = volumes, mounts
		config.EnvironmentVariables = []corev1.EnvVar{{Name: "SHARED", Value: "all"}, {Name: "CREATE_RUNTIMECLASSES", Value: "mine"}}
		config.PreInstall.EnvironmentVariables = []corev1.EnvVar{{Name: "SHARED", Value: "hook"}}
		config.PreInstall.Cmd = []string{"/prepare", "pre-install"}
	}), "worker-0")

	pod := s.stagePod("install")
	container := pod.Containers[0]
	s.expect(pod.HostPID && *container.SecurityContext.Privileged && pod.ServiceAccountName == cluster.PayloadBinding, "the pod is %v", pod)
	s.expect(cmp.Equal(pod.Volumes, volumes) && cmp.Equal(container.VolumeMounts, mounts), "the volumes are %v at %v", pod.Volumes, container.VolumeMounts)
	s.expect(container.ImagePullPolicy == corev1.PullAlways && len(pod.ImagePullSecrets) == 1, "it pulls %s with %v", container.ImagePullPolicy, pod.ImagePullSecrets)
	s.expectEnvironment(container, map[string]string{
		"NODE_NAME": "spec.nodeName", "DEBUG": "true", "SHIMS": "qemu qemu-tdx", "DEFAULT_SHIM": "qemu", "CREATE_DEFAULT_RUNTIMECLASS": "true",
		"SNAPSHOTTER_HANDLER_MAPPING": "qemu-tdx:nydus", "PULL_TYPE_MAPPING": "qemu-tdx:guest-pull", "SHARED": "all", "CREATE_RUNTIMECLASSES": "mine",
	})
	hook := s.stagePod("pre-install").Containers[0]
	s.expect(strings.Join(hook.Command, " ") == "/prepare pre-install", "the hook runs %v", hook.Command)
	s.expectEnvironment(hook, map[string]string{"NODE_NAME": "spec.nodeName", "SHARED": "hook"})

	s.must(s.Client.DeleteAllOf(s.Context(), &corev1.Pod{}, client.InNamespace(controlplane.Namespace)))
	s.await(func() error {
		return unless(s.machine("worker-0").Count(kubelet.Install) > 1, "the pod has not returned")
	})
	s.expectSet("nodes that a pod's deletion reset", s.begun(kubelet.Reset, 1))
}

func TestACustomPayloadFollowsNodesAndItsRemovalAlwaysEnds(t *testing.T) {
	s := onKubernetes(t, subset(4, 4)...)
	s.install(kata(customPayload, hooks(hookImage), selecting(chosen)), s.everyNode()...)
	s.label("worker-0", "kata-")
	s.must(s.Fleet.Remove(s.Context(), "worker-1"))
	s.awaitInstalled("worker-2", "worker-3")
	s.expectSet("nodes that were cleaned", s.begun(kubelet.PostUninstall, 1), "worker-0")

	s.label("worker-0", chosen)
	s.awaitInstalled("worker-0", "worker-2", "worker-3")

	s.must(s.machine("worker-3").PowerOff(s.Context()))
	s.deleteRuntime()
	s.follow(s.awaitStalled(v1beta1.ReasonNodeOffline, "worker-3"), "annotate")
	s.awaitNoTrace("worker-3")
}

func TestACustomPayloadDeletedInMidInstallIsUninstalled(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.holdAll(kubelet.Install)
	s.apply(kata(customPayload))
	s.awaitBegun(kubelet.Install, 1)
	s.uninstall()
	s.expectJournal("worker-0", kubelet.Install, kubelet.Cleanup, kubelet.Reset)
}

func TestACustomPayloadWhoseImageCannotBePulledCanBeDeleted(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.Fleet.Registry.Withhold(enclaveImage)
	s.apply(kata(customPayload))
	s.awaitReason(v1beta1.ReasonImagePullFailed, enclaveImage)
	s.uninstall()
}

func TestACustomAndANativeRuntimeShareANode(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.install(kata(), "worker-0")
	s.expect(!s.exists(&rbacv1.ClusterRoleBinding{}, cluster.PayloadBinding), "a native runtime bound the payload's account")
	s.apply(kata(customPayload, named("sgx")))
	s.awaitReasonOf("sgx", v1beta1.ConditionReady, v1beta1.ReasonInstalled)
	s.delete(&v1beta1.CcRuntime{}, "sgx")
	s.awaitGone("sgx")
	s.awaitInstalled("worker-0")
	s.expect(!s.exists(&rbacv1.ClusterRoleBinding{}, cluster.PayloadBinding), "the payload's account is still bound")
	s.expectNoDisruption()
}
