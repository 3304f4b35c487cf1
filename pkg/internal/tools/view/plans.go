package view

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Proposed is a CcRuntime as the cluster would hold it after an action.
type Proposed struct {
	CcRuntime *v1beta1.CcRuntime
	Action    Action
}

// ProposeAll changes a snapshot of the cluster as if all the files were applied or, with
// remove, deleted. The planner then checks each CcRuntime against the others' new specs.
// New CcRuntimes get the same age, so their names decide which one counts as older.
func ProposeAll(cluster *fleet.Cluster, files []*v1beta1.CcRuntime, remove bool) ([]Proposed, error) {
	var all []Proposed
	for _, file := range files {
		live := fleet.Find(cluster.CcRuntimes, file.Name)
		if live == nil && remove {
			return nil, fmt.Errorf("the cluster has no CcRuntime %q to delete", file.Name)
		}
		cr, action := Propose(file, live, remove, metav1.NewTime(cluster.Now))
		if live == nil {
			cluster.CcRuntimes = append(cluster.CcRuntimes, *cr)
			// The planner reports the first conflict in this list, which the controller sorts by name.
			slices.SortFunc(cluster.CcRuntimes, func(a, b v1beta1.CcRuntime) int { return strings.Compare(a.Name, b.Name) })
		} else {
			*live = *cr
		}
		if !remove {
			delete(cluster.Unreadable, cr.Name)
		}
		all = append(all, Proposed{cr, action})
	}
	return all, nil
}

// Plans is the answer of `plan` for one or more CcRuntimes. A single plan is printed bare, as text and as JSON.
type Plans struct {
	Plans []Plan `json:"plans"`
}

// JSONValue returns the value to print as JSON.
func (all Plans) JSONValue() any {
	if len(all.Plans) == 1 {
		return all.Plans[0]
	}
	return all
}

// Blocked names the CcRuntimes whose rollout would not finish by itself.
func (all Plans) Blocked() (names []string) {
	for _, plan := range all.Plans {
		if len(plan.Blocked) > 0 {
			names = append(names, plan.Name)
		}
	}
	return names
}

// Text prints each plan. Several plans end with a line that sums them up.
func (all Plans) Text(style Style, diffs bool) string {
	var texts []string
	rebooting := map[string]bool{}
	for _, plan := range all.Plans {
		texts = append(texts, plan.Text(style, diffs))
		for _, node := range plan.Reboots {
			rebooting[node] = true
		}
	}
	p := &page{Style: style}
	p.WriteString(strings.Join(texts, "\n"))
	if len(all.Plans) > 1 {
		verdict := "Nothing is blocked."
		if blocked := all.Blocked(); len(blocked) > 0 {
			verdict = "Blocked: " + strings.Join(blocked, ", ") + "."
		}
		p.heading(fmt.Sprintf("Total: %d CcRuntimes, %s to reboot. %s", len(all.Plans), phrase.Count(len(rebooting), "node"), verdict))
	}
	return p.String()
}
