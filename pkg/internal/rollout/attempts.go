package rollout

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Attempts says how each write of a plan went: nil for one that was made.
type Attempts map[fleet.ObjectKey]error

// ErrGone is the error of an update to an object that no longer exists.
var ErrGone = errors.New("it has been deleted meanwhile")

// isOutdated reports whether a write failed only because the object had changed since the plan saw it.
func isOutdated(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, ErrGone)
}

// AnyOutdated reports whether the pass planned on an object that had changed.
func (a Attempts) AnyOutdated() bool {
	for _, err := range a {
		if isOutdated(err) {
			return true
		}
	}
	return false
}

// Failure returns one of the errors that planning again will not cure, and the same one each time.
func (a Attempts) Failure() error {
	failures := slices.DeleteFunc(slices.Collect(maps.Values(a)), func(err error) bool { return err == nil || isOutdated(err) })
	if len(failures) == 0 {
		return nil
	}
	return slices.MinFunc(failures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
}

// FailedWrites adds the pass's failures to the earlier ones, and drops those that a write has ended.
func (a Attempts) FailedWrites(earlier map[fleet.ObjectKey]fleet.FailedWrite, now time.Time) map[fleet.ObjectKey]fleet.FailedWrite {
	failed := map[fleet.ObjectKey]fleet.FailedWrite{}
	maps.Copy(failed, earlier)
	for key, err := range a {
		switch {
		case err == nil:
			delete(failed, key)
		case !isOutdated(err):
			failed[key] = fleet.FailedWrite{
				Message: err.Error(), Since: fleet.Earliest(earlier[key].Since, now),
				Denied: apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err),
			}
		}
	}
	return failed
}
