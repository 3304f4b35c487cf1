package status

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func TestANodeIsToldOfEachNewRestingPlaceOnce(t *testing.T) {
	at := func(revision string) fleet.Status {
		report := &result.Report{Result: result.Result{Revision: revision}}
		return fleet.Status{Name: "a", Condition: fleet.Condition{State: fleet.Installed}, Report: report, Classes: []string{"kata-qemu"}}
	}
	working := fleet.Status{Name: "a", Condition: fleet.Working.Because("Installing", "the installer is running")}
	failed := fleet.Status{Name: "a", Condition: fleet.Failed.Because("CanaryFailed", "no pod starts")}
	refused := rollout.Attempts{fleet.NodeKey("a"): errors.New("conflict")}

	var news NodeNews
	for i, step := range []struct {
		node fleet.Status
		done rollout.Attempts
		want string
	}{
		{at("1"), nil, ""},
		{working, nil, ""},
		{at("1"), nil, ""},
		{at("2"), refused, ""},
		{at("2"), nil, "false Installed CcRuntime kata: revision 2 serves kata-qemu"},
		{at("2"), nil, ""},
		{failed, nil, "true CanaryFailed CcRuntime kata: no pod starts"},
		{failed, nil, ""},
		{at("2"), nil, "false Installed CcRuntime kata: revision 2 serves kata-qemu"},
	} {
		got := ""
		for _, event := range news.Of("kata", rollout.Plan{Proposal: fleet.Proposal{Nodes: []fleet.Status{step.node}}}, step.done) {
			got += fmt.Sprint(event.IsWarning, " ", event.Reason, " ", event.Message)
		}
		if got != step.want {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}
