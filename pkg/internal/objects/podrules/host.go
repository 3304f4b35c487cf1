package podrules

const ambientLabel = "istio.io/dataplane-mode"

var hostVariables = []Variable{
	// A pod's own label wins over its namespace's, and a sidecar over both.
	{"isAmbient", `$labels[?"` + ambientLabel + `"].or($namespaceLabels[?"` + ambientLabel + `"]).orValue("") == "ambient" &&
		!("sidecar.istio.io/status" in $annotations)`},
	// A mesh injects these in place of the init container that would set up the redirection in the guest.
	{"meshValidators", `$initContainers.filter(c, c.?name.orValue("") in ["istio-validation", "linkerd-network-validator"]).map(c, c.name)`},
	{"privileged", `$containers.filter(c, c.?securityContext.?privileged.orValue(false) ||
		c.?securityContext.?capabilities.?add.orValue([]).exists(name, name.matches("^(CAP_)?(ALL|SYS_MODULE|SYS_TIME|SYS_RAWIO|BPF|PERFMON)$"))).map(c, c.name)`},
	{"hostControls", `$annotations.filter(key, key.matches("^(blockio|rdt)[.]resources[.]beta[.]kubernetes[.]io/"))`},
}

func hostNamespaceRule(field, what string) Rule {
	return Rule{
		Name: field, Subject: field, Answer: No,
		when:    `$spec.?` + field + `.orValue(false)`,
		message: `a Kata pod runs in a VM, which cannot use the host's ` + what + `: remove it, or use a class that is not Kata's`,
	}
}

const leaveAmbient = `give the pod the label ` + ambientLabel + `: none, and a sidecar if it needs the mesh`

var hostRules = []Rule{
	hostNamespaceRule("hostNetwork", "network"),
	hostNamespaceRule("hostPID", "process namespace"),
	hostNamespaceRule("hostIPC", "IPC namespace"),
	{
		Name: "ambient-mesh", Subject: ambientLabel, Answer: No,
		when:    `$isAmbient && $facts.isRouted == "false"`,
		message: `Istio's ambient mode captures traffic in the node's kernel, which the packets of {$className} bypass: ` + leaveAmbient,
	}, {
		Name: "routed-ambient-mesh", Subject: ambientLabel, Answer: Unknown,
		when:    `$isAmbient && $facts.isRouted == "true"`,
		message: `Istio's ambient mode depends on l3forwarding, which is an experiment of Kata's: try it, or ` + leaveAmbient,
	}, {
		Name: "mesh-by-cni", Subject: "initContainers", Answer: Unknown,
		when: `size($meshValidators) > 0`,
		message: `{$meshValidators...} shows that the mesh's CNI plugin redirects traffic in the node's kernel, and the sidecar runs in the guest's:
			have the mesh inject its iptables init container instead`,
	}, {
		Name: "socket-load-balancer", Subject: "runtimeClassName", Answer: No,
		when: `$facts.missesServices == "true" && $facts.sizing != "cloud"`,
		message: `Cilium balances Services at the node's sockets, so a pod in a VM reaches no ClusterIP and no cluster DNS:
			have an admin set Cilium's socketLB.hostNamespaceOnly=true`,
	}, {
		Name: "privileged", Subject: "securityContext", Answer: Yes,
		when:    `size($privileged) > 0`,
		message: `{$privileged...} is privileged only in the guest, and gets no device, module or clock of the node`,
	}, {
		Name: "host-controls", Subject: "annotations", Answer: Unknown,
		when:    `size($hostControls) > 0`,
		message: `{$hostControls...} asks for a block I/O or RDT class of the node's kernel, which Kata supports only in part: remove it`,
	},
}
