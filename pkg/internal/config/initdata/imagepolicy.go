package initdata

import (
	"encoding/json"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

// ImagePolicy is the part of containers-policy.json that names keys. A guest needs both fields.
type ImagePolicy struct {
	Default    []imageRequirement                       `json:"default"`
	Transports map[string]map[string][]imageRequirement `json:"transports"`
}

type imageRequirement struct {
	KeyPath  string   `json:"keyPath"`
	KeyPaths []string `json:"keyPaths"`
}

// ImagePolicyKeys are the resources that a guest fetches to check signatures under a policy.
func ImagePolicyKeys(policy []byte) []kbs.Resource { return brokerResources(keyPaths(policy)) }

// keyPaths finds none in a policy that cannot be read, under which no image starts.
func keyPaths(text []byte) (paths []string) {
	var policy ImagePolicy
	_ = json.Unmarshal(text, &policy)
	requirements := policy.Default
	for _, scopes := range policy.Transports {
		for _, more := range scopes {
			requirements = append(requirements, more...)
		}
	}
	for _, requirement := range requirements {
		paths = append(append(paths, requirement.KeyPath), requirement.KeyPaths...)
	}
	return paths
}
