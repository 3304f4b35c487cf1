package trustee

import (
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

// OwnPolicyAdvice is the safe way to give a workload a secret.
const OwnPolicyAdvice = "Give the workload a policy of its own: run `ccruntime initdata -f CCRUNTIME >base.toml` and Kata's " +
	"`genpolicy --initdata-path=base.toml -y MANIFEST`, then use --grant MANIFEST=RESOURCE"

// workloadRisks finds the secrets that would go to initdata under which any container may run.
func (t Trust) workloadRisks() (risks []risk) {
	for _, grant := range t.Grants {
		why := grant.InitData.WhyAnyWorkload()
		if why == "" {
			continue
		}
		r := risk{flag: "--any-workload", isTaken: t.Waivers.AnyWorkload}
		switch canary := grant.canaryResource(); {
		case len(grant.Resources) > 0:
			r.cause = fmt.Sprintf("%s: any container may run under its initdata and fetch its resources, because %s", grant.Source, why)
			r.fix = OwnPolicyAdvice
		case t.grantsByName(canary):
			r.cause = fmt.Sprintf("%s: any container of its classes could fetch %s, because that is also the canaryResource", grant.Source, canary)
			r.fix = "Set spec.attestation.canaryResource to a resource that is no secret"
		default:
			continue
		}
		risks = append(risks, r)
	}
	return risks
}

func (t Trust) grantsByName(resource kbs.Resource) bool {
	return slices.ContainsFunc(t.Grants, func(g Grant) bool { return slices.Contains(g.Resources, resource) })
}

// canaryResource is empty unless the initdata is the one that the canaries of the grant's CcRuntime have.
func (g Grant) canaryResource() kbs.Resource {
	if g.Runtime == nil || g.Runtime.Attestation == nil {
		return ""
	}
	if g.Runtime.Attestation.InitData.Text != g.InitData.Text {
		return ""
	}
	return g.Runtime.Attestation.CanaryResource
}

// allResources adds those that the guest and its canary fetch by themselves.
// A credential is not added for initdata under which any container may run, and so could fetch it.
func (t Trust) allResources(grant Grant) (resources []kbs.Resource, warnings []string) {
	var withheld []kbs.Resource
	mayGoToAnyone := t.Trial || t.Waivers.AnyWorkload
	if !mayGoToAnyone && grant.InitData.WhyAnyWorkload() != "" {
		withheld = grant.InitData.Credentials()
	}
	resources = slices.Clone(grant.Resources)
	for _, resource := range grant.InitData.Resources() {
		if slices.Contains(withheld, resource) {
			warnings = append(warnings, fmt.Sprintf("%s: guests with this initdata do not get the credential %s, because any container may run in them. "+
				"Their pods and canaries cannot start without it: "+
				"give it to them with --any-workload, or name it only in each workload's own initdata", grant.Source, resource))
		} else {
			resources = append(resources, resource)
		}
	}
	if canary := grant.canaryResource(); canary != "" {
		resources = append(resources, canary)
	}
	slices.Sort(resources)
	return slices.Compact(resources), warnings
}

func (t Trust) imageWarnings() (warnings []string) {
	for _, grant := range t.Grants {
		if grant.InitData.LeavesImageOpen() {
			warnings = append(warnings,
				grant.Source+": genpolicy pins each container's command but not its image, so the host can run that command from an image of its own: "+
					"allow only images that you have signed, with spec.attestation.images.policyURI")
		}
	}
	return warnings
}
