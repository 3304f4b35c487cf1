package resolve

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

func resolveWithTag(tag string, classes ...v1beta1.ClassName) (Resolved, Findings) {
	cr := &v1beta1.CcRuntime{}
	cr.Name = "kata"
	cr.Spec.Config.PayloadImage = v1beta1.ImageReference("quay.io/kata-containers/kata-deploy:" + tag)
	cr.Spec.Config.PreInstall.Image = "quay.io/confidential-containers/reqs-payload:latest"
	cr.Spec.Attestation = &v1beta1.Attestation{KBS: &v1beta1.KeyBroker{URL: "https://kbs.example.com"}}
	for _, name := range classes {
		cr.Spec.Config.RuntimeClasses = append(cr.Spec.Config.RuntimeClasses, v1beta1.RuntimeClass{Name: name})
	}
	return Resolve(cr)
}

// Earlier operators took a later release for an unknown one, so a difference would change the nodes that have it.
func TestALaterReleaseGivesNodesTheSpecOfAnUnknownOne(t *testing.T) {
	specOf := func(tag string) nodespec.Spec {
		resolved, findings := resolveWithTag(tag, "kata-qemu", "kata-qemu-snp", "kata-qemu-tdx-runtime-rs", "kata-qemu-nvidia-gpu-snp")
		if len(findings.Errors) > 0 || resolved.Spec.NydusImage == "" {
			t.Fatalf("%s: got %+v, %v", tag, resolved.Spec, findings.Errors)
		}
		resolved.Spec.PayloadImage = ""
		return resolved.Spec
	}
	for _, tag := range []string{"4.2.0", "4.4.0", "9.0.0"} {
		if diff := cmp.Diff(specOf("latest"), specOf(tag)); diff != "" {
			t.Errorf("%s: %s", tag, diff)
		}
	}
}

func TestADragonballThatAGuestCanEscapeIsAWarning(t *testing.T) {
	for tag, want := range map[string]bool{"4.1.0": true, "4.2.0": true, "4.3.0": false} {
		_, findings := resolveWithTag(tag, "kata-dragonball", "kata-qemu-snp")
		got := false
		for _, warning := range findings.Warnings {
			got = got || strings.Contains(warning.Message, "can escape")
		}
		if got != want {
			t.Errorf("%s: got %v", tag, findings.Warnings)
		}
	}
}
