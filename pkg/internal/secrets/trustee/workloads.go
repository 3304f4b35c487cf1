package trustee

import (
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/seal"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
)

// OwnPolicyAdvice is the safe way to give a workload a secret.
const OwnPolicyAdvice = "Give the workload a policy of its own with `ccruntime protect -f MANIFEST --runtime CCRUNTIME`, and name its output in trust.yaml or with --grant"

// whyAnyWorkload is empty if the grant's policy limits what runs.
func (g Grant) whyAnyWorkload() string {
	if _, isOurs := workload.Of(g.InitData); isOurs {
		return ""
	}
	return g.InitData.WhyAnyWorkload()
}

// workloadRisks finds the secrets that would go to initdata under which any container may run.
func (t Trust) workloadRisks() (risks []risk) {
	for _, grant := range t.Grants {
		why := grant.whyAnyWorkload()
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
	if !mayGoToAnyone && grant.whyAnyWorkload() != "" {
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
	pod, _ := workload.Of(grant.InitData)
	for _, key := range pod.SealKeys {
		// A path that is not ours could be that of someone else's secret, so it must be granted by name.
		if seal.IsKeyResource(key.Resource) {
			resources = append(resources, key.Resource)
		} else if !slices.Contains(resources, key.Resource) {
			warnings = append(warnings, fmt.Sprintf("%s: its sealed values stay sealed unless it may fetch their public key: grant it %s", grant.Source, key.Resource))
		}
	}
	if policy := grant.InitData.ImagePolicyResource(); t.ImagePolicies[policy] != nil {
		resources = append(resources, initdata.ImagePolicyKeys(t.ImagePolicies[policy])...)
	} else if policy != "" {
		warnings = append(warnings, fmt.Sprintf("%s: the keys that the image policy %s names cannot be seen here, and no signed image starts without them: "+
			"grant each with --resource or --grant, or add the policy to files in trust.yaml", grant.Source, policy))
	}
	if canary := grant.canaryResource(); canary != "" {
		resources = append(resources, canary)
	}
	slices.Sort(resources)
	return slices.Compact(resources), warnings
}

func (t Trust) imageWarnings() (warnings []string) {
	for _, grant := range t.Grants {
		if _, isOurs := workload.Of(grant.InitData); !isOurs && grant.InitData.LeavesImageOpen() {
			warnings = append(warnings,
				grant.Source+": genpolicy pins each container's command but not its image, so the host can run that command from an image of its own: "+
					"use `ccruntime protect`, or allow only images that you have signed, with spec.attestation.images.policyURI")
		}
	}
	return warnings
}
