package podcheck

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
)

// unpack sums up what the API server cannot read: the initdata and the agent policy that a pod brings. It is empty if the pod brings neither.
func (r *request) unpack(class podrules.Class) (summary string) {
	_, bringsInitData := r.Annotations[initdata.Annotation]
	encodedPolicy, bringsPolicy := r.Annotations[podrules.PolicyAnnotation]
	described := class.InitData
	switch {
	case r.ownInitData != nil:
		described = podrules.InitDataOf(*r.ownInitData)
	case bringsInitData:
		described = podrules.UnknownInitData
	case !bringsPolicy:
		return ""
	}
	if bringsPolicy {
		rego, _ := base64.StdEncoding.DecodeString(encodedPolicy) // What is not a policy answers Unknown.
		described.AllowsExec = podrules.AnswerOf(initdata.ExecUnder(string(rego)))
		return described.Summary(r.Annotations)
	}
	if pinned, isProtected := workload.Of(valueOf(r.ownInitData)); isProtected {
		described.AllowsExec = No
		return described.Summary(r.Annotations, r.commandsIn(pinned)...)
	}
	return described.Summary(r.Annotations)
}

// commandsIn returns those of the pod's probes and hooks that the policy from `ccruntime protect` has.
func (r *request) commandsIn(pinned workload.Pod) []podrules.Command {
	// The policy has the values of the variables in a command.
	isSameWord := func(given, allowed string) bool { return given == allowed || strings.Contains(given, "$") }
	return slices.DeleteFunc(podrules.CommandsOf(r.Spec), func(command podrules.Command) bool {
		isSame := func(allowed []string) bool { return slices.EqualFunc(command.Words, allowed, isSameWord) }
		return !slices.ContainsFunc(pinned.Containers, func(c workload.Container) bool {
			return c.Name == command.Container && slices.ContainsFunc(c.Commands, isSame)
		})
	})
}

// summaryNotes offer the summary to a pod of which the API server would otherwise say something else.
func (r *request) summaryNotes(pod podrules.Pod) []string {
	_, bringsInitData := r.Annotations[initdata.Annotation]
	isBroken := bringsInitData && r.ownInitData == nil
	isKnownAtAdmission := pod.Unpacked == pod.Class.Summary || pod.Unpacked == r.Annotations[podrules.SummaryAnnotation]
	if isBroken || pod.Unpacked == "" || isKnownAtAdmission {
		return nil
	}
	asAdmitted := pod
	asAdmitted.Unpacked = ""
	if slices.Equal(podrules.Evaluate(pod), podrules.Evaluate(asAdmitted)) {
		return nil
	}
	return []string{fmt.Sprintf("The API server cannot unpack what the pod brings. For `kubectl apply` to give this answer too, annotate the pod with %s: %q",
		podrules.SummaryAnnotation, pod.Unpacked)}
}
