package status

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

func TestALineThatACanarySawIsHeldAgainstTheComputedOne(t *testing.T) {
	const class, computed = "kata-qemu-snp", "quiet nr_cpus=1 agent.https_proxy=http://me:secret@proxy"
	for seen, warns := range map[string]bool{
		"":                         false,
		computed:                   false,
		computed + " init=/bin/sh": true,
		"quiet nr_cpus=4 agent.https_proxy=http://" + result.HiddenLogin + "proxy": false,
	} {
		report := &result.Report{
			Result: result.Result{Revision: "a", Classes: []result.Class{{Name: class, CommandLine: kataconfig.Fingerprint(computed)}}},
			Proofs: &result.Proofs{Revision: "a", Classes: []result.Proof{{Class: class, CommandLine: seen}}},
		}
		var plan rollout.Plan
		plan.Resolved.Spec.Classes = []nodespec.Class{{Name: class}}
		plan.Resolved.Attestation = &resolve.Attestation{InitData: initdata.Build(initdata.Settings{URL: "https://a"})}
		plan.Nodes = []fleet.Status{{Name: "worker-0", Report: report}}
		if got := strings.Join(AttestationWarnings(plan), "\n"); strings.Contains(got, "on worker-0 have another kernel command line") != warns {
			t.Errorf("%q: got %q", seen, got)
		}
	}
}
