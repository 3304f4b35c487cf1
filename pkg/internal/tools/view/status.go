package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/operator/status"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Statuses is the answer of `status`. It is a list even for one name, so that
// scripts meet one shape.
type Statuses struct {
	CcRuntimes []Status `json:"ccRuntimes"`
}

// Status is one CcRuntime: the manager's verdict, and each node as the planner sees it.
type Status struct {
	Name    string                 `json:"name"`
	Ready   metav1.ConditionStatus `json:"ready"`
	Reason  string                 `json:"reason,omitempty"`
	Message string                 `json:"message,omitempty"`
	Stalled bool                   `json:"stalled"`
	// Observed is false until the manager has acted on the present spec, and on any request by annotation.
	Observed bool                    `json:"observed"`
	Deleting bool                    `json:"deleting,omitempty"`
	Method   v1beta1.InstallMethod   `json:"method,omitempty"`
	Payload  string                  `json:"payload"`
	Revision string                  `json:"revision,omitempty"`
	Update   string                  `json:"update,omitempty"`
	Phases   map[fleet.Phase]int     `json:"phases"`
	Pools    []v1beta1.PoolStatus    `json:"pools,omitempty"`
	Classes  []v1beta1.ClassStatus   `json:"classes,omitempty"`
	Features []v1beta1.FeatureStatus `json:"features,omitempty"`
	Warnings []string                `json:"warnings,omitempty"`
	Nodes    []NodeStatus            `json:"nodes"`
	// Trial is set until every node has an update.
	Trial *v1beta1.TrialStatus `json:"trial,omitempty"`
	// CanaryNode tries a revision that no node has proved, and NextWindow is set while the windows are closed.
	CanaryNode string       `json:"canaryNode,omitempty"`
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
	// Pause says why the operator keeps its own pool paused, if it does.
	Pause string `json:"pause,omitempty"`
	// PausedPools are those of the CcRuntime's pools that an admin's pause keeps from rebooting.
	PausedPools []string                 `json:"pausedPools,omitempty"`
	History     []v1beta1.RevisionStatus `json:"history,omitempty"`
	// NodeTemplate is set for a CcRuntime that seems to be for an autoscaled group.
	NodeTemplate *rollout.NodeTemplate `json:"nodeTemplate,omitempty"`
	// Attested is the status of that condition, if the CcRuntime has it, and the next two are its reason and its message.
	Attested        metav1.ConditionStatus     `json:"attested,omitempty"`
	AttestedReason  string                     `json:"attestedReason,omitempty"`
	AttestedMessage string                     `json:"attestedMessage,omitempty"`
	Attestation     *v1beta1.AttestationStatus `json:"attestation,omitempty"`
}

// NodeStatus is one row.
type NodeStatus struct {
	Name     string      `json:"name"`
	Pool     string      `json:"pool,omitempty"`
	Phase    fleet.Phase `json:"phase"`
	Reason   string      `json:"reason,omitempty"`
	Message  string      `json:"message,omitempty"`
	Runtime  string      `json:"runtime,omitempty"`
	Handlers []string    `json:"handlers"`
	// TEE lists those that the node has. It is null where that is unknown.
	TEE         []result.Feature `json:"tee"`
	Unavailable []result.Class   `json:"unavailable,omitempty"`
	Features    result.Features  `json:"features,omitempty"`
	Warnings    []string         `json:"warnings,omitempty"`
}

// NewStatus joins a CcRuntime's status with the plan for it.
func NewStatus(cr *v1beta1.CcRuntime, plan rollout.Plan) Status {
	have := cr.Status
	s := Status{
		Name: cr.Name, Ready: metav1.ConditionUnknown,
		Stalled:  meta.IsStatusConditionTrue(have.Conditions, v1beta1.ConditionStalled),
		Observed: status.IsCurrent(cr), Deleting: cr.DeletionTimestamp != nil,
		Method: cmp.Or(have.InstallMethod, plan.Method), Payload: string(cr.Spec.Config.PayloadImage), Revision: have.Revision,
		Classes: have.Classes, Features: have.Features, Trial: have.Trial,
		Warnings:   slices.Concat(plan.Warnings, status.CanaryWarnings(plan.Nodes), status.AttestationWarnings(plan)),
		CanaryNode: have.CanaryNode, NextWindow: have.NextWindow, History: have.History, Attestation: have.Attestation,
		Phases: map[fleet.Phase]int{}, Nodes: []NodeStatus{}, NodeTemplate: plan.Template,
	}
	if ready := meta.FindStatusCondition(have.Conditions, v1beta1.ConditionReady); ready != nil && s.Observed {
		s.Ready, s.Reason, s.Message = ready.Status, ready.Reason, ready.Message
	}
	if update := meta.FindStatusCondition(have.Conditions, v1beta1.ConditionUpdateAvailable); update != nil && update.Status == metav1.ConditionTrue {
		s.Update = update.Message
	}
	if attested := meta.FindStatusCondition(have.Conditions, v1beta1.ConditionAttested); attested != nil {
		s.Attested, s.AttestedReason, s.AttestedMessage = attested.Status, attested.Reason, attested.Message
	}
	if plan.PoolPause != nil {
		s.Pause = plan.PoolPause.Message
	}
	if have.Placement != nil {
		s.Pools = have.Placement.Pools
	}
	for _, pool := range s.Pools {
		if _, paused := plan.Pools.Paused[pool.Name]; paused {
			s.PausedPools = append(s.PausedPools, pool.Name)
		}
	}
	if plan.Frozen {
		plan.Nodes = lastKnown(have.InstallationStatus)
	}
	for _, node := range plan.Nodes {
		s.Phases[node.Phase()]++
		s.Nodes = append(s.Nodes, newNodeStatus(node))
	}
	return s
}

// lastKnown gives the nodes as the manager last saw them, for when a bad spec
// or a conflict keeps the planner from looking.
func lastKnown(last v1beta1.InstallationStatus) (nodes []fleet.Status) {
	for _, name := range last.Completed.CompletedNodesList {
		nodes = append(nodes, fleet.Status{Name: name, Condition: fleet.Condition{State: fleet.Installed}})
	}
	for _, name := range last.InProgress.BinariesInstallNodesList {
		nodes = append(nodes, fleet.Status{Name: name, Condition: fleet.Condition{State: fleet.Waiting}})
	}
	for _, failed := range last.Failed.FailedNodesList {
		nodes = append(nodes, fleet.Status{Name: failed.Name, Condition: fleet.Failed.Because("", failed.Error)})
	}
	return nodes
}

func newNodeStatus(node fleet.Status) NodeStatus {
	row := NodeStatus{
		Name: node.Name, Pool: node.Pool, Phase: node.Phase(), Reason: node.Reason, Message: node.Message,
		Handlers: append([]string{}, node.Classes...),
	}
	if node.InTheWay != nil {
		row.Message += ". It " + node.InTheWay.Message
	}
	if report := node.Report; report != nil {
		row.Runtime, row.Features, row.Warnings, row.TEE = report.Runtime, report.Features, report.Warnings, tees(report.Features)
		row.Unavailable = slices.DeleteFunc(slices.Clone(report.Classes), func(class result.Class) bool { return class.Ready })
	}
	for _, class := range node.Withheld {
		row.Unavailable = append(row.Unavailable, result.Class{Name: class.Name, Reason: result.Reason(class.Reason), Message: class.Message})
	}
	return row
}

func tees(features result.Features) []result.Feature {
	present, unsure := []result.Feature{}, false
	for _, tee := range []result.Feature{result.TDX, result.SNP, result.SEV, result.SE, result.SGX} {
		answer := features.Of(tee)
		unsure = unsure || answer == result.Unknown
		if answer == result.Supported {
			present = append(present, tee)
		}
	}
	if len(present) == 0 && unsure {
		return nil
	}
	return present
}
