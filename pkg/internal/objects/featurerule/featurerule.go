// Package featurerule builds the rules by which Node Feature Discovery (NFD)
// labels the nodes that have a TEE, and counts their keys.
package featurerule

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// TEE is what NFD knows of one kind of TEE.
type TEE struct {
	Feature result.Feature
	// Keys is the extended resource that counts a node's keys. Each confidential VM takes one.
	Keys corev1.ResourceName
	// enabled and count are elements of NFD's feature cpu.security.
	enabled, count string
}

// TEEs lists those that have rules.
var TEEs = []TEE{
	{result.SNP, "sev-snp.amd.com/esids", "sev.snp.enabled", "sev.encrypted_state_ids"},
	{result.TDX, "tdx.intel.com/keys", "tdx.enabled", "tdx.total_keys"},
}

// Label is the key of the label that LabelRule sets to "true".
func (t TEE) Label() string { return resolve.TEELabels[t.Feature] }

// BuiltInLabel is the key of the label that NFD sets on the same nodes with no rule.
func (t TEE) BuiltInLabel() string { return "feature.node.kubernetes.io/cpu-security." + t.enabled }

// LabelRule labels the nodes that have the TEE turned on.
func (t TEE) LabelRule() Rule {
	return Rule{Name: string(t.Feature), Labels: map[string]string{t.Label(): "true"}, MatchFeatures: having(t.enabled)}
}

// KeyRule counts the keys of those nodes, where their kernel tells the number.
func (t TEE) KeyRule() Rule {
	return Rule{
		Name: string(t.Feature) + "-keys", ExtendedResources: map[string]string{string(t.Keys): "@cpu.security." + t.count},
		MatchFeatures: having(t.enabled, t.count),
	}
}

func having(elements ...string) []Match {
	match := Match{Feature: "cpu.security", MatchExpressions: map[string]Expression{}}
	for _, element := range elements {
		match.MatchExpressions[element] = Expression{Op: "Exists"}
	}
	return []Match{match}
}
