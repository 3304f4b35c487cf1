// Package podcheck says on which nodes a pod gets what it asks of the runtime.
// It goes by the table of pod rules and by what nodes have reported, and answers Unknown otherwise.
package podcheck

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// Answer says whether a pod gets something.
type Answer = podrules.Answer

// The answers.
const (
	Yes     = podrules.Yes
	Unknown = podrules.Unknown
	No      = podrules.No
)

// answers runs from best to worst.
var answers = []Answer{Yes, Unknown, No}

// Finding is one thing that a pod does not get, or may not.
type Finding struct {
	// Subject is the pod's field or annotation.
	Subject string `json:"subject"`
	Answer  Answer `json:"answer"`
	Message string `json:"message"`
	// Rule is empty unless the finding is from the table that the admission policies also have.
	Rule string `json:"rule,omitempty"`
}

// NodeVerdict is the answer for one node: the worst of its findings.
type NodeVerdict struct {
	Name     string    `json:"name"`
	Fits     Answer    `json:"fits"`
	Findings []Finding `json:"findings,omitempty"`
}

// Verdict is the answer for one pod: that of its best node.
type Verdict struct {
	// Name reads like Job/build.
	Name string `json:"name"`
	Fits Answer `json:"fits"`
	// Problems lie in the pod itself, and so rule out every node.
	Problems []Finding     `json:"problems,omitempty"`
	Notes    []string      `json:"notes,omitempty"`
	Nodes    []NodeVerdict `json:"nodes"`
	// SawNoNodes is true if the answer is about the pod's class alone.
	SawNoNodes bool `json:"sawNoNodes,omitempty"`
	// State is nil unless the pod exists.
	State *State `json:"state,omitempty"`
}

type findings []Finding

func (f *findings) add(answer Answer, subject, format string, args ...any) {
	finding := Finding{Subject: subject, Answer: answer, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(*f, finding) {
		*f = append(*f, finding)
	}
}

func (f findings) without(others findings) findings {
	return slices.DeleteFunc(slices.Clone(f), func(finding Finding) bool { return slices.Contains(others, finding) })
}

// request is a pod, with its class looked up.
type request struct {
	input.Pod
	// class is the zero value for a pod with none; its Handler is then the default, "".
	class nodev1.RuntimeClass
	// ownInitData is nil unless the pod has an annotation with initdata that Kata can read.
	ownInitData *initdata.Document
}

// nodeCheck holds one pod against one node.
type nodeCheck struct {
	*request
	findings
	node *corev1.Node
	// report is the zero value where the installer has not run.
	report   result.Report
	reported bool
	// isImagined is true if there is no node to look at, so that the report holds only what a CcRuntime tells.
	isImagined bool
	// ruled is what the table of rules has found for this node.
	ruled findings
}

// Cluster is what a pod is held against.
type Cluster struct {
	Nodes    []corev1.Node
	Classes  []nodev1.RuntimeClass
	Policies []admissionv1.ValidatingAdmissionPolicy
	// Runtimes describe the classes that no policy does.
	Runtimes []resolve.Resolved
	// NamespaceLabels are by namespace.
	NamespaceLabels map[string]map[string]string
	// Each of these is true if the user may not list them.
	NodesAreHidden, ClassesAreHidden, PoliciesAreHidden bool
	// IsOnCRIO counts only where no node and no policy says which container runtime there is.
	IsOnCRIO bool

	isImagined bool
}

// Check holds a pod against every node. Where none can be seen, it holds it against its class.
func Check(pod input.Pod, cluster Cluster) Verdict {
	r, nodes := &request{Pod: pod}, cluster.Nodes
	var problems findings
	reports, reported := make([]result.Report, len(nodes)), make([]bool, len(nodes))
	for i := range nodes {
		reports[i], reported[i] = result.DecodeReport(nodes[i].Annotations[v1beta1.AnnotationReport])
	}
	classExists := r.findClass(cluster, reports, &problems)
	r.checkUserNamespaceRequest(&problems)
	r.checkOuterAnnotations(&problems)
	for _, gap := range pod.Gaps {
		problems.add(Unknown, gap.Field, "%s", gap.Message)
	}
	initDataNotes := r.readInitData(&problems)
	var ruled ruling
	if r.isKata() {
		ruled = r.applyRules(r.describeClass(cluster, reports), cluster)
	}
	problems = append(problems, ruled.everywhere...)

	verdict := Verdict{Name: pod.Title(), Fits: No, Nodes: []NodeVerdict{}, SawNoNodes: cluster.NodesAreHidden}
	if cluster.NodesAreHidden {
		if classExists {
			problems = append(problems, r.checkWithNoNode(cluster)...)
		}
		if !cluster.isImagined && pod.Spec.NodeName == "" {
			problems.add(Unknown, "nodes", "you may not list them, so it is unknown whether one can take the pod: give --runtime FILE to check it against its class alone")
		}
		verdict.Fits = worst(problems)
	}
	var offerUserNamespaces []string
	for i := range nodes {
		c := nodeCheck{request: r, node: &nodes[i], report: reports[i], reported: reported[i]}
		// What a node would do with a pod that it never gets is only noise.
		if classExists && c.checkScheduling() && c.checkHandler() {
			c.checkFeatures()
			c.checkSysctls()
			c.checkAnnotations()
			c.checkKata(ruled)
			if c.handlerFeature(result.UserNamespaces) == result.Supported {
				offerUserNamespaces = append(offerUserNamespaces, c.node.Name)
			}
		}
		fits := worst(slices.Concat(problems, c.findings))
		verdict.Nodes = append(verdict.Nodes, NodeVerdict{c.node.Name, fits, c.findings})
		if slices.Index(answers, fits) < slices.Index(answers, verdict.Fits) {
			verdict.Fits = fits
		}
	}
	slices.SortFunc(verdict.Nodes, func(a, b NodeVerdict) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(offerUserNamespaces)
	verdict.Problems = problems
	verdict.Notes = slices.Concat(r.userNamespaceNotes(offerUserNamespaces), ruled.notes,
		r.hardwareNotes(shimOf(r.class.Handler, reports...)), initDataNotes, r.replacementNotes(reports))
	return verdict
}

func worst(list []Finding) Answer {
	rank := 0
	for _, finding := range list {
		rank = max(rank, slices.Index(answers, finding.Answer))
	}
	return answers[rank]
}

func (r *request) findClass(cluster Cluster, reports []result.Report, problems *findings) bool {
	name := r.ClassName()
	if name == "" {
		return true
	}
	var names []string
	shims := map[string]kata.Shim{}
	for _, class := range cluster.Classes {
		if class.Name == name {
			r.class = class
			return true
		}
		names, shims[class.Name] = append(names, class.Name), shimOf(class.Handler, reports...)
	}
	// A custom payload makes classes that its CcRuntime need not list.
	mayBeUnlisted := cluster.isImagined && (!isKataHandler(name) || slices.ContainsFunc(cluster.Runtimes, func(r resolve.Resolved) bool { return r.Custom }))
	if cluster.ClassesAreHidden || mayBeUnlisted {
		r.class.Name, r.class.Handler = name, name
		if mayBeUnlisted || !r.isKata() {
			problems.add(Unknown, classField, "nothing at hand describes %s: check the pod against a cluster whose RuntimeClasses you may list", name)
		}
		return true
	}
	fix := "add it to a CcRuntime's runtimeClasses"
	names = resolve.Substitutes(name, names, func(name string) kata.Shim { return shims[name] })
	if nearest, isSlip := spelling.Nearest(name, names); isSlip {
		fix = "did you mean " + nearest + "?"
	}
	problems.add(No, classField, "there is no RuntimeClass %s: %s", name, fix)
	return false
}

// securityContexts returns each container's settings; an unset one is the zero value.
func (r *request) securityContexts() []corev1.SecurityContext {
	var contexts []corev1.SecurityContext
	for _, container := range r.containers() {
		var context corev1.SecurityContext
		if container.SecurityContext != nil {
			context = *container.SecurityContext
		}
		contexts = append(contexts, context)
	}
	return contexts
}

func (r *request) containers() []corev1.Container {
	return slices.Concat(r.Spec.InitContainers, r.Spec.Containers)
}

func (r *request) podSecurity() corev1.PodSecurityContext {
	if r.Spec.SecurityContext == nil {
		return corev1.PodSecurityContext{}
	}
	return *r.Spec.SecurityContext
}
