package trustee

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	productionHeader = `# Written by ccruntime trustee. A guest gets a resource only if Trustee affirms
# all of its evidence, and a grant names its TEE, its initdata and that resource.
# This holds only in a broker that verifies tokens: insecure_header_jwk = false.
`
	trialHeader = `# FOR TRIALS ONLY. This policy accepts sample evidence, which no hardware backs:
# anyone who can reach the key broker can fetch these resources.
# Written by ccruntime trustee.
`
	rules = `package policy

import rego.v1

default allow := false

evidence := input.submods.cpu0["ear.veraison.annotated-evidence"]

# A GPU has a status of its own.
some_part_is_not_affirmed if {
  some part in input.submods
  not part["ear.status"] == "affirming"
}

gpus := [name | some name, _ in input.submods; startswith(name, "gpu")]

allow if {
  data.plugin == "resource"
  not some_part_is_not_affirmed
  some grant in grants
  evidence[grant.tee]
  evidence.init_data == grant.init_data
  count(gpus) >= object.get(grant, "gpus", 0)
  data["resource-path"] in grant.resources
}
`
)

// claim is how one kind of evidence shows the initdata's digest.
type claim struct{ tee, initData string }

// claims cut or pad a digest to the size of the field that the TEE binds it to.
func (t Trust) claims(digest []byte) (claims []claim) {
	inField := func(size int) string {
		field := make([]byte, size)
		copy(field, digest)
		return hex.EncodeToString(field)
	}
	const hostDataSize, configIDSize = 32, 48
	if t.Trial {
		claims = append(claims, claim{"sample", base64.StdEncoding.EncodeToString(digest)})
	}
	if len(t.SNPDigests) > 0 {
		claims = append(claims, claim{"snp", inField(hostDataSize)})
	}
	if len(t.TDX) > 0 {
		claims = append(claims, claim{"tdx", inField(configIDSize)})
	}
	return claims
}

// Policy is the resource policy, in Rego. Every text of the user's goes in as JSON, which Rego reads as data.
func (t Trust) Policy() string {
	var out strings.Builder
	if t.Trial {
		out.WriteString(trialHeader)
	} else {
		out.WriteString(productionHeader)
	}
	out.WriteString(rules + "\ngrants := [\n")
	for _, grant := range t.Grants {
		for _, c := range t.claims(grant.InitData.Sum()) {
			fmt.Fprintf(&out, "  {\n    \"source\": %s,\n    \"tee\": %s,\n    \"init_data\": %s,\n", encode(grant.Source), encode(c.tee), encode(c.initData))
			if grant.GPUs > 0 {
				fmt.Fprintf(&out, "    \"gpus\": %d,\n", grant.GPUs)
			}
			out.WriteString("    \"resources\": [\n")
			for _, resource := range grant.Resources {
				fmt.Fprintf(&out, "      %s,\n", encode(resource.Segments()))
			}
			out.WriteString("    ],\n  },\n")
		}
	}
	out.WriteString("]\n")
	return out.String()
}
