package fleet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// PeerPodVMs is the extended resource that the peer-pods adaptor puts on its node while it runs.
const PeerPodVMs corev1.ResourceName = "kata.peerpods.io/vm"

// HasRemoteClass reports whether some class runs its pods as peer pods.
func (f *Fleet) HasRemoteClass() bool {
	return slices.ContainsFunc(f.Resolved.Classes, func(class resolve.Class) bool { return !class.Shim.NeedsKVM() })
}

// AwaitingAdaptor names the classes that a report, which may be nil, calls ready, and that lack the peer-pods adaptor.
func (f *Fleet) AwaitingAdaptor(m *Member, report *result.Report) (classes []string) {
	if report == nil || m.HasPeerPodAdaptor {
		return nil
	}
	for i := range report.Classes {
		if class := &report.Classes[i]; class.Ready && class.IsRemote() && f.WantsClass(class.Name) {
			classes = append(classes, class.Name)
		}
	}
	return classes
}
