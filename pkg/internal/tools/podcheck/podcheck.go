// Package podcheck says on which nodes a pod gets what it asks of the runtime.
// It goes only by what nodes have reported, and answers Unknown otherwise.
package podcheck

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// Answer says whether a pod gets something.
type Answer string

// The answers.
const (
	Yes     Answer = "yes"
	Unknown Answer = "unknown"
	No      Answer = "no"
)

// answers runs from best to worst.
var answers = []Answer{Yes, Unknown, No}

// Finding is one thing that a pod does not get, or may not.
type Finding struct {
	// Subject is the pod's field or annotation.
	Subject string `json:"subject"`
	Answer  Answer `json:"answer"`
	Message string `json:"message"`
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
}

type findings []Finding

func (f *findings) add(answer Answer, subject, format string, args ...any) {
	finding := Finding{subject, answer, fmt.Sprintf(format, args...)}
	if !slices.Contains(*f, finding) {
		*f = append(*f, finding)
	}
}

// request is a pod, with its class looked up.
type request struct {
	input.Pod
	// class is the zero value for a pod with none; its Handler is then the default, "".
	class nodev1.RuntimeClass
	// ownInitData is nil unless the pod has an annotation with initdata that Kata can read.
	ownInitData *result.InitData
}

// nodeCheck holds one pod against one node.
type nodeCheck struct {
	*request
	findings
	node *corev1.Node
	// report is the zero value where the installer has not run.
	report   result.Report
	reported bool
}

// Cluster is what a pod is held against.
type Cluster struct {
	Nodes    []corev1.Node
	Classes  []nodev1.RuntimeClass
	Policies []admissionv1.ValidatingAdmissionPolicy
	// PoliciesAreHidden is true if the user may not list them.
	PoliciesAreHidden bool
}

// Check holds a pod against every node.
func Check(pod input.Pod, cluster Cluster) Verdict {
	r, nodes := &request{Pod: pod}, cluster.Nodes
	var problems findings
	reports, reported := make([]result.Report, len(nodes)), make([]bool, len(nodes))
	for i := range nodes {
		reports[i], reported[i] = result.DecodeReport(nodes[i].Annotations[v1beta1.AnnotationReport])
	}
	classExists := r.findClass(cluster.Classes, reports, &problems)
	r.checkKataRequest(&problems)
	r.checkPodPolicy(cluster, &problems)
	r.checkUserNamespaceRequest(&problems)
	r.checkOuterAnnotations(&problems)
	for _, gap := range pod.Gaps {
		problems.add(Unknown, gap.Field, "%s", gap.Message)
	}
	initDataNotes := r.readInitData(&problems)

	verdict := Verdict{Name: pod.Title(), Fits: No, Problems: problems, Nodes: []NodeVerdict{}}
	var offerUserNamespaces []string
	for i := range nodes {
		c := nodeCheck{request: r, node: &nodes[i], report: reports[i], reported: reported[i]}
		// What a node would do with a pod that it never gets is only noise.
		if classExists && c.checkScheduling() && c.checkHandler() {
			c.checkFeatures()
			c.checkSysctls()
			c.checkAnnotations()
			c.checkKata()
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
	verdict.Notes = slices.Concat(r.userNamespaceNotes(offerUserNamespaces),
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

func (r *request) findClass(classes []nodev1.RuntimeClass, reports []result.Report, problems *findings) bool {
	if r.Spec.RuntimeClassName == nil || *r.Spec.RuntimeClassName == "" {
		return true
	}
	var names []string
	shims := map[string]kata.Shim{}
	for _, class := range classes {
		if class.Name == *r.Spec.RuntimeClassName {
			r.class = class
			return true
		}
		names, shims[class.Name] = append(names, class.Name), shimOf(class.Handler, reports...)
	}
	fix := "add it to a CcRuntime's runtimeClasses"
	names = resolve.Substitutes(*r.Spec.RuntimeClassName, names, func(name string) kata.Shim { return shims[name] })
	if nearest, isSlip := spelling.Nearest(*r.Spec.RuntimeClassName, names); isSlip {
		fix = "did you mean " + nearest + "?"
	}
	problems.add(No, classField, "there is no RuntimeClass %s: %s", *r.Spec.RuntimeClassName, fix)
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
