package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// AttestationImpact is what a change does to the evidence that a key broker checks.
type AttestationImpact struct {
	Changes []EvidenceChange `json:"changes"`
	// RunFirst lists, in order, what keeps the secrets flowing.
	RunFirst []string `json:"runFirst"`
}

// EvidenceChange is one way in which a class's new pods will differ from its present ones.
type EvidenceChange struct {
	Class string   `json:"class"`
	What  Evidence `json:"what"`
	// Cause names the fields that change a measurement, or the two digests.
	Cause string `json:"cause"`
}

// Evidence is a part of what a guest shows to a key broker.
type Evidence string

// The parts.
const (
	Measurements   Evidence = "measurements"
	InitDataDigest Evidence = "initdata"
)

// attestationImpact returns nil if every confidential class that stays will attest as before.
func attestationImpact(before, after nodespec.Spec, pin *v1beta1.ImagePin) *AttestationImpact {
	var impact AttestationImpact
	if pin != nil && pin.Image == before.PayloadImage && after.PayloadImage != before.PayloadImage {
		before.PayloadImage = pin.Pinned
	}
	for _, class := range after.Classes {
		at := slices.IndexFunc(before.Classes, func(old nodespec.Class) bool { return old.Name == class.Name })
		if at < 0 || !before.Classes[at].Shim().IsConfidential() {
			continue
		}
		old := before.Classes[at]
		if causes := measuredChanges(before, after, old, class); len(causes) > 0 && old.Shim().TEE != "" {
			impact.Changes = append(impact.Changes, EvidenceChange{class.Name, Measurements, strings.Join(causes, ", ")})
		}
		if was, will := before.InitDataOf(old), after.InitDataOf(class); was != will {
			impact.Changes = append(impact.Changes, EvidenceChange{class.Name, InitDataDigest, "from " + digestOf(was) + " to " + digestOf(will)})
		}
	}
	if len(impact.Changes) == 0 {
		return nil
	}
	if before.InitData != after.InitData && after.InitData != "" {
		impact.RunFirst = append(impact.RunFirst, "`ccruntime protect --runtime NEW`, or `ccruntime initdata -f NEW --add-to`, for each workload that carries initdata")
	}
	impact.RunFirst = append(impact.RunFirst, "`ccruntime trustee push`, with the old and the new files in trust.yaml")
	return &impact
}

func digestOf(text string) string {
	return cmp.Or(initdata.Describe(text), &result.InitData{Digest: "none"}).Digest
}

// measuredChanges names the fields whose change reaches the guest's firmware, kernel, initrd or command line.
func measuredChanges(before, after nodespec.Spec, old, class nodespec.Class) (fields []string) {
	for _, field := range []struct {
		name    string
		differs bool
	}{
		{"payloadImage", !isSameImage(before.PayloadImage, after.PayloadImage)},
		{"runtimeImage", !isSameImage(before.RuntimeImage, after.RuntimeImage)},
		{"guestKernelImage", !isSameImage(before.GuestKernelImage, after.GuestKernelImage)},
		{"guestInitrdImage", !isSameImage(before.GuestInitrdImage, after.GuestInitrdImage)},
		{"shim", old.Shim().Name != class.Shim().Name},
		{"debug", (before.Debug || old.Debug) != (after.Debug || class.Debug)},
		{"AGENT_HTTPS_PROXY", old.HTTPSProxy != class.HTTPSProxy},
		{"AGENT_NO_PROXY", old.NoProxy != class.NoProxy},
		{"attestation", old.Locked != class.Locked},
		{"perhaps kataConfig", kataconfig.MayMeasureDifferently(class.Shim(), old.KataConfig, class.KataConfig)},
	} {
		if field.differs {
			fields = append(fields, field.name)
		}
	}
	return fields
}

// isSameImage is true of one digest in two registries.
func isSameImage(a, b string) bool {
	return a[strings.LastIndex(a, "@")+1:] == b[strings.LastIndex(b, "@")+1:]
}

func (p *page) attestationImpact(impact *AttestationImpact) {
	if impact == nil {
		return
	}
	var rows [][]cell
	for _, change := range impact.Changes {
		rows = append(rows, []cell{{text: change.Class}, {string(change.What), yellow}, {text: change.Cause}})
	}
	p.section("Attestation changes: new pods get no secrets until you update the key broker", rows)
	p.list("Run first", yellow, impact.RunFirst)
}

func (p *page) attestationStatus(s Status) {
	if s.Attestation == nil {
		return
	}
	var counts, commandLines [][]cell
	for _, class := range s.Attestation.Classes {
		text := fmt.Sprintf("default initdata on %d", class.DefaultInitData)
		for _, part := range []struct {
			words string
			count int
		}{{"pods need the annotation", class.NeedsAnnotation}, {"attested", class.Attested}, {"not attested", class.NotAttested}} {
			if part.count > 0 {
				text += fmt.Sprintf(", %s on %d", part.words, part.count)
			}
		}
		counts = append(counts, []cell{{text: class.Name}, {text: text}})
		if class.ReportedKernelCommandLine != "" {
			commandLines = append(commandLines, []cell{{text: class.Name}, {text: class.ReportedKernelCommandLine}})
		}
	}
	p.section("Attestation", counts)
	p.section("Kernel command lines, as the cluster reports them", commandLines)
}
