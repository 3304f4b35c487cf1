package mco

import (
	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
)

// KubeletFile is the kubelet's configuration on a node.
const KubeletFile = "/etc/kubernetes/kubelet.conf"

// DefaultKubeletSettings stands for all that the file holds where no KubeletConfig applies.
const DefaultKubeletSettings = `{"maxPods":250}`

// GenerateKubeletConfigs returns the MachineConfigs that the kubelet-config controller writes at each start of the MCO.
// Every pool gets the defaults under its own role, which outranks what it inherits from the worker's.
func GenerateKubeletConfigs(pools []mcfgv1.MachineConfigPool, custom []mcfgv1.KubeletConfig, latency configv1.WorkerLatencyProfileType) (generated []*mcfgv1.MachineConfig) {
	for _, pool := range pools {
		add := func(rank, settings string) *mcfgv1.MachineConfig {
			if pool.Name == Worker {
				settings += string(latency)
			}
			generated = append(generated, NewConfig(rank+"-"+pool.Name+"-generated-kubelet", pool.Name, map[string]string{KubeletFile: settings}))
			return generated[len(generated)-1]
		}
		if nodeConfig := add("97", DefaultKubeletSettings); pool.Name == Worker || pool.Name == Master {
			nodeConfig.Spec.KernelArguments = []string{"systemd.unified_cgroup_hierarchy=1", `cgroup_no_v1="all"`}
		}
		add("98", DefaultKubeletSettings)
		for _, config := range custom {
			if matches(config.Spec.MachineConfigPoolSelector, pool.Labels) {
				add("99", string(config.Spec.KubeletConfig.Raw))
			}
		}
	}
	return generated
}
