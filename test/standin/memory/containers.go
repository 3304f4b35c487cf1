package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// runContainer does a container's work on the host, and returns its termination message and exit code.
func (w *podWork) runContainer(spec *corev1.Container, imageID string) (string, int32) {
	step := kubelet.StepOf(spec)
	if output := w.host.Crashes[step]; output != "" {
		return output, 2
	}
	defer w.checkLostHandlers(w.pod.Spec.NodeName, w.host.Handlers())
	switch {
	case step == "":
		if len(spec.Command) > 1 && spec.Command[1] == "probe" {
			return w.runProbe(spec)
		}
		return "", 0
	case step.IsInstaller():
		return w.runInstaller(spec, imageID)
	default:
		return w.runPayload(spec, step)
	}
}

func (w *podWork) runInstaller(spec *corev1.Container, imageID string) (string, int32) {
	// The API server would have filled this in.
	spec = spec.DeepCopy()
	spec.TerminationMessagePath = cmp.Or(spec.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	// A mounted ConfigMap outlives its deletion, so the files are those of the pod's start.
	call, err := kubelet.InstallerCall(w.pod, spec, imageID, w.run.Files)
	if err != nil {
		w.violate(kubelet.BadPod, "container %s of %s: %v", spec.Name, w.pod.Name, err)
		return err.Error(), 2
	}
	if w.host.NodeSpec != nil && (call.Action == nodehost.Apply || call.Action == nodehost.Remove) {
		w.violate(kubelet.TwoCarriers, "%s on %s", call.Action, w.pod.Spec.NodeName)
	}
	before := w.host.Model.Restarts()
	output, code := w.host.Model.RunInstaller(context.Background(), call)
	for range w.host.Model.Restarts() - before {
		w.countRestart()
	}
	w.host.Evidence.NoteResult(output)
	return string(output), code
}

// runPayload plays a custom payload or hook. Like kata-deploy, it needs the API
// first, restarts the runtime at each install and reset, and labels its own Node.
func (w *podWork) runPayload(spec *corev1.Container, step nodehost.Step) (string, int32) {
	if !w.mayPatchNodes() {
		return fmt.Sprintf("service account %s cannot patch nodes", w.pod.Spec.ServiceAccountName), 1
	}
	switch step {
	case nodehost.Install:
		w.host.PayloadHandlers = payloadHandlers(spec)
		w.host.Evidence.NoteCustomInstall()
		w.countRestart()
	case nodehost.Cleanup:
		w.host.PayloadHandlers = nil
	case nodehost.Reset:
		w.countRestart()
	}
	key, value := kubelet.DoneLabel(spec)
	Edit(w.Cluster, w.pod.Spec.NodeName, func(node *corev1.Node) {
		node.Labels[key] = value
		if step == nodehost.Reset {
			delete(node.Labels, key)
		}
	})
	return "", 0
}

func (w *podWork) countRestart() {
	w.Disruptions = append(w.Disruptions, Disruption{Restart, w.pod.Spec.NodeName})
}

// mayPatchNodes takes any ClusterRoleBinding of an existing service account as that right.
func (w *podWork) mayPatchNodes() bool {
	account := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: w.pod.Namespace, Name: w.pod.Spec.ServiceAccountName}
	return Find[*corev1.ServiceAccount](w.Cluster, account.Name) != nil &&
		slices.ContainsFunc(All[*rbacv1.ClusterRoleBinding](w.Cluster), func(binding *rbacv1.ClusterRoleBinding) bool {
			return slices.Contains(binding.Subjects, account)
		})
}

// payloadHandlers names a handler for each shim in the variable SHIMS.
func payloadHandlers(spec *corev1.Container) []string {
	var handlers []string
	for _, variable := range spec.Env {
		if variable.Name == "SHIMS" {
			handlers = strings.Fields(variable.Value)
		}
	}
	for i, shim := range handlers {
		if shim != "enclave-cc" {
			handlers[i] = "kata-" + shim
		}
	}
	return handlers
}

// checkLostHandlers records each running pod whose handler the runtime has just lost.
func (c *Cluster) checkLostHandlers(node string, before []string) {
	now := c.hosts[node].Handlers()
	for _, pod := range c.PodsOn(node) {
		if pod.Spec.RuntimeClassName == nil || pod.Status.Phase != corev1.PodRunning {
			continue
		}
		// A pod keeps the handler of its sandbox, whatever its RuntimeClass says later.
		// Clusters that a release has saved do not record it, and their pods name their handlers.
		handler := cmp.Or(c.hosts[node].Runs[pod.UID].Handler, *pod.Spec.RuntimeClassName)
		if slices.Contains(before, handler) && !slices.Contains(now, handler) {
			c.violate(kubelet.HandlerPulledOut, "%s on %s, under %s", handler, pod.Spec.NodeName, pod.Name)
		}
	}
}
