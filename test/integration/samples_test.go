//go:build samples

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// samples lists the archived operator's own manifests that match a pattern.
func samples(t *testing.T, pattern string) []string {
	t.Helper()
	dir := os.Getenv("CCRUNTIME_SAMPLES")
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if dir == "" || err != nil || len(paths) == 0 {
		t.Fatalf("CCRUNTIME_SAMPLES=%q must be the absolute path of a directory that has %s (%v)", dir, pattern, err)
	}
	return paths
}

// applySample applies a file as it is, and returns its content.
func (s *scene) applySample(path string) *v1beta1.CcRuntime {
	s.Helper()
	s.kubectl("", "apply", "--validate=strict", "-f", path)
	s.startManager()
	content, err := os.ReadFile(path)
	s.must(err)
	cr := &v1beta1.CcRuntime{}
	s.must(yaml.UnmarshalStrict(content, cr))
	return cr
}

func (s *scene) removeSample(cr *v1beta1.CcRuntime) {
	s.Helper()
	s.delete(cr, cr.Name)
	s.awaitGone(cr.Name)
	s.awaitNoTrace()
}

// runAdaptor does to a node's status what the peer-pods adaptor does when it starts, or when it stops.
func (s *scene) runAdaptor(node string, runs bool) {
	s.Helper()
	patch := `{"status":{"capacity":{"kata.peerpods.io/vm":` + map[bool]string{true: `"10"`, false: "null"}[runs] + `}}}`
	s.must(s.World.Client.Status().Patch(s.Context(), s.node(node), client.RawPatch(types.MergePatchType, []byte(patch))))
}

const legacyWorker = "node.kubernetes.io/worker="

func TestEverySampleInstallsUnchanged(t *testing.T) {
	t.Parallel()
	for _, path := range samples(t, "*.yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			nodes := func() []kubelet.Node {
				worker := withTEE(node("worker-0", "worker", legacyWorker), "tdx", "sev", "sev-snp", "ibm-se")
				if strings.Contains(path, "s390x") {
					worker.Arch = "s390x"
				}
				return []kubelet.Node{worker}
			}
			onBothCarriers(t, nodes, func(s *scene) {
				s.runAdaptor("worker-0", true)
				cr := s.applySample(path)
				s.awaitReasonOf(cr.Name, v1beta1.ConditionReady, v1beta1.ReasonInstalled)
				if cr.Spec.RuntimeName == v1beta1.RuntimeKata {
					for _, class := range cr.Spec.Config.RuntimeClasses {
						s.awaitSchedulable(string(class.Name), "worker-0")
					}
					s.expectSet("nodes that ran a hook's image", s.begun(nodehost.PreInstall, 1))
				}
				s.removeSample(cr)
			})
		})
	}
}

func TestTheOldSampleOnOpenShiftWorkersSaysWhatToLabel(t *testing.T) {
	s := onOpenShift(t, append(cluster.Workers(2), cluster.Master("master-0"))...)
	cr := s.applySample(samples(t, "v0.9.0-*default.yaml")[0])
	message := s.awaitReasonOf(cr.Name, v1beta1.ConditionStalled, v1beta1.ReasonNoMatchingNodes, "node.kubernetes.io/worker", "node-role.kubernetes.io/worker")
	s.expectNoDisruption()
	s.follow(message, "label")
	s.awaitSchedulable(qemu, "worker-0", "worker-1")
	s.awaitSchedulable("kata", "worker-0", "worker-1")
	s.awaitReasonOf(cr.Name, v1beta1.ConditionReady, v1beta1.ReasonInstalled)
	s.expectReboots("worker-0", "worker-1")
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

func (s *scene) expectEnvironment(container corev1.Container, want map[string]string) {
	s.Helper()
	got := kubelet.Environment(container.Env)
	for name, value := range want {
		s.expect(got[name] == value, "%s is %q, want %q", name, got[name], value)
	}
}

func TestTheEnclaveSampleYieldsTheDaemonSetsThatItsPayloadExpects(t *testing.T) {
	s := onKubernetes(t, node("worker-0", legacyWorker))
	cr := s.applySample(samples(t, "*enclave-cc*.yaml")[0])
	config := cr.Spec.Config
	expectStage := func(stage string, image v1beta1.ImageReference, command []string, mounts []corev1.VolumeMount, own []corev1.EnvVar) {
		pod := s.stagePod(stage)
		container := pod.Containers[0]
		s.expect(container.Image == string(image) && cmp.Equal(container.Command, command), "%s runs %v from %s", stage, container.Command, container.Image)
		s.expect(cmp.Equal(container.VolumeMounts, mounts) && len(pod.Volumes) == len(mounts), "%s mounts %v", stage, container.VolumeMounts)
		s.expect(pod.HostPID && *container.SecurityContext.Privileged && *container.SecurityContext.RunAsUser == 0, "%s is not privileged root", stage)
		s.expectEnvironment(container, kubelet.Environment(append(own, config.EnvironmentVariables...)))
	}
	expectHook := func(stage string, hook v1beta1.Hook) {
		script := "/opt/confidential-containers-pre-install-artifacts/scripts/" + stage + ".sh"
		expectStage(stage, hook.Image, []string{"/bin/sh", "-c", script}, hook.VolumeMounts, hook.EnvironmentVariables)
	}
	s.awaitReasonOf(cr.Name, v1beta1.ConditionReady, v1beta1.ReasonInstalled)
	expectHook("pre-install", config.PreInstall)
	expectStage("install", config.PayloadImage, config.InstallCmd, config.InstallerVolumeMounts, nil)

	endCleanup, endHook := s.holdAll(nodehost.Cleanup), s.holdAll(nodehost.PostUninstall)
	s.delete(cr, cr.Name)
	expectStage("uninstall", config.PayloadImage, config.UninstallCmd, config.InstallerVolumeMounts, nil)
	endCleanup()
	expectHook("post-uninstall", config.PostUninstall)
	endHook()
	s.awaitGone(cr.Name)
	s.expectJournal("worker-0", nodehost.PreInstall, nodehost.Install, nodehost.Cleanup, nodehost.Reset, nodehost.PostUninstall)
}
