package observe

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

// PollInterval is how long other operators' objects are remembered. They are not
// watched, because their APIs may come and go while the manager runs.
const PollInterval = 30 * time.Second

// ForgetPolled has the next snapshot read those objects again.
func (o *Observer) ForgetPolled() { o.featureRules, o.neighbours = featureRuleMemo{}, neighbourMemo{} }

// isOutOfReach is true for a kind that the cluster does not serve, or that the CLI's user has no right to.
func isOutOfReach(err error) bool {
	return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
}
