package featurerule

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is that of NFD's rule objects.
const Kind = "NodeFeatureRule"

// APIs are those in which NFD may serve its rules, the preferred first. Older releases of OpenShift's have only the second.
var APIs = []schema.GroupVersion{{Group: "nfd.k8s-sigs.io", Version: "v1alpha1"}, {Group: "nfd.openshift.io", Version: "v1alpha1"}}

// AddToScheme registers the types in each of the APIs. An object's own apiVersion then says which is meant.
func AddToScheme(scheme *runtime.Scheme) error {
	for _, api := range APIs {
		scheme.AddKnownTypes(api, &NodeFeatureRule{}, &NodeFeatureRuleList{})
		metav1.AddToGroupVersion(scheme, api)
	}
	return nil
}

// NodeFeatureRule has those of NFD's fields that we write.
type NodeFeatureRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// Spec is a list of rules.
type Spec struct {
	Rules []Rule `json:"rules"`
}

// Rule gives labels and resources to the nodes that match.
type Rule struct {
	Name              string            `json:"name"`
	Labels            map[string]string `json:"labels,omitempty"`
	ExtendedResources map[string]string `json:"extendedResources,omitempty"`
	MatchFeatures     []Match           `json:"matchFeatures"`
}

// Match holds the elements of one feature against expressions.
type Match struct {
	Feature          string                `json:"feature"`
	MatchExpressions map[string]Expression `json:"matchExpressions"`
}

// Expression is a test of one element.
type Expression struct {
	Op string `json:"op"`
}

// NodeFeatureRuleList is a list of NodeFeatureRules.
type NodeFeatureRuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []NodeFeatureRule `json:"items"`
}

// DeepCopy returns a copy that shares no memory.
func (r *NodeFeatureRule) DeepCopy() *NodeFeatureRule {
	copied := &NodeFeatureRule{r.TypeMeta, *r.ObjectMeta.DeepCopy(), Spec{slices.Clone(r.Spec.Rules)}}
	for i, rule := range copied.Spec.Rules {
		matches := slices.Clone(rule.MatchFeatures)
		for j := range matches {
			matches[j].MatchExpressions = maps.Clone(matches[j].MatchExpressions)
		}
		copied.Spec.Rules[i] = Rule{rule.Name, maps.Clone(rule.Labels), maps.Clone(rule.ExtendedResources), matches}
	}
	return copied
}

// DeepCopyObject implements runtime.Object.
func (r *NodeFeatureRule) DeepCopyObject() runtime.Object { return r.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *NodeFeatureRuleList) DeepCopyObject() runtime.Object {
	copied := &NodeFeatureRuleList{TypeMeta: l.TypeMeta}
	l.DeepCopyInto(&copied.ListMeta)
	for i := range l.Items {
		copied.Items = append(copied.Items, *l.Items[i].DeepCopy())
	}
	return copied
}
