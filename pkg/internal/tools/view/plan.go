package view

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Action is what the admin is about to do to a CcRuntime.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Keep   Action = "keep"
	Delete Action = "delete"
)

// Plan is the answer of `plan`: what follows from an action if nothing fails.
type Plan struct {
	Name   string                `json:"name"`
	Action Action                `json:"action"`
	Method v1beta1.InstallMethod `json:"method,omitempty"`
	// Custom is true where a payload's own commands do the work, so that restarts are up to it.
	Custom bool `json:"customPayload,omitempty"`
	// Reboots and Restarts name the nodes that reboot, or may restart their runtime.
	Reboots  []string `json:"reboots"`
	Restarts []string `json:"restarts"`
	// Switches names the nodes that get another revision with neither.
	Switches []string       `json:"switches"`
	Nodes    []PlannedNode  `json:"nodes"`
	Objects  []ObjectChange `json:"objects"`
	Files    []FileChange   `json:"files"`
	Blocked  []Block        `json:"blocked"`
	Warnings []string       `json:"warnings,omitempty"`
	// Trial counts the nodes that would try an update beside what they run, and those that could not.
	Trial *v1beta1.TrialStatus `json:"trial,omitempty"`
	// CanaryNode is the node that would try the revision before any other.
	CanaryNode string `json:"canaryNode,omitempty"`
	// NextWindow is when the disruptions may start, if that is not now.
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
	// Order says in sentences when, and at what pace, the nodes would change.
	Order   []string                 `json:"order,omitempty"`
	History []v1beta1.RevisionStatus `json:"history,omitempty"`
	// NodeTemplate is set for a CcRuntime that seems to be for an autoscaled group.
	NodeTemplate *rollout.NodeTemplate `json:"nodeTemplate,omitempty"`
	// Attestation is set if new pods will show a key broker other evidence than the present ones.
	Attestation *AttestationImpact `json:"attestation,omitempty"`
}

// PlannedNode is a selected node, one that the runtime leaves, or one that the change disrupts.
type PlannedNode struct {
	Name       string           `json:"name"`
	Pool       string           `json:"pool,omitempty"`
	Disruption fleet.Disruption `json:"disruption,omitempty"`
	Leaving    bool             `json:"leaving,omitempty"`
	// Bystander is true for a node that is not selected, and gets the change from its pool all the same.
	Bystander bool `json:"bystander,omitempty"`
	// RebootCause says why the node reboots, where the admin might expect less.
	RebootCause string `json:"rebootCause,omitempty"`
}

// ObjectChange is a cluster object that is created, updated or deleted.
type ObjectChange struct {
	Verb string `json:"verb"`
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Block is something that needs a person. Without a node it stops the whole CcRuntime.
type Block struct {
	Node    string `json:"node,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Propose returns the CcRuntime as the cluster would hold it once the file is
// applied or, with remove, deleted. live is nil if the cluster has none.
func Propose(file, live *v1beta1.CcRuntime, remove bool, now metav1.Time) (*v1beta1.CcRuntime, Action) {
	if live == nil {
		// A file saved from another cluster brings neither its age nor its status.
		meta := metav1.ObjectMeta{Name: file.Name, Annotations: file.Annotations, CreationTimestamp: now, Generation: 1}
		return &v1beta1.CcRuntime{ObjectMeta: meta, Spec: file.Spec}, Create
	}
	next := live.DeepCopy()
	if remove || live.DeletionTimestamp != nil {
		next.DeletionTimestamp = &now
		return next, Delete
	}
	next.Spec, next.Annotations = file.Spec, map[string]string{}
	maps.Copy(next.Annotations, live.Annotations)
	maps.Copy(next.Annotations, file.Annotations)
	if !equality.Semantic.DeepEqual(next.Spec, live.Spec) {
		next.Generation++
	} else if maps.Equal(next.Annotations, live.Annotations) {
		return next, Keep
	}
	return next, Update
}

// NewPlan describes the planner's plan for a proposed CcRuntime.
func NewPlan(cr *v1beta1.CcRuntime, action Action, plan rollout.Plan, cluster *fleet.Cluster) (Plan, error) {
	p := Plan{
		Name: cr.Name, Action: action, Method: plan.Method, Custom: plan.Resolved.Custom, Warnings: slices.Clone(plan.Warnings),
		Reboots: []string{}, Restarts: []string{}, Switches: []string{},
		Nodes: []PlannedNode{}, Objects: []ObjectChange{}, Blocked: []Block{}, NodeTemplate: plan.Template,
	}
	if plan.Problem != nil {
		p.Blocked = append(p.Blocked, Block{Reason: plan.Problem.Reason, Message: plan.Problem.Message})
	}
	if plan.Update != nil {
		p.Warnings = append(p.Warnings, plan.Update.Message)
	}
	if plan.Frozen && plan.Waiting != nil {
		p.Warnings = append(p.Warnings, "the nodes cannot be planned yet: "+plan.Waiting.Message)
	}
	for _, node := range slices.Concat(plan.Nodes, plan.Bystanders) {
		p.addNode(node)
	}
	p.addOrder(cr, plan)
	for _, step := range plan.Preview {
		p.Objects = append(p.Objects, ObjectChange{Verb: step.Verb(), Kind: step.Kind(), Name: step.Object().GetName()})
	}
	before, after, err := nodeFiles(cr, plan, cluster)
	if err != nil {
		return p, err
	}
	// An update that waits for approval, or a rollback, keeps the nodes from what the spec says.
	if plan.Method != v1beta1.MethodDaemonSet || plan.Revision != cr.Status.Revision {
		p.Attestation = attestationImpact(before.spec(), after.spec(), cr.Status.PayloadPin)
	}
	p.Files, err = compare(before, after)
	return p, err
}

func (p *Plan) addNode(node fleet.Status) {
	p.Nodes = append(p.Nodes, PlannedNode{
		Name: node.Name, Pool: node.Pool, Disruption: node.Disruption, Leaving: node.Leaving,
		Bystander: node.State == fleet.Untouched, RebootCause: node.RebootCause,
	})
	switch node.Disruption {
	case fleet.Reboot:
		p.Reboots = append(p.Reboots, node.Name)
	case fleet.Restart:
		p.Restarts = append(p.Restarts, node.Name)
	case fleet.Switch:
		p.Switches = append(p.Switches, node.Name)
	}
	if node.Phase().NeedsPerson() {
		p.Blocked = append(p.Blocked, Block{Node: node.Name, Reason: node.Reason, Message: node.Message})
	} else if node.InTheWay != nil {
		p.Blocked = append(p.Blocked, Block{Node: node.Name, Reason: node.InTheWay.Reason, Message: node.InTheWay.Message})
	}
}
