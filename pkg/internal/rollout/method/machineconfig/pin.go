package machineconfig

import (
	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/task"
)

// withPin holds a new publication's payload to a digest, so that each node gets the same files, and gets them
// again in a rollback. A MachineConfig that has been written keeps its bytes, with or without a pin.
func withPin(f *fleet.Fleet, history revision.History, wanted publication) (publication, *fleet.Notice) {
	if f.Deleting || history.Find(wanted.ID).Config != nil || !task.CanBePinned(f, wanted.Payload) {
		return wanted, nil
	}
	for _, rendered := range f.Rendered {
		if rendered.Contains(wanted.content) {
			return wanted, nil
		}
	}
	pinned, err := revision.Build(wanted.spec(), wanted.InstallerImage, pinOf(f, history, wanted))
	if err != nil {
		return wanted, fleet.Noticef(v1beta1.ReasonInvalidSpec, "no MachineConfig can be made from the spec: %v", err)
	}
	return publicationOf(wanted.WithNodeFilesOf(pinned), wanted.roles, wanted.at), nil
}

// pinOf is the digest that the nodes have, or have staged, for a tag, or else the one that a preflight has pulled. It is empty until there is one.
func pinOf(f *fleet.Fleet, history revision.History, wanted publication) string {
	for _, pin := range []*v1beta1.ImagePin{history.Find(wanted.ID).Pin(), history.Find(history.Current).Pin(), f.Runtime.Status.PayloadPin} {
		if pin != nil && pin.Image == wanted.Payload {
			return pin.Pinned
		}
	}
	preflight := preflightTask(f, wanted)
	for i := range f.Members {
		if pinned := preflight.PinSeenBy(f, &f.Members[i]); pinned != "" {
			return pinned
		}
	}
	return ""
}
