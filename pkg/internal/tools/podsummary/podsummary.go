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

// Change annotates a pod with the summary of a document that it is about to get.
func Change(pod input.Pod, document initdata.Document) manifestedit.Change {
	future := pod.PodTemplateSpec
	future.Annotations = map[string]string{}
	maps.Copy(future.Annotations, pod.Annotations)
	future.Annotations[initdata.Annotation] = initdata.Encode(document.Text)
	return manifestedit.Annotation(pod, podrules.SummaryAnnotation, Of(future, document))
}

// commandsIn returns those of a pod's probes and hooks that the policy from `ccruntime protect` has.
func commandsIn(pinned workload.Pod, spec corev1.PodSpec) []podrules.Command {
	// The policy has the values of the variables in a command.
	isSameWord := func(given, allowed string) bool { return given == allowed || strings.Contains(given, "$") }
	return slices.DeleteFunc(podrules.CommandsOf(spec), func(command podrules.Command) bool {
		isSame := func(allowed []string) bool { return slices.EqualFunc(command.Words, allowed, isSameWord) }
		return !slices.ContainsFunc(pinned.Containers, func(c workload.Container) bool {
			return c.Name == command.Container && slices.ContainsFunc(c.Commands, isSame)
		})
	})
}
