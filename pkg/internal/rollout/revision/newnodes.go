package revision

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// This file decides what a node gets that serves nothing yet.

// ForNewNode returns a revision that has worked, or the zero revision if the node is to be treated like any other.
// begun names the revision that the node is installing already, if any. It goes on with that.
func (c Choice) ForNewNode(f *fleet.Fleet, m *fleet.Member, begun string) Revision {
	good := c.Target
	if begun != "" {
		good = c.History.fitToReturnTo(begun)
	} else if good.IsUntested() {
		good = c.History.LastGood()
	}
	isWanted := func(class resolve.Class) bool { return f.WantsClass(class.Name) }
	breaksPromise := func(class string) bool { return f.WantsClass(class) && good.Lacks(class) }
	if !slices.ContainsFunc(good.Classes, isWanted) || slices.ContainsFunc(m.ClassLabels(), breaksPromise) {
		return Revision{}
	}
	return good
}

// awaitsFirstNode reports whether an update has no node to be tried on, as in a group that has scaled to zero.
// It does not wait if it adds a class, because no pod could ask for that class, and so no node would come.
func (h History) awaitsFirstNode(f *fleet.Fleet, update Revision) bool {
	good := h.LastGood()
	isAdded := func(class resolve.Class) bool { return good.Lacks(class.Name) }
	addsClass := slices.ContainsFunc(update.Classes, isAdded) || (update.Alias != "" && good.Alias == "")
	hasNode := f.Any(func(m *fleet.Member) bool { return m.Selected && !f.IsArriving(m) })
	return good.hasContent() && !addsClass && !hasNode
}
