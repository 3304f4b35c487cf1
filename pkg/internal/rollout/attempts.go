package rollout

import (
	"cmp"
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

// NeedAnotherPass reports whether the plan was made on an object that had changed, or has had an optional write denied.
func (a Attempts) NeedAnotherPass(plan Plan) bool {
	for key, err := range a {
		if err != nil && isAnswer(plan, key, err) {
			return true
		}
	}
	return false
}

// isAnswer reports whether an error tells the planner something, and is no fault.
func isAnswer(plan Plan, key fleet.ObjectKey, err error) bool {
	return isOutdated(err) || (isDenial(err) && slices.Contains(plan.Optional, key))
}

func isDenial(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// Failure returns one of the errors that planning again will not cure, and the same one each time.
func (a Attempts) Failure(plan Plan) error {
	var failures []error
	for key, err := range a {
		if err != nil && !isAnswer(plan, key, err) {
			failures = append(failures, err)
		}
	}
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
			cause := cmp.Or(errors.Unwrap(err), err).Error()
			failed[key] = fleet.FailedWrite{Message: err.Error(), Cause: cause, Since: fleet.Earliest(earlier[key].Since, now), Denied: isDenial(err)}
		}
	}
	return failed
}
