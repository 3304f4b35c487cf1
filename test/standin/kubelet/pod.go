package kubelet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

const (
	firstBackOff    = 300 * time.Millisecond
	longestBackOff  = 1200 * time.Millisecond
	maxMessageBytes = 4096
	podMessageBytes = 12 << 10
)

// podWorker takes one pod from creation, or from a boot, to deletion.
type podWorker struct {
	machine *Machine
	pod     *corev1.Pod
	// terminate starts a graceful deletion; kill is a loss of power.
	terminate, kill context.CancelFunc
	ended           chan struct{}
	hasSandbox      bool
	// events holds the pod's Events, by reason and message.
	events map[string]*corev1.Event
}

func startPodWorker(machine *Machine, pod *corev1.Pod) *podWorker {
	deleted, terminate := context.WithCancel(context.Background())
	w := &podWorker{machine: machine, pod: pod, terminate: terminate, ended: make(chan struct{}), events: map[string]*corev1.Event{}}
	world := machine.fleet.world
	w.kill = world.Go(func(powered context.Context) {
		defer close(w.ended)
		alive, cancel := context.WithCancel(powered)
		defer context.AfterFunc(deleted, cancel)()
		defer cancel()
		if pod.DeletionTimestamp == nil && !hasEnded(pod) {
			world.Check(w.run(alive))
		}
		<-alive.Done()
		if powered.Err() == nil {
			world.Check(w.finish(powered))
		}
	})
	return w
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (w *podWorker) run(ctx context.Context) error {
	spec, status := &w.pod.Spec, &w.pod.Status
	if isNew := len(status.ContainerStatuses) == 0; isNew {
		fits, err := w.fitsNode(ctx)
		if err != nil {
			return err
		}
		if !fits {
			return w.reject(ctx)
		}
	}
	status.Phase = corev1.PodPending
	status.InitContainerStatuses = restart(spec.InitContainers, status.InitContainerStatuses)
	status.ContainerStatuses = restart(spec.Containers, status.ContainerStatuses)
	if len(spec.InitContainers) == 0 {
		for i := range status.ContainerStatuses {
			wait(&status.ContainerStatuses[i], "ContainerCreating", "")
		}
	}
	if err := w.publish(ctx); err != nil {
		return err
	}
	files, err := w.mountConfigMaps(ctx)
	if err != nil {
		return err
	}
	if err := w.createSandbox(ctx); err != nil {
		return err
	}
	if spec.RestartPolicy == corev1.RestartPolicyNever {
		return w.runToEnd(ctx, files)
	}
	for i := range spec.InitContainers {
		if err := w.runUntilSuccess(ctx, &spec.InitContainers[i], &status.InitContainerStatuses[i], files); err != nil {
			return err
		}
	}
	for i := range spec.Containers {
		if err := w.runUntilSuccess(ctx, &spec.Containers[i], &status.ContainerStatuses[i], files); err != nil {
			return err
		}
	}
	return nil
}

// runToEnd runs each container once. The kubelet then stops the sandbox, and the status keeps the pod's IP.
func (w *podWorker) runToEnd(ctx context.Context, files map[string]map[string]string) error {
	spec, status := &w.pod.Spec, &w.pod.Status
	phase := corev1.PodSucceeded
	for i := range spec.InitContainers {
		if err := w.runUntilSuccess(ctx, &spec.InitContainers[i], &status.InitContainerStatuses[i], files); errors.Is(err, errNoRestart) {
			return w.end(ctx, corev1.PodFailed)
		} else if err != nil {
			return err
		}
	}
	for i := range spec.Containers {
		if err := w.runUntilSuccess(ctx, &spec.Containers[i], &status.ContainerStatuses[i], files); errors.Is(err, errNoRestart) {
			phase = corev1.PodFailed
		} else if err != nil {
			return err
		}
	}
	return w.end(ctx, phase)
}

var errNoRestart = errors.New("the container has failed, and its pod's restartPolicy is Never")

func (w *podWorker) end(ctx context.Context, phase corev1.PodPhase) error {
	w.pod.Status.Phase, w.hasSandbox = phase, false
	return w.publish(ctx)
}

// restart returns the statuses of a new sandbox. What ran before a reboot moves to lastState.
func restart(containers []corev1.Container, before []corev1.ContainerStatus) []corev1.ContainerStatus {
	statuses := make([]corev1.ContainerStatus, len(containers))
	copy(statuses, before)
	for i, container := range containers {
		statuses[i].Name, statuses[i].Image = container.Name, container.Image
		wait(&statuses[i], "PodInitializing", "")
	}
	return statuses
}

func wait(status *corev1.ContainerStatus, reason, message string) {
	if status.State.Terminated != nil {
		status.LastTerminationState = status.State
	}
	status.Ready, status.State = false, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// mountConfigMaps waits, as the kubelet does, for those that are missing. It returns their data by volume.
func (w *podWorker) mountConfigMaps(ctx context.Context) (map[string]map[string]string, error) {
	files := map[string]map[string]string{}
	for _, volume := range w.pod.Spec.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		configMap, key := &corev1.ConfigMap{}, client.ObjectKey{Namespace: w.pod.Namespace, Name: volume.ConfigMap.Name}
		for w.machine.fleet.world.Client.Get(ctx, key, configMap) != nil {
			if err := sim.Sleep(ctx, firstBackOff); err != nil {
				return nil, err
			}
		}
		files[volume.Name] = configMap.Data
	}
	return files, nil
}

// runUntilSuccess returns once an init container has exited with 0, or another has done its work and idles.
func (w *podWorker) runUntilSuccess(ctx context.Context, spec *corev1.Container, status *corev1.ContainerStatus, files map[string]map[string]string) error {
	for backOff := firstBackOff; ; backOff = min(2*backOff, longestBackOff) {
		imageID, err := w.machine.pull(spec.Image, spec.ImagePullPolicy)
		reason, message := "ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %v", spec.Image, err)
		if err != nil {
			wait(status, "ErrImagePull", err.Error())
		} else if ok, err := w.runOnce(ctx, container{spec, w.machine, w.pod, imageID, files}, status); ok || err != nil {
			return err
		} else if w.pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
			return errNoRestart
		} else {
			reason, message = "CrashLoopBackOff", "back-off restarting failed container="+spec.Name
		}
		if err := w.publish(ctx); err != nil {
			return err
		}
		wait(status, reason, message)
		if err := w.publish(ctx); err != nil {
			return err
		}
		if err := sim.Sleep(ctx, backOff); err != nil {
			return err
		}
	}
}

func (w *podWorker) runOnce(ctx context.Context, c container, status *corev1.ContainerStatus) (ok bool, err error) {
	if status.ContainerID != "" {
		status.RestartCount++
	}
	started := metav1.Now()
	status.ContainerID, status.ImageID = fmt.Sprintf("stand-in://%s-%s-%d", w.pod.UID, c.Name, status.RestartCount), c.imageID
	status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
	isInit := !slices.ContainsFunc(w.pod.Spec.Containers, func(other corev1.Container) bool { return other.Name == c.Name })
	idles := !isInit && w.pod.Spec.RestartPolicy != corev1.RestartPolicyNever
	if idles {
		w.pod.Status.Phase, status.Ready = corev1.PodRunning, true
	}
	// The kubelet seldom catches a container that exits at once.
	if idles || c.step() != "" {
		if err := w.publish(ctx); err != nil {
			return false, err
		}
	}
	message, code := c.run(ctx)
	if ctx.Err() != nil || code == 0 && idles {
		return true, ctx.Err()
	}
	reason := map[bool]string{true: "Completed", false: "Error"}[code == 0]
	status.Ready, status.State = code == 0 && isInit, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, Message: w.cut(message),
		StartedAt: started, FinishedAt: metav1.Now(), ContainerID: status.ContainerID,
	}}
	if code == 0 && c.step() != "" {
		return true, w.publish(ctx)
	}
	return code == 0, nil
}

func (w *podWorker) publish(ctx context.Context) error {
	status := &w.pod.Status
	ready := !slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	answer := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReadyToStartContainers, Status: answer[w.hasSandbox]},
		{Type: corev1.PodReady, Status: answer[ready]},
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
	}
	return w.patchStatus(ctx)
}

// patchStatus names the pod's UID, as the kubelet does, so that it cannot change a later pod of the same name.
func (w *podWorker) patchStatus(ctx context.Context) error {
	encoded, err := json.Marshal(w.pod.Status)
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":%s}`, w.pod.UID, encoded))
	return sim.Persist(ctx, func() error {
		return goneIfReplaced(w.machine.fleet.world.Client.Status().Patch(ctx, w.reference(), patch))
	})
}

// goneIfReplaced turns the API server's complaint about the UID into NotFound.
func goneIfReplaced(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsInvalid(err) && strings.Contains(err.Error(), "metadata.uid") {
		return apierrors.NewNotFound(corev1.Resource("pods"), "")
	}
	return err
}

func (w *podWorker) reference() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.pod.Namespace, Name: w.pod.Name}}
}

// finish runs the preStop hooks of running containers, and completes the deletion.
func (w *podWorker) finish(ctx context.Context) error {
	for i, status := range w.pod.Status.ContainerStatuses {
		hook := w.pod.Spec.Containers[i].DeepCopy()
		if status.State.Running != nil && hook.Lifecycle != nil && hook.Lifecycle.PreStop != nil && hook.Lifecycle.PreStop.Exec != nil {
			hook.Command, hook.Args = hook.Lifecycle.PreStop.Exec.Command, nil
			container{Container: hook, machine: w.machine, pod: w.pod}.run(ctx)
		}
	}
	return sim.Persist(ctx, func() error {
		return goneIfReplaced(w.machine.fleet.world.Client.Delete(ctx, w.reference(), client.GracePeriodSeconds(0), client.Preconditions{UID: &w.pod.UID}))
	})
}

// cut keeps the end of a long termination message, and of that the start that fits the container's share.
func (w *podWorker) cut(message string) string {
	message = message[max(0, len(message)-maxMessageBytes):]
	return message[:min(len(message), podMessageBytes/(len(w.pod.Spec.InitContainers)+len(w.pod.Spec.Containers)))]
}
