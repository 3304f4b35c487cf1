package observe

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// FeatureRuleAge is how long Node Feature Discovery's rules are remembered. They
// are not watched, because their API may come and go while the manager runs.
const FeatureRuleAge = 30 * time.Second

type featureRuleMemo struct {
	api   string
	rules []featurerule.NodeFeatureRule
	read  time.Time
}

// ForgetFeatureRules has the next snapshot read the rules again.
func (o *Observer) ForgetFeatureRules() { o.featureRules = featureRuleMemo{} }

func (o *Observer) readFeatureRules(ctx context.Context, cluster *fleet.Cluster) error {
	if time.Since(o.featureRules.read) >= FeatureRuleAge {
		found, err := o.listFeatureRules(ctx)
		if err != nil {
			return err
		}
		o.featureRules, o.featureRules.read = found, time.Now()
	}
	cluster.FeatureRuleAPI, cluster.FeatureRules = o.featureRules.api, o.featureRules.rules
	return nil
}

func (o *Observer) listFeatureRules(ctx context.Context) (featureRuleMemo, error) {
	for _, api := range featurerule.APIs {
		var rules featurerule.NodeFeatureRuleList
		rules.SetGroupVersionKind(api.WithKind(featurerule.Kind + "List"))
		err := list(ctx, o.Live, &rules, client.InNamespace(o.Namespace))
		// Someone who may use the CLI need not have a right to these.
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			continue
		}
		for i := range rules.Items {
			rules.Items[i].SetGroupVersionKind(api.WithKind(featurerule.Kind))
		}
		return featureRuleMemo{api: api.String(), rules: rules.Items}, err
	}
	return featureRuleMemo{}, nil
}
