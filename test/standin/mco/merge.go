package mco

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5"
	ignition "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
)

// etcdLimit bounds a rendered MachineConfig.
const etcdLimit = 1572864

// merge renders configs in the MCO's order: the worker role's first, then by name.
func merge(configs []mcfgv1.MachineConfig) (mcfgv1.MachineConfigSpec, error) {
	rank := func(config mcfgv1.MachineConfig) int {
		if config.Labels[RoleLabel] == Worker {
			return 0
		}
		return 1
	}
	slices.SortFunc(configs, func(a, b mcfgv1.MachineConfig) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
	})
	var spec mcfgv1.MachineConfigSpec
	merged := emptyConfig()
	for _, config := range configs {
		parsed, err := parse(config.Spec)
		if err != nil {
			return spec, fmt.Errorf("MachineConfig %s: %w", config.Name, err)
		}
		merged = v3_5.Merge(merged, parsed)
		spec.KernelArguments = append(spec.KernelArguments, config.Spec.KernelArguments...)
		spec.Extensions = append(spec.Extensions, config.Spec.Extensions...)
		spec.OSImageURL = cmp.Or(config.Spec.OSImageURL, spec.OSImageURL)
	}
	for i := range merged.Storage.Files {
		file := &merged.Storage.Files[i]
		file.Overwrite = cmp.Or(file.Overwrite, new(true))
	}
	spec.Config.Raw = encode(merged)
	if len(spec.Config.Raw) > etcdLimit {
		return spec, fmt.Errorf("the rendered MachineConfig has %d bytes, and etcd takes %d", len(spec.Config.Raw), etcdLimit)
	}
	return spec, nil
}

// parse refuses what the MCO cannot apply.
func parse(spec mcfgv1.MachineConfigSpec) (ignition.Config, error) {
	if len(spec.Config.Raw) == 0 {
		return emptyConfig(), nil
	}
	config, report, err := v3_5.ParseCompatibleVersion(spec.Config.Raw)
	if err != nil {
		return config, fmt.Errorf("parsing Ignition config failed: %w %s", err, report)
	}
	storage := config.Storage
	if len(storage.Directories)+len(storage.Links)+len(storage.Disks)+len(storage.Filesystems)+len(storage.Raid)+
		len(config.KernelArguments.ShouldExist)+len(config.KernelArguments.ShouldNotExist)+len(config.Passwd.Groups) > 0 {
		return config, errors.New("ignition has a section that cannot be reconciled")
	}
	for _, file := range storage.Files {
		if _, err := contents(file); err != nil {
			return config, err
		}
		if len(file.Append) > 0 || file.Mode != nil && *file.Mode > 0o777 {
			return config, fmt.Errorf("file %s is appended to or has a special mode", file.Path)
		}
	}
	return config, nil
}

func contents(file ignition.File) ([]byte, error) {
	if file.Contents.Source == nil {
		return nil, nil
	}
	decoded, err := dataurl.DecodeString(*file.Contents.Source)
	if err != nil {
		return nil, fmt.Errorf("file %s has no data URL: %w", file.Path, err)
	}
	return decoded.Data, nil
}

// Files returns the files and units that a MachineConfig puts on a node, by path.
func Files(config *mcfgv1.MachineConfig) (map[string][]byte, error) {
	parsed, err := parse(config.Spec)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, file := range parsed.Storage.Files {
		if files[file.Path], err = contents(file); err != nil {
			return nil, err
		}
	}
	for _, unit := range parsed.Systemd.Units {
		if unit.Contents != nil {
			files[UnitDir+unit.Name] = []byte(*unit.Contents)
		}
	}
	return files, nil
}
