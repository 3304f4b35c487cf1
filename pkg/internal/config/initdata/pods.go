package initdata

import (
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata/agentpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// The kernel parameters by which a guest with no initdata is set up.
const (
	// BrokerParam is ignored once the initdata names a key broker.
	BrokerParam = "agent.aa_kbc_params"
	// LoginParam names the credentials for registries.
	LoginParam = "agent.image_registry_auth"
	// ImagePolicyParam counts only while SignaturesParam is true.
	ImagePolicyParam = "agent.image_policy_file"
	SignaturesParam  = "agent.enable_signature_verification"
)

// ImageParams are the kernel parameters that a guest stops reading once its initdata has any image setting.
var ImageParams = []string{"agent.https_proxy", "agent.http_proxy", "agent.no_proxy", LoginParam, ImagePolicyParam, SignaturesParam}

// HasRegistryLogin reports whether the guest fetches credentials for the registries that it pulls from.
func (d Document) HasRegistryLogin() bool {
	image := d.hub().Image
	return image != nil && image.CredentialsURI != ""
}

// Exec says whether the guest runs any command that the host asks for. Kata's guests do, unless they are given a policy.
func (d Document) Exec() result.Support {
	if !d.HasPolicy() {
		return result.Supported
	}
	return ExecUnder(d.AgentPolicy())
}

// ExecUnder is Exec for a policy's Rego. It is Unknown if the answer depends on the request, or on what we cannot read.
func ExecUnder(rego string) result.Support {
	policy, err := agentpolicy.Parse(rego)
	switch {
	case err != nil:
		return result.Unknown
	case policy.AlwaysAllows(agentpolicy.Exec), policy.AlwaysAllows(agentpolicy.IgnoreFailures):
		return result.Supported
	case policy.NeverAllows(agentpolicy.Exec) && policy.NeverAllows(agentpolicy.IgnoreFailures):
		return result.Unsupported
	}
	return result.Unknown
}
