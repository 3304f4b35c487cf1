// Package machineconfig carries a node spec to RHCOS nodes: it writes a Butane
// config, and has Butane translate that into a MachineConfig.
package machineconfig

import (
	"fmt"

	butane "github.com/coreos/butane/config"
	"github.com/coreos/butane/config/common"
	ignition "github.com/coreos/ignition/v2/config/v3_5"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// MaxBytes bounds a MachineConfig's Ignition config. `oc apply` keeps a copy in
// an annotation of at most 256 KiB, and all of a pool's configs share 1.5 MiB.
const MaxBytes = 232 << 10

// Build returns the MachineConfig for a spec. Equal inputs give equal bytes, and
// the role changes only the metadata.
func Build(spec nodespec.Spec, o Options) (*mcfgv1.MachineConfig, error) {
	return BuildPinned(spec, o, "")
}

// BuildPinned is Build for nodes that pull a digest, unless that is empty, in place of the payload's tag.
func BuildPinned(spec nodespec.Spec, o Options, pinnedPayload string) (*mcfgv1.MachineConfig, error) {
	source, err := pinnedButane(spec, o, pinnedPayload)
	if err != nil {
		return nil, err
	}
	// Another Go release may compress to other bytes, which would reboot the pool.
	options := common.TranslateBytesOptions{TranslateOptions: common.TranslateOptions{NoResourceAutoCompression: true}}
	translated, report, err := butane.TranslateBytes(source, options)
	if err != nil {
		return nil, fmt.Errorf("translating the Butane config: %w: %s", err, report)
	}
	if len(report.Entries) > 0 {
		return nil, fmt.Errorf("translating the Butane config: %s", report)
	}
	config := &mcfgv1.MachineConfig{}
	if err := yaml.UnmarshalStrict(translated, config); err != nil {
		return nil, fmt.Errorf("reading Butane's MachineConfig: %w", err)
	}
	if size := len(config.Spec.Config.Raw); size > MaxBytes {
		return nil, fmt.Errorf("the MachineConfig would take %d KiB, over the limit of %d KiB: shorten the classes' kataConfig", size>>10, MaxBytes>>10)
	}
	if _, report, err := ignition.ParseCompatibleVersion(config.Spec.Config.Raw); err != nil {
		return nil, fmt.Errorf("validating the Ignition config: %w: %s", err, report)
	}
	return config, nil
}
