package machineconfig

import (
	"reflect"
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"
	operatorapply "github.com/openshift/client-go/operator/applyconfigurations/operator/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// ConfigurationName names the one MachineConfiguration, which holds the cluster's node disruption policy.
const ConfigurationName = "cluster"

const policyManagerPrefix = "ccruntime-"

// PolicyManager is the field manager that owns a CcRuntime's entries in the policy.
func PolicyManager(owner string) string { return policyManagerPrefix + owner }

type policyEntry = operatorv1.NodeDisruptionPolicySpecFile

// policyEntries have the MCO run our update unit instead of rebooting. It may run it once for each
// file, in any order. No unit has an entry, so a first install and a removal still reboot.
var policyEntries = func() []policyEntry {
	update := []operatorv1.NodeDisruptionPolicySpecAction{{Type: operatorv1.RestartSpecAction, Restart: &operatorv1.RestartService{ServiceName: updateUnit}}}
	nothing := []operatorv1.NodeDisruptionPolicySpecAction{{Type: operatorv1.NoneSpecAction}}
	return []policyEntry{
		{Path: hostpath.NodeSpec, Actions: update},
		{Path: hostpath.CRIODropIn, Actions: update},
		{Path: hostpath.FileContexts, Actions: nothing},
		{Path: imagesPath, Actions: nothing},
		{Path: bootScriptPath, Actions: nothing},
	}
}()

// PolicyToApply adds our entries to the policy by server-side apply or, if they are not wanted, gives them up.
func PolicyToApply(wanted bool) *operatorapply.MachineConfigurationApplyConfiguration {
	configuration := operatorapply.MachineConfiguration(ConfigurationName)
	if !wanted {
		return configuration
	}
	policy := operatorapply.NodeDisruptionPolicyConfig()
	for _, entry := range policyEntries {
		action := operatorapply.NodeDisruptionPolicySpecAction().WithType(entry.Actions[0].Type)
		if restart := entry.Actions[0].Restart; restart != nil {
			action.WithRestart(operatorapply.RestartService().WithServiceName(restart.ServiceName))
		}
		policy.WithFiles(operatorapply.NodeDisruptionPolicySpecFile().WithPath(entry.Path).WithActions(action))
	}
	return configuration.WithSpec(operatorapply.MachineConfigurationSpec().WithNodeDisruptionPolicy(policy))
}

// Policy is how a cluster's node disruption policy stands with our entries.
type Policy struct {
	// Supported is true from OpenShift 4.17.
	Supported bool
	// Listed is true if the policy has all of our entries, whoever put them there.
	Listed bool
	// Managed is true if this CcRuntime owns entries, and Shared if another or an export does.
	Managed, Shared bool
	// InForce is true if the MCO has read the policy as it now stands.
	InForce bool
	// Clashes are the paths of ours for which someone has asked for other actions.
	Clashes []string
	// inForce is the policy as the MCO has read it, with the MCO's own entries.
	inForce operatorv1.NodeDisruptionPolicyClusterStatus
}

// ReadPolicy takes a MachineConfiguration, which may be nil, and a CcRuntime's owner name.
func ReadPolicy(configuration *operatorv1.MachineConfiguration, owner string) Policy {
	if configuration == nil {
		return Policy{}
	}
	policy := Policy{
		// Where the MCO knows of policies, it has entries of its own.
		Supported: len(configuration.Status.NodeDisruptionPolicyStatus.ClusterPolicies.Files) > 0,
		InForce:   configuration.Status.ObservedGeneration == configuration.Generation,
		Listed:    true,
		inForce:   configuration.Status.NodeDisruptionPolicyStatus.ClusterPolicies,
	}
	given := configuration.Spec.NodeDisruptionPolicy.Files
	for _, ours := range policyEntries {
		at := slices.IndexFunc(given, func(entry policyEntry) bool { return entry.Path == ours.Path })
		if at >= 0 && !reflect.DeepEqual(given[at], ours) {
			policy.Clashes = append(policy.Clashes, ours.Path)
		}
		policy.Listed = policy.Listed && at >= 0 && len(policy.Clashes) == 0
	}
	for _, entry := range configuration.ManagedFields {
		if entry.Manager == PolicyManager(owner) {
			policy.Managed = true
		} else if strings.HasPrefix(entry.Manager, policyManagerPrefix) {
			policy.Shared = true
		}
	}
	return policy
}

// Change is what the MCO does to a node whose policy has our entries.
type Change struct {
	// RebootCause, if it is not empty, ends the sentence "The node reboots because".
	RebootCause string
	// Switches is true if the update unit installs another node spec. Restarts is true if it restarts CRI-O, for another drop-in.
	Switches, Restarts bool
}

// ChangeTo says how a node that runs the rendered MachineConfig c would get one of ours.
func (c Content) ChangeTo(next Content) Change {
	switch {
	case c.Revision == "":
		return Change{RebootCause: "this is a first install"}
	case c.Spec == nil || next.Spec == nil:
		return Change{RebootCause: "another release of the operator wrote its MachineConfig"}
	case !slices.Equal(c.Spec.KernelArguments, next.Spec.KernelArguments):
		return Change{RebootCause: "spec.openshift.kernelArguments changes"}
	case !slices.Equal(c.Spec.SubIDs, next.Spec.SubIDs):
		return Change{RebootCause: "spec.crio.subIDs changes"}
	case c.Spec.OSNative != next.Spec.OSNative:
		return Change{RebootCause: "spec.config.installType changes"}
	}
	var change Change
	for _, part := range c.Lacks(next) {
		if !hasOurEntry(part) {
			return Change{RebootCause: "the " + part + " changes"}
		}
		change.Switches = change.Switches || part == filePart(hostpath.NodeSpec)
		change.Restarts = change.Restarts || part == filePart(hostpath.CRIODropIn)
	}
	return change
}

func hasOurEntry(part string) bool {
	return slices.ContainsFunc(policyEntries, func(entry policyEntry) bool { return part == filePart(entry.Path) })
}

// RebootCause is empty if the MCO can take a node from one rendered MachineConfig to another with no
// reboot, once the policy has our entries. Otherwise it ends the sentence "The node reboots because".
func (p Policy) RebootCause(from, to Content) string {
	for _, part := range slices.Concat(from.Lacks(to), to.Lacks(from)) {
		if !hasOurEntry(part) && !p.spares(part) {
			return "the MCO's next update also changes the " + part
		}
	}
	return ""
}

// spares reports whether a change to a part has an entry with no reboot. For a file, the entry with the longest path counts.
func (p Policy) spares(part string) bool {
	var actions []operatorv1.NodeDisruptionPolicyStatusAction
	longest := 0
	for _, file := range p.inForce.Files {
		covers := strings.HasPrefix(part+"/", filePart(strings.TrimSuffix(file.Path, "/"))+"/")
		if covers && len(file.Path) > longest {
			actions, longest = file.Actions, len(file.Path)
		}
	}
	for _, unit := range p.inForce.Units {
		if part == unitPrefix+string(unit.Name) {
			actions = unit.Actions
		}
	}
	reboots := func(action operatorv1.NodeDisruptionPolicyStatusAction) bool {
		return action.Type == operatorv1.RebootStatusAction
	}
	return len(actions) > 0 && !slices.ContainsFunc(actions, reboots)
}
