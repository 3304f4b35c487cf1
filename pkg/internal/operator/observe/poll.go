package observe

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

// PollInterval is how long other operators' objects are remembered. They are not
// watched, because their APIs may come and go while the manager runs.
const PollInterval = 30 * time.Second

// polled is the last answer to a read that no watch keeps up to date.
type polled[T any] struct {
	value T
	read  time.Time
}

// refresh reads the value again once it has reached an age. A failed read leaves it as it was.
func (p *polled[T]) refresh(age time.Duration, read func() (T, error)) error {
	if time.Since(p.read) < age {
		return nil
	}
	value, err := read()
	if err == nil {
		*p = polled[T]{value, time.Now()}
	}
	return err
}

// ForgetPolled has the next snapshot read the other operators' objects again.
func (o *Observer) ForgetPolled() { o.featureRules.read, o.neighbours.read = time.Time{}, time.Time{} }

// isOutOfReach is true for a kind that the cluster does not serve, or that the CLI's user has no right to.
func isOutOfReach(err error) bool {
	return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
}
