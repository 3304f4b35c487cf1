package rollout

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

const noAdaptor = "the peer-pods adaptor does not run on the node, which has no " + string(fleet.PeerPodVMs) + " in its capacity: " +
	"install the cloud-api-adaptor's chart peerpods with kata-deploy.enabled=false and a PEERPODS_LIMIT_PER_NODE above 0, and label the node node.kubernetes.io/worker="

// withAdaptorAdvice says which classes wait for the peer-pods adaptor. A node that has
// no other class is blocked. This comes after the gate, so that such a node holds up no other.
func withAdaptorAdvice(f *fleet.Fleet, nodes []fleet.Status) []fleet.Status {
	if !f.HasRemoteClass() {
		return nodes
	}
	advised := slices.Clone(nodes)
	for i := range advised {
		n := &advised[i]
		awaiting := f.AwaitingAdaptor(f.Member(n.Name), n.Report)
		for _, class := range awaiting {
			n.Withheld = append(n.Withheld, fleet.WithheldClass{Name: class, Notice: fleet.Notice{Reason: v1beta1.ReasonNoAdaptor, Message: noAdaptor}})
		}
		if len(awaiting) > 0 && n.IsInstalled() && len(n.Classes) == 0 {
			n.Condition = fleet.Blocked.Because(v1beta1.ReasonNoAdaptor, noAdaptor).Lasting(n.Until)
		}
	}
	return advised
}
