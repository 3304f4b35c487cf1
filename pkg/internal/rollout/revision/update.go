package revision

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// Update is a change that comes from a newer operator, and waits for the admin to accept it.
type Update struct {
	// ID is the value that accepts it.
	ID       string
	From, To Revision
}

// Notice offers the update. cost completes "Applying it".
func (u Update) Notice(f *fleet.Fleet, cost string) *fleet.Notice {
	return fleet.Noticef(v1beta1.ReasonOperatorUpdated,
		"this operator has %s. Applying that %s. It is applied with the next change to the nodes, or now with %s",
		u.subject(), cost, f.Command(fleet.UpdateRequest, u.ID))
}

func (u Update) subject() string {
	var changed []string
	for i, class := range u.To.Classes {
		sameHandler := u.From.hasContent() && slices.ContainsFunc(u.From.Spec.Classes, func(old nodespec.Class) bool {
			return names.Digest(old) == names.Digest(u.To.Spec.Classes[i])
		})
		sameClass := slices.ContainsFunc(u.From.Classes, func(old resolve.Class) bool { return names.Digest(old) == names.Digest(class) })
		if u.From.hasContent() && (!sameHandler || !sameClass) {
			changed = append(changed, class.Name)
		}
	}
	switch {
	case len(changed) > 0:
		return "new defaults for " + phrase.Some(changed)
	case u.From.hasContent() && u.From.Spec.Version != u.To.Spec.Version:
		return "a newer installer, with a new layout of Kata's files"
	case u.From.Name != u.To.Name:
		return "new defaults for the nodes"
	case u.To.Config != nil:
		return "a newer MachineConfig"
	default:
		return "a newer installer"
	}
}
