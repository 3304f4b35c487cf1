package view

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
)

// capacityLabels tells the autoscaler of an empty MachineSet which labels its nodes would have.
const capacityLabels = "capacity.cluster-autoscaler.kubernetes.io/labels"

// nodeTemplate prints the fields that an autoscaled group needs, by their paths.
func (p *page) nodeTemplate(t *rollout.NodeTemplate) {
	if t == nil {
		return
	}
	var taints []string
	for _, key := range t.StartupTaints {
		taints = append(taints, key+":NoSchedule")
	}
	var rows [][]cell
	add := func(field string, values ...string) {
		for _, value := range values {
			rows = append(rows, cells(field, value))
			field = ""
		}
	}
	if t.HasMachineSets {
		add("spec.template.spec.metadata.labels", assignments(t.Labels)...)
		if t.UserDataSecret != "" {
			add("providerSpec.value.userDataSecret.name", t.UserDataSecret)
		}
		add("in the annotation "+capacityLabels, strings.Join(assignments(t.ClassLabels), ","))
		add("the KubeletConfig's registerWithTaints", taints...)
		p.section("A MachineSet for these nodes needs", rows)
	} else {
		add("labels", assignments(labels.Merge(t.Labels, t.ClassLabels))...)
		add("startup taints", taints...)
		p.section("A NodePool, or another template for these nodes, needs", rows)
	}
	if len(taints) > 0 && !t.IsTaintInSpec {
		p.line(yellow, "  Also add %s to spec.startupTaints, or nothing will lift it.", t.StartupTaints[0])
	}
}

func assignments(labels map[string]string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		lines = append(lines, key+"="+labels[key])
	}
	return lines
}
