package rollout

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// withOfflineAdvice tells each offline node's reader how to stop waiting for all of them.
func withOfflineAdvice(f *fleet.Fleet, nodes []fleet.Status) []fleet.Status {
	const mostNamed = 10
	isOffline := func(n fleet.Status) bool { return n.Reason == v1beta1.ReasonNodeOffline }
	if !slices.ContainsFunc(nodes, isOffline) {
		return nodes
	}
	// The annotation is anyone's text, and the advice is pasted into a shell.
	listed := slices.DeleteFunc(f.AbandonedNames(), func(name string) bool { return len(validation.IsDNS1123Subdomain(name)) > 0 })
	for _, n := range nodes {
		if isOffline(n) {
			listed = append(listed, n.Name)
		}
	}
	if len(listed) > mostNamed {
		listed = []string{"NODE", "NODE"}
	}
	advice := "; bring it back, or give up on it with " + f.Command(fleet.AbandonRequest, strings.Join(listed, ","))
	advised := slices.Clone(nodes)
	for i := range advised {
		if isOffline(advised[i]) {
			advised[i].Message += advice
		}
	}
	return advised
}
