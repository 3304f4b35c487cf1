package fleet

import (
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

const defaultRemovalDelay = 5 * time.Minute

// RemovalDelay returns the condition of a node that has the runtime and is no
// longer to have it, for as long as it may still have stopped matching by mistake. After that it returns nil.
func (f *Fleet) RemovalDelay(m *Member) *Condition {
	delay := f.removalDelay()
	if f.Deleting || delay == 0 {
		return nil
	}
	since, known := f.unselectedSince(m)
	if !known {
		since = f.Now
	}
	due := since.Truncate(time.Second).Add(delay)
	if f.HasPassed(due) {
		return nil
	}
	return new(Waiting.Because(v1beta1.ReasonRemovalDelayed,
		"no longer selected; its removal starts at "+due.UTC().Format(time.RFC3339)+" unless it is selected again").Lasting(due))
}

func (f *Fleet) removalDelay() time.Duration {
	if seconds := f.Runtime.Spec.Rollout.RemovalDelaySeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return defaultRemovalDelay
}

func (f *Fleet) unselectedSince(m *Member) (time.Time, bool) {
	since, err := time.Parse(time.RFC3339, m.UnselectedSince[f.Owner])
	return since, err == nil && f.HasPassed(since)
}

// NoteUnselected adds to a patch when a node stopped matching, or takes that note away if unselected is false.
func (f *Fleet) NoteUnselected(patch *NodePatch, m *Member, unselected bool) {
	if _, noted := m.UnselectedSince[f.Owner]; noted && !unselected {
		patch.DropAnnotation(v1beta1.AnnotationPrefixUnselected + f.Owner)
	}
	if !unselected || f.Deleting || f.removalDelay() == 0 {
		return
	}
	if _, known := f.unselectedSince(m); !known {
		patch.SetAnnotation(v1beta1.AnnotationPrefixUnselected+f.Owner, f.Now.UTC().Format(time.RFC3339))
	}
}
