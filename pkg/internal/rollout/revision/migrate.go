package revision

import (
	"encoding/json"
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
)

// fromVersion1 reads the format that held one MachineConfig, and only the names of the earlier ones.
func fromVersion1(data []byte) (History, error) {
	var old struct {
		Config         mcfgv1.MachineConfigSpec `json:"config"`
		InstallerImage string                   `json:"installerImage"`
		Roles          []string                 `json:"roles"`
		Basis          string                   `json:"basis"`
		History        []string                 `json:"history"`
	}
	if err := json.Unmarshal(data, &old); err != nil {
		return History{}, err
	}
	current, err := OfConfig(old.Config, old.InstallerImage)
	if err != nil {
		return History{}, fmt.Errorf("its MachineConfig cannot be used: %w", err)
	}
	history := History{Revisions: []Revision{current}, Current: current.ID, Roles: old.Roles, Basis: old.Basis, Written: old.History}
	return history.WithWritten(current.Name), nil
}
