package rollout

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// withFeatureRule keeps the rule by which Node Feature Discovery makes the TEE labels
// that the CcRuntime selects by, and counts the keys of the TEEs that its classes use.
func withFeatureRule(f *fleet.Fleet, p fleet.Proposal) fleet.Proposal {
	want := &featurerule.NodeFeatureRule{
		TypeMeta: metav1.TypeMeta{APIVersion: f.FeatureRuleAPI, Kind: featurerule.Kind},
		// OpenShift's NFD keeps rules in namespaces. The API server ignores this for any other.
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "ccruntime-" + f.Owner},
	}
	have := fleet.Find(f.FeatureRules, want.Name)
	for _, tee := range featurerule.TEEs {
		if selectsBy(f, tee.Label()) {
			if left := leftOutOnPurpose(f, have, tee); len(left) == 0 {
				want.Spec.Rules = append(want.Spec.Rules, tee.LabelRule())
			} else if f.FeatureRuleAPI != "" {
				p.Warnings = append(p.Warnings, fmt.Sprintf("the label %s is not managed by the operator: its NodeFeatureRule would also put the label on %s, which could start an install there. Label those nodes if they should have it",
					tee.Label(), phrase.Some(left)))
			}
		}
		if slices.ContainsFunc(f.Resolved.Classes, func(class resolve.Class) bool { return class.Shim.TEE == tee.Feature }) {
			want.Spec.Rules = append(want.Spec.Rules, tee.KeyRule())
		}
	}
	var steps []fleet.Step
	p.WantsFeatureRule = len(want.Spec.Rules) > 0 && !f.Deleting
	switch {
	case f.FeatureRuleAPI == "":
	case have != nil && !f.Owns(have):
		p.Warnings = append(p.Warnings, f.NotOurs(featurerule.Kind, have).Message)
	case p.WantsFeatureRule:
		steps = fleet.Converge(f, have, want, func(rule *featurerule.NodeFeatureRule) { rule.Spec = want.Spec })
	case have != nil && (!f.Deleting || len(p.Nodes) == 0):
		steps = fleet.Delete(have)
	}
	p.Steps, p.Preview = append(p.Steps, steps...), append(p.Preview, steps...)
	return p
}

func selectsBy(f *fleet.Fleet, label string) bool {
	return resolve.SelectsOn(f.Runtime.Spec.CcNodeSelector, label) || slices.ContainsFunc(f.Resolved.Classes, func(class resolve.Class) bool {
		return class.NodeSelector[label]+class.GPUSelector[label] != ""
	})
}

// leftOutOnPurpose names the nodes that have a TEE and lack its label, if someone else has labelled other nodes.
func leftOutOnPurpose(f *fleet.Fleet, have *featurerule.NodeFeatureRule, tee featurerule.TEE) (left []string) {
	label, builtIn := tee.Label(), tee.BuiltInLabel()
	isOurs := have != nil && slices.ContainsFunc(have.Spec.Rules, func(rule featurerule.Rule) bool { return rule.Labels[label] != "" })
	if isOurs || !f.Any(func(m *fleet.Member) bool { return m.HasLabel(label) }) {
		return nil
	}
	for _, n := range f.Nodes {
		if n.HasLabelValue(builtIn, "true") && !n.HasLabelValue(label, "true") {
			left = append(left, n.Name)
		}
	}
	return left
}
