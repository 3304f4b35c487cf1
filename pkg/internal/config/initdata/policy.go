package initdata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Requests of the host to the agent.
const (
	// execRequest serves kubectl exec and cp, exec probes and exec hooks.
	execRequest = "ExecProcessRequest"
	// setPolicyRequest replaces the policy with one that is not attested.
	setPolicyRequest = "SetPolicyRequest"
)

// requests are all that the agents of Kata 3.20 to 4.1 know. An agent refuses one that
// its policy does not name. The list is part of format 1, so a later request needs a new format.
var requests = strings.Fields(`
	AddARPNeighborsRequest AddSwapPathRequest AddSwapRequest CloseStdinRequest CopyFileRequest
	CreateContainerRequest CreateSandboxRequest DestroySandboxRequest ExecProcessRequest
	GetDiagnosticDataRequest GetIPTablesRequest GetMetricsRequest GetOOMEventRequest GuestDetailsRequest
	ListInterfacesRequest ListRoutesRequest MemAgentCompactConfig MemAgentMemcgConfig MemHotplugByProbeRequest
	OnlineCPUMemRequest PauseContainerRequest PullImageRequest ReadStreamRequest RemoveContainerRequest
	RemoveStaleVirtiofsShareMountsRequest ReseedRandomDevRequest ResizeVolumeRequest ResumeContainerRequest
	SetGuestDateTimeRequest SetIPTablesRequest SetPolicyRequest SignalProcessRequest StartContainerRequest
	StatsContainerRequest TtyWinResizeRequest UpdateContainerRequest UpdateEphemeralMountsRequest
	UpdateInterfaceRequest UpdateRoutesRequest VolumeStatsRequest WaitProcessRequest WriteStreamRequest`)

// intrusive requests would let the host run a process in the guest, type into one,
// replace the policy, redirect the guest's traffic, or have its memory written to the host's disk.
var intrusive = []string{execRequest, "WriteStreamRequest", setPolicyRequest, "SetIPTablesRequest", "AddSwapRequest", "AddSwapPathRequest"}

func agentPolicy(allowAll bool) string {
	var policy strings.Builder
	policy.WriteString("package agent_policy\n\n")
	for _, request := range requests {
		fmt.Fprintf(&policy, "default %s := %t\n", request, allowAll || !slices.Contains(intrusive, request))
	}
	return policy.String()
}

var (
	policyPackage = regexp.MustCompile(`(?m)^\s*package\s+agent_policy\b`)
	// policyRule finds the head of a rule for a request, and the value if it is a default.
	policyRule = regexp.MustCompile(`(?m)^\s*(?:default\s+(\w+)\s*:?=\s*(true|false)|(\w+)\b)`)
)

// alwaysRefuses reports whether the policy's only rule for a request is a default of false.
func (d Document) alwaysRefuses(request string) bool {
	return slices.Equal(d.rulesFor(request), []string{"false"})
}

// allowsByDefault is also true with no policy, as in the guests that Kata ships.
func (d Document) allowsByDefault(request string) bool {
	_, hasPolicy := d.Files[policyFile]
	return !hasPolicy || slices.Contains(d.rulesFor(request), "true")
}

// rulesFor gives each rule's default value, or an empty string for a rule with a body. It reads lines, and does not run the Rego.
func (d Document) rulesFor(request string) (defaults []string) {
	for _, rule := range policyRule.FindAllStringSubmatch(d.Files[policyFile], -1) {
		if rule[1] == request || rule[3] == request {
			defaults = append(defaults, rule[2])
		}
	}
	return defaults
}
