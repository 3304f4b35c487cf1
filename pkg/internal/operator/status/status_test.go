package status

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func node(name string, state fleet.State, reason string) fleet.Status {
	return fleet.Status{Name: name, Condition: state.Because(reason, "is "+reason)}
}

func TestTheVerdictSaysWhetherAPersonIsNeeded(t *testing.T) {
	done, busy := node("a", fleet.Installed, ""), node("b", fleet.Waiting, v1beta1.ReasonRebooting)
	queued, blocked := node("c", fleet.Waiting, v1beta1.ReasonWaiting), node("d", fleet.Blocked, v1beta1.ReasonPodsInUse)
	failed := node("e", fleet.Failed, v1beta1.ReasonNodeDegraded)
	for want, nodes := range map[string][]fleet.Status{
		"Ready Installed: 1 of 1 node installed":                                            {done},
		"Reconciling Rebooting: 0 of 2 nodes installed. d: is PodsInUse. b: is Rebooting":   {busy, blocked},
		"Stalled PodsInUse: 0 of 2 nodes installed. d: is PodsInUse. c: is Waiting":         {queued, blocked},
		"Stalled NodeDegraded: 1 of 3 nodes installed. e: is NodeDegraded. b: is Rebooting": {done, busy, failed},
	} {
		verdict := Judge(rollout.Plan{Proposal: fleet.Proposal{Nodes: nodes}})
		if got := verdict.State + " " + verdict.Reason + ": " + verdict.Message; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTheStatusStaysSmallAndItsCountsTrue(t *testing.T) {
	const each = 10000
	var plan rollout.Plan
	for i := range each {
		name := fmt.Sprintf("%s-%05d", strings.Repeat("n", 200), i)
		failed := node(name+"-failed", fleet.Failed, v1beta1.ReasonPodFailed)
		failed.Message = name + strings.Repeat("é", 3000)
		plan.Nodes = append(plan.Nodes, node(name, fleet.Installed, ""), failed)
	}
	status := Compute(&v1beta1.CcRuntime{}, plan, nil, time.Now())
	encoded, err := json.Marshal(status)
	if err != nil || len(encoded) > 450<<10 {
		t.Errorf("the status has %d bytes (%v)", len(encoded), err)
	}
	counts := status.InstallationStatus
	if counts.Completed.CompletedNodesCount != each || counts.Failed.FailedNodesCount != each || status.TotalNodesCount != 2*each {
		t.Errorf("%d completed and %d failed of %d", counts.Completed.CompletedNodesCount, counts.Failed.FailedNodesCount, status.TotalNodesCount)
	}
}

func TestTheInstallersWarningsAreToldOnceWithTheirNodes(t *testing.T) {
	plan := rollout.Plan{Proposal: fleet.Proposal{Warnings: []string{"about the spec"}}}
	plan.Resolved.RuntimeName = "kata"
	for _, name := range []string{"a", "b", "c", "d"} {
		n := node(name, fleet.Installed, "")
		n.Report = &result.Report{Result: result.Result{Warnings: []string{"no semanage"}}}
		plan.Nodes = append(plan.Nodes, n)
	}
	plan.Nodes[1].Report.Warnings = append(plan.Nodes[1].Report.Warnings, "no vhost_net")
	want := []string{"about the spec", "a, b, c and 1 more: no semanage", "b: no vhost_net"}
	if got := Compute(&v1beta1.CcRuntime{}, plan, nil, time.Now()).Warnings; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEveryReasonIsInTheTroubleshootingTables(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	page := read("../../../../docs/troubleshooting.md")
	for _, source := range []string{"../../../api/v1beta1/conditions.go", "../../model/result/result.go"} {
		reasons := regexp.MustCompile(`Reason\w* += "(\w+)"`).FindAllStringSubmatch(read(source), -1)
		if len(reasons) == 0 {
			t.Errorf("found no reason in %s", source)
		}
		for _, reason := range reasons {
			if !strings.Contains(page, "| `"+reason[1]+"` |") {
				t.Errorf("%s has no row", reason[1])
			}
		}
	}
}
