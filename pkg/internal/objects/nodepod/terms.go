package nodepod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Require narrows terms to the nodes that meet any one of the alternatives.
func Require(terms []corev1.NodeSelectorTerm, alternatives ...corev1.NodeSelectorRequirement) []corev1.NodeSelectorTerm {
	var narrowed []corev1.NodeSelectorTerm
	for _, term := range terms {
		for _, alternative := range alternatives {
			next := term
			next.MatchExpressions = append(slices.Clone(term.MatchExpressions), alternative)
			narrowed = append(narrowed, next)
		}
	}
	return narrowed
}

// In wants a label to have one of the values.
func In(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// NotIn wants a label to be absent, or to have none of the values.
func NotIn(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: values}
}

// Exists wants a label, with any value.
func Exists(key string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpExists}
}

// LinuxNodes matches every node that does not run Windows.
func LinuxNodes() []corev1.NodeSelectorTerm {
	return []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{NotIn(corev1.LabelOSStable, string(corev1.Windows))}}}
}
