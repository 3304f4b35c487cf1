package resolve

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

var attestationPath = specPath.Child("attestation")

// Attestation is spec.attestation, checked.
type Attestation struct {
	InitData initdata.Document
	// CanaryResource is empty if the canaries fetch none.
	CanaryResource kbs.Resource
	// InitDataIsOptional leaves the guests unlocked.
	InitDataIsOptional bool
}

// resolveAttestation returns nil if the spec has none, or no document can be made of it. The node spec has no classes for a custom payload.
func resolveAttestation(f *Findings, spec *v1beta1.CcRuntimeSpec, node nodespec.Spec) *Attestation {
	given := spec.Attestation
	if given == nil {
		return nil
	}
	confidential := slices.DeleteFunc(slices.Clone(node.Classes), func(c nodespec.Class) bool { return !c.Shim().IsConfidential() })
	switch release := node.KataRelease(); {
	case len(node.Classes) == 0:
		f.warn(attestationPath, "does not reach the nodes of a custom payload, so each pod needs the initdata annotation: %s", initdata.AddAdvice)
	case len(confidential) == 0:
		f.warn(attestationPath, "has no effect, because no class is confidential: add one, such as kata-qemu-snp, kata-qemu-tdx or kata-qemu-coco-dev")
	case !release.TakesInitData():
		f.refuse(attestationPath, "needs Kata 3.20 or later, and the payload is %s: use a newer payloadImage", release)
	}
	resource := resolveCanaryResource(f, spec)
	document, isUsable := resolveInitData(f, given, confidential)
	if !isUsable {
		return nil
	}
	return &Attestation{document, resource, given.AllowPodsWithoutInitData}
}

func resolveCanaryResource(f *Findings, spec *v1beta1.CcRuntimeSpec) kbs.Resource {
	given, path := string(spec.Attestation.CanaryResource), attestationPath.Child("canaryResource")
	if given == "" {
		return ""
	}
	resource, err := kbs.ParseResource(given)
	if err != nil {
		f.refuse(path, "%v", err)
	} else if spec.Rollout.Canary.Disabled {
		f.warn(path, "has no effect while spec.rollout.canary.disabled is set: remove one of the two")
	}
	return resource
}

func resolveInitData(f *Findings, given *v1beta1.Attestation, confidential []nodespec.Class) (document initdata.Document, isUsable bool) {
	path, before := attestationPath, len(f.Errors)
	switch {
	case given.InitData != "":
		var err error
		path = path.Child("initData")
		if document, err = initdata.Parse(given.InitData); err != nil {
			f.refuse(path, "%v", err)
		}
	case given.KBS != nil, given.Images != nil:
		document = initdata.Build(resolveGuestSettings(f, given, confidential))
	default:
		return document, false // The CRD refuses this.
	}
	if len(document.Text) > initdata.MaxStableBytes {
		f.refuse(path, "makes initdata of %d KiB, over the limit of 64 KiB: shorten it, or keep it in a file and give that to `ccruntime initdata --add-to`", len(document.Text)>>10)
	}
	if len(f.Errors) > before {
		return document, false
	}
	found := document.Check()
	for _, fault := range found.Faults {
		f.refuse(path, "%s", fault)
	}
	for _, warning := range found.Warnings {
		f.warn(path, "%s", warning)
	}
	return document, len(found.Faults) == 0
}

// checkAgainstInitData finds a class's own settings that the document would override, or that would override it.
func checkAgainstInitData(f *Findings, class declaredClass, handler nodespec.Class, document initdata.Document) {
	overrides := kataconfig.ReadOverrides(class.shim(), []byte(class.KataConfig))
	path := class.path.Child("kataConfig")
	if overrides.InitData != "" {
		f.refuse(path, "sets initdata, as spec.attestation does: keep one")
	}
	if !document.HasImageSettings() {
		return
	}
	for word := range strings.FieldsSeq(overrides.KernelParams) {
		if name, _, _ := strings.Cut(word, "="); slices.Contains(initdata.ImageParams, name) {
			f.warn(path, "%s has no effect on image pulls, because the initdata has image settings of its own: set the same in spec.attestation", name)
		}
	}
	if handler.HTTPSProxy != "" && !document.HasImageProxy() {
		f.warn(attestationPath.Child("initData"), "has a table [image], so guests ignore AGENT_HTTPS_PROXY for their pulls: add [image.image_pull_proxy] to its cdh.toml")
	}
}

// withInitData leaves a spec with no confidential class as it is, so that no node reboots for a document that it would not use.
func withInitData(f *Findings, node nodespec.Spec, classes []declaredClass, attestation *Attestation) nodespec.Spec {
	for i, handler := range node.Classes {
		if attestation != nil && handler.Shim().IsConfidential() {
			node.InitData = attestation.InitData.Text
			node.Classes[i].Locked = whyNotLocked(node, handler, attestation) == ""
			checkAgainstInitData(f, classes[i], handler, attestation.InitData)
		}
	}
	return node
}
