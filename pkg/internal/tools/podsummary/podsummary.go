// Package podsummary sums up what the API server cannot unpack: the initdata and the agent policy that a pod brings.
package podsummary

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/manifestedit"
)

// Of is the summary of a pod whose annotation holds a document.
func Of(pod corev1.PodTemplateSpec, document initdata.Document) string {
	described := podrules.InitDataOf(document)
	_, bringsPolicy := pod.Annotations[podrules.PolicyAnnotation]
	if pinned, isProtected := workload.Of(document); isProtected && !bringsPolicy {
		described.AllowsExec = podrules.No
		return described.Summary(pod.Annotations, commandsIn(pinned, pod.Spec)...)
	}
	return Given(pod, described)
}

// Given is the summary of a pod whose initdata is as described. An agent policy in its annotations replaces that of the initdata.
func Given(pod corev1.PodTemplateSpec, described podrules.InitData) string {
	if encoded, bringsPolicy := pod.Annotations[podrules.PolicyAnnotation]; bringsPolicy {
		rego, _ := base64.StdEncoding.DecodeString(encoded) // What is not a policy answers Unknown.
		described.AllowsExec = podrules.AnswerOf(initdata.ExecUnder(string(rego)))
	}
	return described.Summary(pod.Annotations)
}

// Change annotates a pod with the summary of a document that it is about to get, in the encoded form.
func Change(pod input.Pod, document initdata.Document, encoded string) manifestedit.Change {
	future := pod.PodTemplateSpec
	future.Annotations = map[string]string{}
	maps.Copy(future.Annotations, pod.Annotations)
	future.Annotations[initdata.Annotation] = encoded
	return manifestedit.Annotation(pod, podrules.SummaryAnnotation, Of(future, document))
}

// commandsIn returns those of a pod's probes and hooks that the policy from `ccruntime protect` has.
func commandsIn(pinned workload.Pod, spec corev1.PodSpec) []podrules.Command {
	// The policy has the values of the variables in a command.
	isSameWord := func(given, allowed string) bool { return given == allowed || strings.Contains(given, "$") }
	return slices.DeleteFunc(commandsOf(spec), func(command podrules.Command) bool {
		isSame := func(allowed []string) bool { return slices.EqualFunc(command.Words, allowed, isSameWord) }
		return !slices.ContainsFunc(pinned.Containers, func(c workload.Container) bool {
			return c.Name == command.Container && slices.ContainsFunc(c.Commands, isSame)
		})
	})
}

// commandsOf lists what the probes and hooks of a pod's containers run.
func commandsOf(spec corev1.PodSpec) (commands []podrules.Command) {
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		var actions []*corev1.ExecAction
		for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
			if probe != nil {
				actions = append(actions, probe.Exec)
			}
		}
		if hooks := container.Lifecycle; hooks != nil {
			for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
				if hook != nil {
					actions = append(actions, hook.Exec)
				}
			}
		}
		for _, action := range actions {
			if action != nil {
				commands = append(commands, podrules.Command{Container: container.Name, Words: action.Command})
			}
		}
	}
	return commands
}
