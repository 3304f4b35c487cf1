package podcheck

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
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
	pod := podrules.Pod{PodTemplateSpec: r.PodTemplateSpec, NamespaceLabels: cluster.NamespaceLabels[r.Namespace], Unpacked: r.unpack(facts.Class)}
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
	if facts.isGuarded == Yes {
		ruled.notes = append(ruled.notes, r.summaryNotes(pod)...)
	}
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
