package revision

import (
	"encoding/json"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// fromVersion1 reads the format that held one MachineConfig, and only the names of the earlier ones.
func fromVersion1(data []byte) (History, error) {
	var old struct {
		Config         mcfgv1.MachineConfigSpec `json:"config"`
		InstallerImage string                   `json:"installerImage"`
		Roles          []string                 `json:"roles"`
		SelectorDigest string                   `json:"basis"`
		History        []string                 `json:"history"`
	}
	if err := json.Unmarshal(data, &old); err != nil {
		return History{}, err
	}
	current, err := OfConfig(old.Config, old.InstallerImage)
	if err != nil {
		return History{}, fmt.Errorf("its MachineConfig cannot be used: %w", err)
	}
	history := History{
		Revisions: []Revision{current}, Current: current.ID,
		Roles: old.Roles, SelectorDigest: old.SelectorDigest, Written: old.History,
	}
	return history.WithWritten(current.Name), nil
}

// withInputsFromStatus gives the spec's inputs to the revision that an operator before format 3 had made of them.
// The status names that revision, unless the spec has been edited since.
func (h History) withInputsFromStatus(f *fleet.Fleet) History {
	status := &f.Runtime.Status
	isStamped := slices.ContainsFunc(h.Revisions, func(r Revision) bool { return r.Inputs.Nodes != "" })
	if isStamped || status.ObservedGeneration != f.Runtime.Generation {
		return h
	}
	// After a rollback the status names the revision that is back, and the spec still asks for the one that failed.
	isRolledBack := slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool { return c.Reason == v1beta1.ReasonRolledBack })
	asked := h.newest(func(r Revision) bool {
		if isRolledBack {
			return r.activeFailure(f) != nil && r.Payload == f.Resolved.Spec.PayloadImage
		}
		return r.Name == status.Revision && r.couldComeFrom(f.Resolved.Spec)
	})
	return h.Amend(asked.ID, func(r *Revision) { r.Inputs = f.Resolved.Inputs })
}

// couldComeFrom compares what no default changes. The status counts an edit as seen even if a problem kept it from taking effect.
func (r Revision) couldComeFrom(spec nodespec.Spec) bool {
	sameName := func(a, b nodespec.Class) bool { return a.Name == b.Name }
	return r.hasContent() && r.Payload == spec.PayloadImage && slices.EqualFunc(r.Spec.Classes, spec.Classes, sameName)
}

// withClassesFromCluster gives their classes to the revisions that were stored without them, or that were found on the nodes.
func (h History) withClassesFromCluster(f *fleet.Fleet) History {
	for _, r := range h.Revisions {
		if !r.hasContent() || len(r.Classes) > 0 {
			continue
		}
		for _, handler := range r.Spec.Classes {
			r.Classes = append(r.Classes, classInCluster(f, handler))
		}
		r.Alias = aliasInCluster(f, r)
		h = h.Amend(r.ID, func(stored *Revision) { *stored = r })
	}
	return h
}

// classInCluster prefers the spec's description of a class to its RuntimeClass, which anyone may have edited.
func classInCluster(f *fleet.Fleet, handler nodespec.Class) resolve.Class {
	object := f.RuntimeClass(handler.Name)
	var scheduling nodev1.Scheduling
	if object != nil && object.Scheduling != nil {
		scheduling = *object.Scheduling.DeepCopy()
	}
	for _, class := range f.Resolved.Classes {
		if class.Name != handler.Name {
			continue
		}
		// The RuntimeClass may be from before GPU classes selected their nodes.
		if object != nil && !class.Selects(labels.Merge(scheduling.NodeSelector, class.NodeSelector)) {
			class.GPUSelector = nil
		}
		return class
	}
	delete(scheduling.NodeSelector, v1beta1.LabelPrefixClass+handler.Name)
	class := resolve.Class{Name: handler.Name, Shim: handler.Shim(), NodeSelector: scheduling.NodeSelector, Tolerations: scheduling.Tolerations}
	if object != nil && object.Overhead != nil {
		class.Overhead = object.Overhead.PodFixed
	}
	return class
}

func aliasInCluster(f *fleet.Fleet, r Revision) string {
	if f.Resolved.Alias == "" || !r.Lacks(f.Resolved.Alias) {
		return f.Resolved.Alias
	}
	if object := f.RuntimeClass(names.AliasClass); object != nil && f.Owns(object) && !r.Lacks(object.Handler) {
		return object.Handler
	}
	return ""
}
