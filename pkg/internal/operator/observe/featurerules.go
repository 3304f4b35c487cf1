package observe

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

type featureRuleMemo struct {
	api   string
	rules []featurerule.NodeFeatureRule
	read  time.Time
}

func (o *Observer) readFeatureRules(ctx context.Context, cluster *fleet.Cluster) error {
	if time.Since(o.featureRules.read) >= PollInterval {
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
		if isOutOfReach(err) {
			continue
		}
		for i := range rules.Items {
			rules.Items[i].SetGroupVersionKind(api.WithKind(featurerule.Kind))
		}
		return featureRuleMemo{api: api.String(), rules: rules.Items}, err
	}
	return featureRuleMemo{}, nil
}
