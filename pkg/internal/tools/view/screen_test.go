package view

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func TestAPipeGetsOnlyWhatHasChanged(t *testing.T) {
	const size = 20
	var out strings.Builder
	screen, cr := Screen{Out: &out}, stalled()
	show := func(done int) {
		t.Helper()
		var nodes []fleet.Status
		for i := range size {
			node := installed(fmt.Sprintf("worker-%02d", i), result.Unsupported)
			if i == done {
				node.Condition = fleet.Working.Because("Installing", "the installer is running")
			} else if i > done {
				node.Condition = fleet.Waiting.Because("Waiting", fmt.Sprintf("waiting for its turn, after worker-%02d", done))
			}
			nodes = append(nodes, node)
		}
		ready := metav1.Condition{Type: v1beta1.ConditionReady, Status: metav1.ConditionFalse, Reason: "Installing", Message: fmt.Sprint(done, " nodes installed")}
		if done == size {
			ready.Status, ready.Reason = metav1.ConditionTrue, "Installed"
		}
		cr.Status.Conditions = []metav1.Condition{ready}
		if err := screen.Show(statusOf(cr, nodes...)); err != nil {
			t.Fatal(err)
		}
	}
	show(0)
	mustContain(t, out.String(), "CcRuntime:", "worker-19")
	out.Reset()
	for done := range size + 1 {
		show(done)
		show(done)
	}
	mustContain(t, out.String(), "kata: worker-00: Installed\n", "kata: worker-01: InProgress (Installing): the installer is running\n")
	if lines := strings.Count(out.String(), "\n"); lines != 2*size || !strings.HasSuffix(out.String(), "kata: Ready: True (Installed): 20 nodes installed\n") {
		t.Errorf("an install of %d nodes printed %d lines:\n%s", size, lines, out.String())
	}
}
