package mco

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	ignition "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConfigurationName names the one MachineConfiguration, which holds the node disruption policy.
const ConfigurationName = "cluster"

// UnitDir is where Files puts a MachineConfig's units.
const UnitDir = "/etc/systemd/system/"

// NewConfiguration returns the MachineConfiguration that OpenShift 4.17 and later start with.
func NewConfiguration() *operatorv1.MachineConfiguration {
	configuration := &operatorv1.MachineConfiguration{ObjectMeta: metav1.ObjectMeta{Name: ConfigurationName}}
	configuration.Spec.ManagementState = operatorv1.Managed
	return configuration
}

// PolicyStatus is the status that the MCO gives a MachineConfiguration: the admin's entries for files, and one of its own.
func PolicyStatus(configuration *operatorv1.MachineConfiguration) operatorv1.MachineConfigurationStatus {
	files := []operatorv1.NodeDisruptionPolicyStatusFile{
		{Path: "/var/lib/kubelet/config.json", Actions: []operatorv1.NodeDisruptionPolicyStatusAction{{Type: operatorv1.NoneStatusAction}}},
	}
	for _, given := range configuration.Spec.NodeDisruptionPolicy.Files {
		file := operatorv1.NodeDisruptionPolicyStatusFile{Path: given.Path}
		for _, action := range given.Actions {
			file.Actions = append(file.Actions, operatorv1.NodeDisruptionPolicyStatusAction{
				Type: operatorv1.NodeDisruptionPolicyStatusActionType(action.Type), Restart: action.Restart, Reload: action.Reload,
			})
		}
		files = append(files, file)
	}
	status := operatorv1.MachineConfigurationStatus{ObservedGeneration: configuration.Generation}
	status.NodeDisruptionPolicyStatus.ClusterPolicies.Files = files
	return status
}

// Update is what the daemon does to a node once it has written the new files.
type Update struct {
	// Reboots is true if the node is drained and rebooted. Otherwise the units in Restarts are restarted in turn.
	Reboots  bool
	Restarts []string
}

// PlanUpdate decides how a node goes from one rendered MachineConfig to another. configuration is nil
// for OpenShift 4.16 and earlier. Of a policy it knows the entries for files, with the actions None, Restart and Reboot.
func PlanUpdate(from, to *mcfgv1.MachineConfig, configuration *operatorv1.MachineConfiguration) (Update, error) {
	before, beforeErr := parse(from.Spec)
	after, afterErr := parse(to.Spec)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return Update{}, err
	}
	sameSystem := from.Spec.OSImageURL == to.Spec.OSImageURL &&
		slices.Equal(from.Spec.KernelArguments, to.Spec.KernelArguments) && slices.Equal(from.Spec.Extensions, to.Spec.Extensions)
	unitName, filePath := func(unit ignition.Unit) string { return unit.Name }, func(file ignition.File) string { return file.Path }
	sameUnits := len(changed(before.Systemd.Units, after.Systemd.Units, unitName)) == 0
	var policies []operatorv1.NodeDisruptionPolicyStatusFile
	if configuration != nil {
		policies = configuration.Status.NodeDisruptionPolicyStatus.ClusterPolicies.Files
	} else {
		// Here the order of the units counts too.
		sameUnits = reflect.DeepEqual(before.Systemd.Units, after.Systemd.Units)
	}
	if !sameSystem || !sameUnits {
		return Update{Reboots: true}, nil
	}
	var update Update
	for _, path := range changed(before.Storage.Files, after.Storage.Files, filePath) {
		for _, action := range actionsFor(path, policies) {
			switch action.Type {
			case operatorv1.NoneStatusAction:
			case operatorv1.RestartStatusAction:
				update.Restarts = append(update.Restarts, string(action.Restart.ServiceName))
			default:
				return Update{Reboots: true}, nil
			}
		}
	}
	return update, nil
}

// changed names the items that one list has, and the other lacks or has otherwise.
func changed[T any](before, after []T, nameOf func(T) string) []string {
	byName := map[string][2]*T{}
	for side, items := range [][]T{before, after} {
		for i := range items {
			pair := byName[nameOf(items[i])]
			pair[side] = &items[i]
			byName[nameOf(items[i])] = pair
		}
	}
	maps.DeleteFunc(byName, func(_ string, pair [2]*T) bool { return reflect.DeepEqual(pair[0], pair[1]) })
	return slices.Sorted(maps.Keys(byName))
}

// actionsFor takes the entry with the longest path that is the file's or one of its directories'.
func actionsFor(path string, policies []operatorv1.NodeDisruptionPolicyStatusFile) []operatorv1.NodeDisruptionPolicyStatusAction {
	closest := operatorv1.NodeDisruptionPolicyStatusFile{Actions: []operatorv1.NodeDisruptionPolicyStatusAction{{Type: operatorv1.RebootStatusAction}}}
	for _, policy := range policies {
		if (path == policy.Path || strings.HasPrefix(path, policy.Path+"/")) && len(policy.Path) > len(closest.Path) {
			closest = policy
		}
	}
	return closest.Actions
}

// MissingUnit is the daemon's reason for degrading a node that lacks a unit to restart. It is empty if the node has them all.
func (u Update) MissingUnit(files map[string][]byte) string {
	for _, unit := range u.Restarts {
		if files[UnitDir+unit] == nil {
			return "could not apply update: restarting " + unit + " service failed"
		}
	}
	return ""
}
