package observe

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/objects/featurerule"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

type featureRules struct {
	api   string
	rules []featurerule.NodeFeatureRule
}

func (o *Observer) readFeatureRules(ctx context.Context, cluster *fleet.Cluster) error {
	err := o.featureRules.refresh(PollInterval, func() (featureRules, error) { return o.listFeatureRules(ctx) })
	cluster.FeatureRuleAPI, cluster.FeatureRules = o.featureRules.value.api, o.featureRules.value.rules
	return err
}

func (o *Observer) listFeatureRules(ctx context.Context) (featureRules, error) {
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
		return featureRules{api: api.String(), rules: rules.Items}, err
	}
	return featureRules{}, nil
}
