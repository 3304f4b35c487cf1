package revision

import (
	"cmp"
	"encoding/json"
	"errors"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/lru"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
)

// built remembers the last few results of Build, because Butane takes longer than the rest of a small fleet's pass.
var built = lru.New(16)

// Build returns the untested revision that the MachineConfig method makes of a node spec. pinnedPayload may be empty.
func Build(spec nodespec.Spec, installerImage, pinnedPayload string) (Revision, error) {
	key := [3]string{spec.Revision(), installerImage, pinnedPayload}
	if known, ok := built.Get(key); ok {
		return known.(Revision), nil
	}
	config, err := machineconfig.BuildPinned(spec, machineconfig.Options{Role: names.Worker, InstallerImage: installerImage}, pinnedPayload)
	if err != nil {
		return Revision{}, err
	}
	r, err := OfConfig(config.Spec, installerImage)
	if err != nil {
		return Revision{}, err
	}
	if pinnedPayload != "" {
		// A pin is learned on the way to a revision, and does not make it another one.
		unpinned, err := Build(spec, installerImage, "")
		if err != nil {
			return Revision{}, err
		}
		r.ID = unpinned.ID
	}
	built.Add(key, r)
	return r, nil
}

// OfConfig returns the untested revision that a MachineConfig of ours carries.
func OfConfig(config mcfgv1.MachineConfigSpec, installerImage string) (Revision, error) {
	content, err := machineconfig.Summarise(config)
	if err != nil {
		return Revision{}, err
	}
	if content.Revision == "" {
		return Revision{}, errors.New("it holds no node spec")
	}
	r := Revision{
		ID: ConfigDigest(config), Name: content.Revision, Outcome: v1beta1.OutcomeUntested,
		InstallerImage: cmp.Or(installerImage, content.InstallerImage), PinnedPayload: content.PinnedPayload(),
		Spec: content.Spec, Config: &config,
	}
	// A MachineConfig is restored byte for byte even if this release cannot read its node spec.
	if r.Spec != nil {
		r.Payload = r.Spec.PayloadImage
	}
	return r, nil
}

// digested remembers the last few results of ConfigDigest, which each pass asks for several times.
var digested = lru.New(32)

// ConfigDigest ignores how the API server orders keys and spells empty lists.
// Records and stamps hold it, so it must stay the same between releases.
func ConfigDigest(config mcfgv1.MachineConfigSpec) string {
	rest := config
	rest.Config.Raw = nil
	key := [2]string{string(config.Config.Raw), names.Digest(rest)}
	if known, ok := digested.Get(key); ok {
		return known.(string)
	}
	digest := canonicalDigest(config)
	digested.Add(key, digest)
	return digest
}

func canonicalDigest(config mcfgv1.MachineConfigSpec) string {
	var ignition any
	if json.Unmarshal(config.Config.Raw, &ignition) == nil {
		config.Config.Raw, _ = json.Marshal(ignition)
	}
	config.KernelArguments = append([]string{}, config.KernelArguments...)
	config.Extensions = append([]string{}, config.Extensions...)
	return names.Digest(config)
}
