package resolve

import (
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// WhyNotLocked says why the guests of a class are not known to refuse every request until they have initdata.
// It is empty if they do, so far as the spec shows.
func (r Resolved) WhyNotLocked(class string) string {
	for _, handler := range r.Spec.Classes {
		if handler.Name == class {
			return whyNotLocked(r.Spec, handler, r.Attestation)
		}
	}
	return "a custom payload configures its guests itself"
}

func whyNotLocked(node nodespec.Spec, class nodespec.Class, attestation *Attestation) string {
	shim := class.Shim()
	overrides := kataconfig.ReadOverrides(shim, []byte(class.KataConfig))
	switch {
	case attestation == nil || !shim.IsConfidential():
		return "it gets no initdata from spec.attestation"
	case attestation.InitDataIsOptional:
		return "spec.attestation.allowPodsWithoutInitData is set"
	case !attestation.InitData.HasPolicy():
		return "spec.attestation.initData has no policy.rego"
	case shim.NeedsGPU():
		return "a GPU guest has no systemd"
	case node.GuestInitrdImage != "", overrides.Initrd != "", !shim.MayBootImage(node.KataRelease()):
		return "its guest boots an initrd"
	}
	return ""
}
