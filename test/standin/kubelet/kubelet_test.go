package kubelet_test

import (
	"context"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const image = "registry.example/installer:1"

func remover() *appsv1.DaemonSet {
	labels := map[string]string{"app": "remove"}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "remove"},
		Spec: appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{
				NodeSelector: map[string]string{"admitted": "true"},
				Volumes:      []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}}},
				Containers:   []corev1.Container{{Name: "idle", Image: image}},
				InitContainers: []corev1.Container{{
					Name: "installer", Image: image,
					Command:         []string{"/usr/bin/ccruntime-node", "remove", "--root", "/host", "--result-file", "/dev/termination-log"},
					VolumeMounts:    []corev1.VolumeMount{{Name: "host", MountPath: "/host"}},
					SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
				}},
			},
		}},
	}
}

func TestAPodLivesAsOnARealNode(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{})
	must(err)
	defer plane.Stop()
	c, err := cluster.Simulate(ctx, plane, cluster.Options{})
	must(err)
	defer c.StopStandIns()
	var pods corev1.PodList
	await := func(what string, holds func() bool) {
		t.Helper()
		if wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			return c.Client.List(ctx, &pods, client.InNamespace(metav1.NamespaceDefault)) == nil && holds(), nil
		}) != nil {
			t.Fatalf("never happened: %s; the pods are %v", what, pods.Items)
		}
	}
	awaitInstaller := func(what string, holds func(corev1.ContainerStatus) bool) {
		t.Helper()
		await(what, func() bool {
			return len(pods.Items) == 1 && len(pods.Items[0].Status.InitContainerStatuses) == 1 && holds(pods.Items[0].Status.InitContainerStatuses[0])
		})
	}

	tainted := cluster.Node("tainted", "admitted=true")
	tainted.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	must(c.Join(ctx, cluster.Node("chosen", "admitted=true"), cluster.Node("other"), tainted))
	machine := c.Fleet.Machine("chosen")
	machine.Model().Fail(nodehost.Remove, "HostError", "disk on fire")
	c.Fleet.Registry.Withhold(image)
	must(c.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "default"}}))
	must(c.Client.Create(ctx, remover()))
	awaitInstaller("one pod fails to pull", func(s corev1.ContainerStatus) bool {
		return s.State.Waiting != nil && s.State.Waiting.Reason == "ImagePullBackOff"
	})

	c.Fleet.Registry.Push(image)
	awaitInstaller("a failure is rerun, and shows in lastState", func(s corev1.ContainerStatus) bool {
		last := s.LastTerminationState.Terminated
		return s.RestartCount > 0 && last != nil && last.ExitCode == 1 && strings.Contains(last.Message, "disk on fire")
	})

	machine.Model().Heal()
	var first string
	awaitInstaller("the rerun succeeds", func(s corev1.ContainerStatus) bool {
		if s.Ready {
			first = s.State.Terminated.Message
		}
		return s.Ready && strings.HasPrefix(s.ImageID, "registry.example/installer@sha256:")
	})

	c.Fleet.Registry.Withhold(image)
	must(machine.Reboot(ctx))
	awaitInstaller("it runs again after a reboot, from the stored image and with a new boot ID", func(s corev1.ContainerStatus) bool {
		return s.Ready && s.State.Terminated.Message != first && s.LastTerminationState.Terminated.Message == first
	})

	must(machine.PowerOff(ctx))
	must(c.Client.Delete(ctx, remover()))
	await("the offline node's pod is left terminating", func() bool { return len(pods.Items) == 1 && pods.Items[0].DeletionTimestamp != nil })
	must(machine.PowerOn(ctx))
	await("the pod goes once the node is back", func() bool { return len(pods.Items) == 0 })

	if violations := c.World.Violations(); len(violations) > 0 {
		t.Errorf("violations: %v", violations)
	}
}
