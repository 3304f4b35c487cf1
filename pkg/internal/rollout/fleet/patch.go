package fleet

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// NodePatch is one write to a Node. It names only the keys that change, with nil for one that is to go.
type NodePatch struct {
	// Node is the node as the pass saw it. The patch fails if it has changed since.
	Node                *Node
	Labels, Annotations map[string]*string
	// Taints is nil unless they change.
	Taints *[]corev1.Taint
}

// NodeKey names a node among the objects that are written.
func NodeKey(name string) ObjectKey { return ObjectKey{"Node", name} }

// Key names the node.
func (p NodePatch) Key() ObjectKey { return NodeKey(p.Node.Name) }

func (p NodePatch) String() string { return "update " + p.Key().String() }

// IsEmpty reports whether the patch changes nothing.
func (p NodePatch) IsEmpty() bool { return len(p.Labels)+len(p.Annotations) == 0 && p.Taints == nil }

// SetLabel changes a label, unless it has that value already.
func (p *NodePatch) SetLabel(key, value string) {
	delete(p.Labels, key)
	if !p.Node.HasLabelValue(key, value) {
		p.Labels = with(p.Labels, key, new(value))
	}
}

// DropLabels removes those of the labels that the node has.
func (p *NodePatch) DropLabels(keys ...string) {
	for _, key := range keys {
		delete(p.Labels, key)
		if p.Node.HasLabel(key) {
			p.Labels = with(p.Labels, key, nil)
		}
	}
}

// Label is a label's name below some prefix, with its value.
type Label struct{ Name, Value string }

// SetLabelsUnder makes wanted the node's only labels with the prefix.
func (p *NodePatch) SetLabelsUnder(prefix string, wanted []Label) {
	present := 0
	for key, value := range p.Node.Labels {
		if name, ours := strings.CutPrefix(key, prefix); ours && slices.Contains(wanted, Label{name, value}) {
			present++
		} else if ours {
			p.DropLabels(key)
		}
	}
	if present < len(wanted) {
		for _, label := range wanted {
			p.SetLabel(prefix+label.Name, label.Value)
		}
	}
}

// SetAnnotation writes an annotation. The caller has found that it differs.
func (p *NodePatch) SetAnnotation(key, value string) {
	p.Annotations = with(p.Annotations, key, new(value))
}

// DropAnnotation removes an annotation. The caller has found that it is there.
func (p *NodePatch) DropAnnotation(key string) { p.Annotations = with(p.Annotations, key, nil) }

// LiftTaints removes the node's taints that have one of the keys.
func (p *NodePatch) LiftTaints(keys []string) {
	listed := func(taint corev1.Taint) bool { return slices.Contains(keys, taint.Key) }
	if slices.ContainsFunc(p.Node.Taints, listed) {
		p.Taints = new(slices.DeleteFunc(slices.Clone(p.Node.Taints), listed))
	}
}

// Encode returns a merge patch that fails if the node has changed since the plan saw it.
func (p NodePatch) Encode() ([]byte, error) {
	var body struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Labels          map[string]*string `json:"labels,omitempty"`
			Annotations     map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec struct {
			Taints *[]corev1.Taint `json:"taints,omitempty"`
		} `json:"spec,omitzero"`
	}
	body.Metadata.ResourceVersion, body.Metadata.Labels, body.Metadata.Annotations = p.Node.ResourceVersion, p.Labels, p.Annotations
	body.Spec.Taints = p.Taints
	return json.Marshal(body)
}
