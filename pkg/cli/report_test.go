package cli

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/reportcmd"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

func TestTheReportsStatusHasOnlyTheNamesOfKernelArguments(t *testing.T) {
	classes := []v1beta1.ClassAttestation{{Name: "kata-qemu-snp", ReportedKernelCommandLine: "quiet pin=4711"}}
	statuses := view.Statuses{CcRuntimes: []view.Status{{Name: "plain"}, {Name: "kata", Attestation: &v1beta1.AttestationStatus{Classes: classes}}}}
	reportcmd.HideKernelArguments(statuses)
	if text := statuses.Text(view.Style{All: true}); !strings.Contains(text, "quiet pin=REDACTED") {
		t.Errorf("got:\n%s", text)
	}
}
