package podcheck

import (
	"encoding/base64"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
)

// classFacts is what is known of a pod's Kata class.
type classFacts struct {
	podrules.Class
	// isGuarded says whether an admission policy covers the class.
	isGuarded Answer
	// isAssumed is true if neither a policy nor a CcRuntime has described it.
	isAssumed bool
}

// describeClass prefers the policy, so that the answer is the API server's.
func (r *request) describeClass(cluster Cluster, reports []result.Report) classFacts {
	facts := classFacts{isGuarded: No}
	if cluster.PoliciesAreHidden {
		facts.isGuarded = Unknown
	}
	for i := range cluster.Policies {
		if published, isCovered := podpolicy.Read(&cluster.Policies[i])[r.class.Name]; isCovered {
			facts = classFacts{Class: published, isGuarded: Yes}
		}
	}
	if facts.IsDescribed() {
		return facts
	}
	allowed := facts.Allowed
	if runtime, isKnown := cluster.runtimeWith(r.class.Handler); isKnown {
		facts.Class = podrules.ClassOf(runtime, r.class.Handler)
	} else {
		facts.Class, facts.isAssumed = assumeClass(r.class.Handler, reports), true
	}
	facts.RefusesLostWrites, facts.IsOnCRIO = false, cluster.IsOnCRIO
	if facts.isGuarded == Yes {
		facts.Allowed = allowed
	} else if cluster.isImagined {
		facts.isGuarded, facts.RefusesLostWrites = Yes, true
	}
	return facts
}

// assumeClass goes by Kata's defaults, and by what the first node that has the handler reports of it.
func assumeClass(handler string, reports []result.Report) podrules.Class {
	facts := podrules.Assume(shimOf(strings.TrimSuffix(handler, nodespec.NextSuffix), reports...))
	at := slices.IndexFunc(reports, func(report result.Report) bool { return report.Class(handler).Ready })
	if at < 0 {
		return facts
	}
	class := reports[at].Class(handler)
	if class.RootFS == result.SharedFS {
		facts.SharesFiles, facts.PullsInGuest = Yes, false
	} else if class.RootFS != "" {
		facts.SharesFiles, facts.PullsInGuest = Unknown, class.RootFS != result.BlockDevice
	}
	if document := reports[at].InitData; class.InitData != "" && document != nil {
		facts.InitData = podrules.UnknownInitData
		if document.NoExec {
			facts.AllowsExec = No
		}
	}
	return facts
}

// ruling is what the table of rules says of a pod.
type ruling struct {
	everywhere findings
	// onCRIO and onContainerd are empty unless the cluster has both.
	onCRIO, onContainerd findings
	notes                []string
}

// applyRules evaluates the table for each container runtime that the nodes with the class have.
func (r *request) applyRules(facts classFacts, cluster Cluster) (ruled ruling) {
	pod := podrules.Pod{PodTemplateSpec: r.PodTemplateSpec, NamespaceLabels: cluster.NamespaceLabels[r.Namespace], InitData: r.initDataUnder(facts.Class)}
	evaluate := func(isOnCRIO bool) findings {
		pod.Class = facts.Class
		pod.Class.IsOnCRIO = isOnCRIO
		return facts.findingsOf(podrules.Evaluate(pod))
	}
	switch hasCRIO, hasContainerd := r.hasNodeWith("cri-o://", cluster.Nodes), r.hasNodeWith("containerd://", cluster.Nodes); {
	case hasCRIO && hasContainerd:
		onCRIO, onContainerd := evaluate(true), evaluate(false)
		ruled.onCRIO, ruled.onContainerd = onCRIO.without(onContainerd), onContainerd.without(onCRIO)
		ruled.everywhere = onCRIO.without(ruled.onCRIO)
	default:
		ruled.everywhere = evaluate(hasCRIO || !hasContainerd && facts.IsOnCRIO)
	}
	isNote := func(finding Finding) bool { return finding.Answer == Yes }
	for _, finding := range ruled.everywhere {
		if isNote(finding) {
			ruled.notes = append(ruled.notes, finding.Subject+": "+finding.Message)
		}
	}
	ruled.everywhere = slices.DeleteFunc(ruled.everywhere, isNote)
	if facts.isAssumed && cluster.PoliciesAreHidden {
		ruled.notes = append(ruled.notes, "Kata's defaults were assumed for "+r.class.Name+". `kubectl apply --dry-run=server` warns by its real settings.")
	}
	return ruled
}

func (r *request) hasNodeWith(runtime string, nodes []corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(node corev1.Node) bool {
		return strings.HasPrefix(node.Status.NodeInfo.ContainerRuntimeVersion, runtime) && r.classSelects(&node)
	})
}

func (facts classFacts) findingsOf(evaluated []podrules.Finding) (all findings) {
	for _, found := range evaluated {
		finding := Finding{Subject: found.Subject, Answer: found.Answer, Message: found.Message, Rule: found.Rule}
		switch isWeakening := found.Rule == podrules.WeakeningRule; {
		case isWeakening && facts.isGuarded == No:
			continue
		case isWeakening && facts.isGuarded == Unknown && facts.isAssumed:
			finding.Answer, finding.Message = Unknown, "unless the policy that you may not read says otherwise, "+found.Message
		case found.IsRefused:
			finding.Message += podrules.RefusalNotice
		}
		all = append(all, finding)
	}
	return all
}

// initDataUnder reads what the admission policy cannot: the initdata and the agent policy that a pod brings.
func (r *request) initDataUnder(class podrules.Class) podrules.InitData {
	described := class.InitData
	if _, bringsOwn := r.Annotations[initdata.Annotation]; bringsOwn && r.ownInitData == nil {
		described = podrules.UnknownInitData
	} else if bringsOwn {
		described = podrules.InitDataOf(*r.ownInitData)
		if pinned, isProtected := workload.Of(*r.ownInitData); isProtected {
			described.AllowsExec = podrules.AnswerOf(result.SupportIf(r.runsOnlyCommandsOf(pinned)))
		}
	}
	if encoded, replacesPolicy := r.Annotations[podrules.PolicyAnnotation]; replacesPolicy {
		rego, _ := base64.StdEncoding.DecodeString(encoded) // What is not a policy answers Unknown.
		described.AllowsExec = podrules.AnswerOf(initdata.ExecUnder(string(rego)))
	}
	return described
}

// runsOnlyCommandsOf reports whether the policy from `ccruntime protect` still has each probe and hook of the pod.
func (r *request) runsOnlyCommandsOf(pinned workload.Pod) bool {
	// The policy has the values of the variables in a command.
	isSameWord := func(given, allowed string) bool { return given == allowed || strings.Contains(given, "$") }
	for _, container := range r.containers() {
		for _, command := range commandsOf(container) {
			allows := func(c workload.Container) bool {
				return c.Name == container.Name && slices.ContainsFunc(c.Commands, func(allowed []string) bool { return slices.EqualFunc(command, allowed, isSameWord) })
			}
			if !slices.ContainsFunc(pinned.Containers, allows) {
				return false
			}
		}
	}
	return true
}

func commandsOf(container corev1.Container) (commands [][]string) {
	hooks := valueOf(container.Lifecycle)
	for _, exec := range []*corev1.ExecAction{
		valueOf(container.StartupProbe).Exec, valueOf(container.LivenessProbe).Exec, valueOf(container.ReadinessProbe).Exec,
		valueOf(hooks.PostStart).Exec, valueOf(hooks.PreStop).Exec,
	} {
		if exec != nil {
			commands = append(commands, exec.Command)
		}
	}
	return commands
}

// shimOf goes by what the nodes report of a handler, and else by its name.
func shimOf(handler string, reports ...result.Report) kata.Shim {
	for _, report := range reports {
		for _, class := range report.Classes {
			if class.Name == handler && class.Shim != "" {
				return kata.Lookup(class.Shim)
			}
		}
	}
	return kata.Lookup(handler)
}
