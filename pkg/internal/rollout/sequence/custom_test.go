package sequence

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// hooks sets the image of both hooks. With none, there are no hooks.
func hooks(image v1beta1.ImageReference) change {
	return func(cr *v1beta1.CcRuntime) {
		cr.Spec.Config.PreInstall.Image, cr.Spec.Config.PostUninstall.Image = image, image
	}
}

func (s *scene) hasPayloadBinding() bool {
	return memory.Find[*rbacv1.ClusterRoleBinding](s.world, names.PayloadAccount) != nil
}

// stagePod returns the pod template of a custom payload's stage.
func (s *scene) stagePod(stage nodehost.Step) corev1.PodSpec {
	s.Helper()
	ds := memory.Find[*appsv1.DaemonSet](s.world, "ccruntime-kata-"+string(stage))
	s.must(unless(ds != nil && len(ds.Spec.Template.Spec.Containers) == 1, "there is no DaemonSet for %s with one container", stage))
	return ds.Spec.Template.Spec
}

func (s *scene) expectEnvironment(container corev1.Container, want map[string]string) {
	s.Helper()
	got := kubelet.Environment(container.Env)
	for name, value := range want {
		s.must(unless(got[name] == value, "%s is %q, want %q", name, got[name], value))
	}
}

func TestACustomPayloadGoesThroughItsStagesInOrder(t *testing.T) {
	t.Parallel()
	const pre, install, cleanup, reset, post = nodehost.PreInstall, nodehost.Install, nodehost.Cleanup, nodehost.Reset, nodehost.PostUninstall
	noLastHook := func(cr *v1beta1.CcRuntime) { cr.Spec.Config.PostUninstall.Image = "" }
	for name, life := range map[string]struct {
		spec  change
		steps []nodehost.Step
	}{
		"no hooks":            {hooks(""), []nodehost.Step{install, cleanup, reset}},
		"both hooks":          {hooks("registry.example/prepare:1"), []nodehost.Step{pre, install, cleanup, reset, post}},
		"old hook labels":     {hooks("registry.example/prepare" + kubelet.OldHookTag), []nodehost.Step{pre, install, cleanup, reset, post}},
		"only the first hook": {noLastHook, []nodehost.Step{pre, install, cleanup, reset}},
	} {
		t.Run(name, func(t *testing.T) {
			s := onKubernetes(t, "a", "a", "")
			s.create("kata", customPayload, life.spec, selecting("team in (a)"))
			s.awaitInstalled(bothWorkers...)
			s.must(unless(s.hasPayloadBinding(), "the payload's account is not bound"))
			s.deleteAll()
			s.expectJournal("worker-0", life.steps...)
			s.expectJournal("worker-1", life.steps...)
			s.expectJournal("worker-2")
		})
	}
}

func TestOneStuckNodeHoldsUpNoOtherCustomInstall(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "", "")
	s.world.Host("worker-0").Crashes = map[nodehost.Step]string{nodehost.PreInstall: "nsenter: not found"}
	s.create("kata", customPayload)
	s.settle()
	s.expectCompleted("worker-1")
	s.expectFailed("worker-0", "nsenter: not found")
	s.expectJournal("worker-0", nodehost.PreInstall)
	s.deleteAll()
}

func TestACustomPayloadStartsEverywhereUnlessItIsPaced(t *testing.T) {
	t.Parallel()
	for size, pace := range map[int][]change{3: nil, 1: {atOnce("1")}} {
		s := onKubernetes(t, "", "", "")
		s.expectWave(nodehost.Install, size, func() { s.create("kata", append(pace, customPayload, hooks(""))...) })
		s.converge()
		s.expectWave(nodehost.Install, size, func() {
			s.edit("kata", "upgrade", payload(enclaveV2))
			s.expectStatus(reconciling, v1beta1.ReasonInstalling)
		})
		s.converge()
		for _, pod := range memory.All[*corev1.Pod](s.world) {
			image := pod.Spec.Containers[0].Image
			s.must(unless(image == enclaveV2, "%s still runs %s", pod.Spec.NodeName, image))
		}
		s.expectBegun(nodehost.Reset)
		s.deleteAll()
	}
}

func TestACustomPayloadGetsTheArchivedContract(t *testing.T) {
	t.Parallel()
	volumes := []corev1.Volume{{Name: "conf", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	mounts := []corev1.VolumeMount{{Name: "conf", MountPath: "/etc/conf"}}
	s := onKubernetes(t, "")
	s.install(customPayload, withAlias(qemu), func(cr *v1beta1.CcRuntime) {
		config := &cr.Spec.Config
		config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: qemu}, {Name: tdx, Snapshotter: "nydus", PullType: "guest-pull"}}
		config.Debug = true
		config.ImagePullSecret = &corev1.LocalObjectReference{Name: "pull"}
		config.InstallerVolumes, config.InstallerVolumeMounts = volumes, mounts
		config.EnvironmentVariables = []corev1.EnvVar{{Name: "SHARED", Value: "all"}, {Name: "CREATE_RUNTIMECLASSES", Value: "mine"}}
		config.PreInstall.EnvironmentVariables = []corev1.EnvVar{{Name: "SHARED", Value: "hook"}}
		config.PreInstall.Cmd = []string{"/prepare", "pre-install"}
	})

	pod := s.stagePod(nodehost.Install)
	container := pod.Containers[0]
	s.must(errors.Join(
		unless(pod.HostPID && *container.SecurityContext.Privileged, "the pod cannot reach the host: %v", pod),
		unless(pod.ServiceAccountName == names.PayloadAccount, "the account is %s", pod.ServiceAccountName),
		unless(reflect.DeepEqual(pod.Volumes, volumes), "the volumes are %v", pod.Volumes),
		unless(reflect.DeepEqual(container.VolumeMounts, mounts), "the mounts are %v", container.VolumeMounts),
		unless(container.ImagePullPolicy == corev1.PullAlways, "it pulls %s", container.ImagePullPolicy),
		unless(len(pod.ImagePullSecrets) == 1, "the pull secrets are %v", pod.ImagePullSecrets)))
	s.expectEnvironment(container, map[string]string{
		"NODE_NAME": "spec.nodeName", "DEBUG": "true", "SHARED": "all", "CREATE_RUNTIMECLASSES": "mine",
		"SHIMS": "qemu qemu-tdx", "DEFAULT_SHIM": "qemu", "CREATE_DEFAULT_RUNTIMECLASS": "true",
		"SNAPSHOTTER_HANDLER_MAPPING": "qemu-tdx:nydus", "PULL_TYPE_MAPPING": "qemu-tdx:guest-pull",
	})
	hook := s.stagePod(nodehost.PreInstall).Containers[0]
	s.must(unless(strings.Join(hook.Command, " ") == "/prepare pre-install", "the hook runs %v", hook.Command))
	s.expectEnvironment(hook, map[string]string{"NODE_NAME": "spec.nodeName", "SHARED": "hook"})

	deleteEvery[*corev1.Pod](s)
	s.settle()
	s.must(unless(s.world.Host("worker-0").Count(nodehost.Install) > 1, "the pod has not returned"))
	s.expectBegun(nodehost.Reset)
}

func TestACustomPayloadFollowsNodesAndItsRemovalAlwaysEnds(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "a", "a", "a", "a")
	s.install(customPayload, forTeam("a"))
	s.assign("worker-0", "")
	s.scrap("worker-1")
	s.awaitInstalled("worker-2", "worker-3")
	s.expectBegun(nodehost.PostUninstall, "worker-0")
	s.assign("worker-0", "a")
	s.awaitInstalled("worker-0", "worker-2", "worker-3")

	s.powerOff("worker-3")
	s.delete(s.runtime("kata"))
	s.giveUpOn("worker-3")
}

func TestACustomPayloadDeletedInMidInstallIsUninstalled(t *testing.T) {
	t.Parallel()
	s := custom.onOne().start(t, hooks(""))
	s.playUntil(custom.begins)
	s.hold(endOf(nodehost.Install))
	s.deleteAll()
	s.expectJournal("worker-0", nodehost.Install, nodehost.Cleanup, nodehost.Reset)
}

func TestACustomPayloadWhoseImageCannotBePulledCanBeDeleted(t *testing.T) {
	t.Parallel()
	s := custom.onOne().start(t, hooks(""), payload(enclaveTypo))
	s.settle()
	s.expectStatus(stalled, v1beta1.ReasonImagePullFailed, enclaveTypo)
	s.deleteAll()
}

func TestACustomPayloadBesideAMachineConfigRebootsNothingAndAloneBindsItsAccount(t *testing.T) {
	t.Parallel()
	s := workerRole.onOne().installed(t)
	s.must(unless(!s.hasPayloadBinding(), "a native runtime bound the payload's account"))
	s.create("sgx", customPayload)
	s.converge()
	s.deleteOnly("sgx")
	s.converge()
	s.must(unless(!s.hasPayloadBinding(), "the payload's account is still bound"))
	// The payload itself restarts the runtime, when it installs and when it resets.
	s.expectDisrupted(memory.Restart, "worker-0", "worker-0")
}
