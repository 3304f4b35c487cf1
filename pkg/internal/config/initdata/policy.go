package initdata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata/agentpolicy"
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
var intrusive = []string{agentpolicy.Exec, "WriteStreamRequest", agentpolicy.SetPolicy, "SetIPTablesRequest", "AddSwapRequest", "AddSwapPathRequest"}

func agentPolicy(allowAll bool) string {
	var policy strings.Builder
	policy.WriteString("package agent_policy\n\n")
	for _, request := range requests {
		fmt.Fprintf(&policy, "default %s := %t\n", request, allowAll || !slices.Contains(intrusive, request))
	}
	return policy.String()
}

var policyPackage = regexp.MustCompile(`(?m)^\s*package\s+agent_policy\b`)

// policy has no rules if the document has no policy that can be read.
func (d Document) policy() agentpolicy.Policy {
	policy, _ := agentpolicy.Parse(d.Files[policyFile])
	return policy
}

// HasPolicy reports whether the document replaces the guest's own agent policy.
func (d Document) HasPolicy() bool { return d.AgentPolicy() != "" }

// AgentPolicy is the Rego.
func (d Document) AgentPolicy() string { return d.Files[policyFile] }

// essential requests are those without which no pod starts.
var essential = strings.Fields(`CreateSandboxRequest UpdateInterfaceRequest UpdateRoutesRequest CreateContainerRequest StartContainerRequest WaitProcessRequest`)

// WhyNoPodStarts names the essential requests that the policy has no rule for. It is empty for a
// policy that cannot be read, and for one that has the agent serve such requests.
func (d Document) WhyNoPodStarts() string {
	policy, err := agentpolicy.Parse(d.AgentPolicy())
	missing := slices.DeleteFunc(slices.Clone(essential), policy.Defines)
	if err != nil || !policy.NeverAllows(agentpolicy.IgnoreFailures) || len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("%s has no rule for %s, so no pod starts: add one for each, such as `default %s := true`",
		policyFile, strings.Join(missing, ", "), missing[0])
}

// alwaysRefuses reports whether the policy has rules for a request, and all of them are false.
func (d Document) alwaysRefuses(request string) bool {
	policy := d.policy()
	return policy.Defines(request) && policy.NeverAllows(request)
}

// allowsByDefault is also true with no policy, as in the guests that Kata ships.
func (d Document) allowsByDefault(request string) bool {
	_, hasPolicy := d.Files[policyFile]
	return !hasPolicy || d.policy().AllowsByDefault(request)
}

// WhyAnyWorkload says why any container may run under the document. It is empty if the policy limits what runs.
func (d Document) WhyAnyWorkload() string {
	text, hasPolicy := d.Files[policyFile]
	if !hasPolicy {
		return "it has no " + policyFile
	}
	policy, err := agentpolicy.Parse(text)
	if err != nil {
		return fmt.Sprintf("its policy cannot be read (%v)", err)
	}
	return policy.WhyAnyWorkload()
}

// LeavesImageOpen reports whether the policy is genpolicy's, which pins commands but not images, and no image policy makes up for that.
func (d Document) LeavesImageOpen() bool {
	image := d.hub().Image
	hasImagePolicy := image != nil && image.PolicyURI+image.Policy != ""
	return d.policy().IsFromGenpolicy() && !hasImagePolicy
}
