package memory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// The kubelet's waits between the tries of a pod that fails.
const (
	firstBackOff   = 10 * time.Second
	longestBackOff = 5 * time.Minute
)

// RunState says what a kubelet is doing with a pod. It is empty before the pod's first start.
type RunState string

// The states of a run.
const (
	// Working means that a container has started work that will end.
	Working RunState = "working"
	// Idle means that the pod's work is done.
	Idle RunState = "idle"
	// BackingOff means that the pod has failed, and will be tried again.
	BackingOff RunState = "backing off"
	// Interrupted means that the machine went down. The pod starts again after the boot.
	Interrupted RunState = "interrupted"
)

// Run is what a kubelet knows of a pod.
type Run struct {
	State RunState `json:"state"`
	// Tried is true once the pod's work has succeeded or failed, in any boot.
	Tried bool `json:"tried,omitempty"`
	// Handler is the one that the pod's sandbox was started with. It is empty for the runtime's default.
	Handler string `json:"handler,omitempty"`
	// Container is the index of the one that is working, counting init containers first.
	Container int `json:"container,omitempty"`
	// Files holds the data of the pod's ConfigMaps as they were mounted, by volume.
	Files   map[string]map[string]string `json:"files,omitempty"`
	BackOff time.Duration                `json:"backOff,omitempty"`
	RetryAt time.Time                    `json:"retryAt,omitzero"`
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// podMoves has a move for each pod that is on a running node, and is due for the action.
func (c *Cluster) podMoves(verb string, isDue func(*corev1.Pod, Run) bool, action func(*podWork)) []Move {
	var moves []Move
	for _, pod := range All[*corev1.Pod](c) {
		host := c.hosts[pod.Spec.NodeName]
		if host == nil || !host.IsUp() || !isDue(pod, host.Runs[pod.UID]) {
			continue
		}
		name := pod.Name
		if isDaemonPod(pod) {
			name = pod.OwnerReferences[0].Name
		}
		moves = append(moves, Move{pod.Spec.NodeName + " " + verb + " " + name, func() {
			action(&podWork{Cluster: c, host: host, pod: pod.DeepCopy(), run: host.Runs[pod.UID]})
		}})
	}
	return moves
}

func (c *Cluster) podStartMoves() []Move {
	return c.podMoves("starts", func(pod *corev1.Pod, run Run) bool {
		if pod.DeletionTimestamp != nil || hasEnded(pod) || run.State == Working || run.State == Idle || c.now.Before(run.RetryAt) {
			return false
		}
		_, mounted := c.configMapFiles(pod)
		return mounted
	}, (*podWork).start)
}

func (c *Cluster) podFinishMoves() []Move {
	return c.podMoves("finishes", func(pod *corev1.Pod, run Run) bool { return pod.DeletionTimestamp == nil && run.State == Working }, (*podWork).finish)
}

func (c *Cluster) podStopMoves() []Move {
	return c.podMoves("stops", func(pod *corev1.Pod, _ Run) bool { return pod.DeletionTimestamp != nil }, (*podWork).stop)
}

// configMapFiles returns the data of a pod's ConfigMaps by volume, or false if one is missing.
func (c *Cluster) configMapFiles(pod *corev1.Pod) (map[string]map[string]string, bool) {
	files := map[string]map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap != nil {
			configMap := Find[*corev1.ConfigMap](c, volume.ConfigMap.Name)
			if configMap == nil {
				return nil, false
			}
			files[volume.Name] = configMap.Data
		}
	}
	return files, true
}

// podWork is one move of a kubelet on a copy of one pod.
type podWork struct {
	*Cluster
	host *Host
	pod  *corev1.Pod
	run  Run
}

func (w *podWork) start() {
	defer w.publish()
	spec, status := &w.pod.Spec, &w.pod.Status
	// The kubelet enforces the selector even on a pod that names its node.
	if w.run.State == "" && !labels.SelectorFromValidatedSet(spec.NodeSelector).Matches(labels.Set(Find[*corev1.Node](w.Cluster, spec.NodeName).Labels)) {
		status.Phase, status.Reason, status.Message = corev1.PodFailed, "NodeAffinity", "Pod was rejected: Predicate NodeAffinity failed"
		return
	}
	if w.run.State == "" && w.host.Full && spec.RuntimeClassName != nil {
		status.Phase, status.Reason, status.Message = corev1.PodFailed, "OutOfmemory", "Pod was rejected: Node didn't have enough resource: memory"
		return
	}
	if w.run.State == "" && w.host.DiskPressure && !strings.HasPrefix(spec.PriorityClassName, "system-") {
		status.Phase, status.Reason, status.Message = corev1.PodFailed, "Evicted", "Pod was rejected: The node had condition: [DiskPressure]."
		return
	}
	status.Phase, status.PodIP = corev1.PodPending, ""
	status.InitContainerStatuses = kubelet.NewSandboxStatuses(spec.InitContainers, status.InitContainerStatuses)
	status.ContainerStatuses = kubelet.NewSandboxStatuses(spec.Containers, status.ContainerStatuses)
	if err := w.sandboxError(); err != nil {
		for i := range status.ContainerStatuses {
			kubelet.SetWaiting(&status.ContainerStatuses[i], "ContainerCreating", "")
		}
		w.recordEvent("FailedCreatePodSandBox", "Failed to create pod sandbox: "+err.Error())
		w.backOff()
		return
	}
	status.PodIP = "192.0.2.1"
	if spec.RuntimeClassName != nil {
		w.host.begin(nodehost.Sandbox)
		w.run.Handler = Find[*nodev1.RuntimeClass](w.Cluster, *spec.RuntimeClassName).Handler
		w.host.Evidence.NoteTried(w.run.Handler)
	}
	w.run.Files, _ = w.configMapFiles(w.pod)
	w.runFrom(0)
}

// sandboxError says, in the runtime's and the kubelet's words, why the runtime cannot make the pod's sandbox.
func (w *podWork) sandboxError() error {
	if w.host.NoPodNetwork && !w.pod.Spec.HostNetwork {
		return errors.New("rpc error: code = Unknown desc = " + w.networkFailure())
	}
	name := w.pod.Spec.RuntimeClassName
	if name == nil {
		return nil
	}
	class := Find[*nodev1.RuntimeClass](w.Cluster, *name)
	if class == nil {
		return fmt.Errorf("runtimeclass.node.k8s.io %q not found", *name)
	}
	if !slices.Contains(w.host.Handlers(), class.Handler) {
		return fmt.Errorf("rpc error: code = Unknown desc = failed to find runtime handler %s from runtime list", class.Handler)
	}
	if failure := w.host.Model.ShimError(class.Handler); failure != "" {
		return errors.New("rpc error: code = Unknown desc = " + failure)
	}
	return nil
}

func (w *podWork) networkFailure() string {
	if strings.HasPrefix(w.host.Runtime, "containerd") {
		const cause = `plugin type="bridge" failed (add): failed to allocate for range 0: no IP addresses available in range set`
		return fmt.Sprintf("failed to setup network for sandbox %q: %s", w.pod.UID, cause)
	}
	return "failed to create pod network sandbox: no CNI configuration file in /etc/kubernetes/cni/net.d/"
}

func (w *podWork) recordEvent(reason, message string) {
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: w.pod.Namespace, Name: w.pod.Name + "." + string(w.pod.UID)},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: w.pod.Namespace, Name: w.pod.Name, UID: w.pod.UID},
		Source:         corev1.EventSource{Component: "kubelet", Host: w.pod.Spec.NodeName},
		Type:           corev1.EventTypeWarning, FirstTimestamp: w.timestamp(),
	}
	if earlier := Find[*corev1.Event](w.Cluster, event.Name); earlier != nil {
		event = earlier.DeepCopy()
	}
	event.Reason, event.Message, event.LastTimestamp = reason, message, w.timestamp()
	event.Count++
	w.put(event)
}

// container counts init containers first.
func (w *podWork) container(i int) (spec *corev1.Container, status *corev1.ContainerStatus, isInit bool) {
	if inits := len(w.pod.Spec.InitContainers); i >= inits {
		return &w.pod.Spec.Containers[i-inits], &w.pod.Status.ContainerStatuses[i-inits], false
	}
	return &w.pod.Spec.InitContainers[i], &w.pod.Status.InitContainerStatuses[i], true
}

// runsOnce reports whether the pod's containers are expected to exit, as a Job's are.
func (w *podWork) runsOnce() bool {
	policy := w.pod.Spec.RestartPolicy
	return policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure
}

// runFrom starts containers in order, up to the first whose work takes a move of its own.
func (w *podWork) runFrom(first int) {
	for i := first; i < len(w.pod.Spec.InitContainers)+len(w.pod.Spec.Containers); i++ {
		spec, status, isInit := w.container(i)
		imageID, err := w.Registry.Resolve(spec.Image)
		if err != nil {
			kubelet.SetWaiting(status, "ErrImagePull", err.Error())
			w.backOff()
			return
		}
		w.host.KubeletPulled = append(w.host.KubeletPulled, imageID)
		if failure := w.host.Model.GuestError(w.run.Handler); w.run.Handler != "" && failure != "" {
			kubelet.SetWaiting(status, "CreateContainerError", failure)
			w.backOff()
			return
		}
		if status.ImageID != "" {
			status.RestartCount++
		}
		status.ImageID, status.State = imageID, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: w.timestamp()}}
		if !isInit {
			w.pod.Status.Phase, status.Ready = corev1.PodRunning, true
		}
		step := kubelet.StepOf(spec)
		if step != "" {
			w.host.begin(step)
		}
		if step != "" || !isInit && w.runsOnce() {
			w.run.State, w.run.Container = Working, i
			return
		}
		if isInit {
			w.exit(status, "", 0)
		}
	}
	w.run = Run{State: Idle, Tried: true, Handler: w.run.Handler}
	if w.runsOnce() {
		w.pod.Status.Phase = corev1.PodSucceeded
	}
}

func (w *podWork) finish() {
	defer w.publish()
	spec, status, isInit := w.container(w.run.Container)
	message, code := w.runContainer(spec, status.ImageID)
	if code != 0 || isInit || w.runsOnce() {
		w.exit(status, message, code)
	}
	switch {
	case code == 0:
		w.runFrom(w.run.Container + 1)
	case w.pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		w.pod.Status.Phase, w.run = corev1.PodFailed, Run{State: Idle, Tried: true}
	default:
		kubelet.SetWaiting(status, "CrashLoopBackOff", "back-off restarting failed container="+spec.Name)
		w.backOff()
	}
}

func (w *podWork) exit(status *corev1.ContainerStatus, message string, code int32) {
	reason := "Completed"
	if code != 0 {
		reason = "Error"
	}
	status.Ready, status.State = code == 0, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, Message: message, StartedAt: status.State.Running.StartedAt, FinishedAt: w.timestamp(),
	}}
}

func (w *podWork) backOff() {
	delay := min(max(2*w.run.BackOff, firstBackOff), longestBackOff)
	w.run = Run{State: BackingOff, Tried: true, Handler: w.run.Handler, BackOff: delay, RetryAt: w.now.Add(delay)}
}

// stop runs the preStop hooks of running containers, and completes the pod's deletion.
func (w *podWork) stop() {
	for i, status := range w.pod.Status.ContainerStatuses {
		if hook := w.pod.Spec.Containers[i]; status.State.Running != nil && hook.Lifecycle != nil && hook.Lifecycle.PreStop != nil && hook.Lifecycle.PreStop.Exec != nil {
			hook.Command, hook.Args = hook.Lifecycle.PreStop.Exec.Command, nil
			w.host.begin(kubelet.StepOf(&hook))
			w.runContainer(&hook, status.ImageID)
		}
	}
	delete(w.host.Runs, w.pod.UID)
	w.drop(w.pod)
}

func (w *podWork) publish() {
	status := &w.pod.Status
	holds := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}
	ready := status.Phase == corev1.PodRunning && !slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
		{Type: corev1.PodReadyToStartContainers, Status: holds[status.PodIP != "" && !hasEnded(w.pod)]},
		{Type: corev1.PodReady, Status: holds[ready]},
	}
	w.host.Runs[w.pod.UID] = w.run
	w.put(w.pod)
}
