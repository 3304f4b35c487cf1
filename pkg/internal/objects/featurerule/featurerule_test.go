package featurerule

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestTheShippedFileHasTheOperatorsRules(t *testing.T) {
	var shipped NodeFeatureRule
	data, err := os.ReadFile("../../../../deploy/nfd/tee-rules.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(data, &shipped)
	}
	if err != nil {
		t.Fatal(err)
	}
	var want []Rule
	for _, tee := range TEEs {
		want = append(want, tee.LabelRule(), tee.KeyRule())
	}
	if diff := cmp.Diff(want, shipped.Spec.Rules); diff != "" {
		t.Errorf("(-built +shipped):\n%s", diff)
	}
}
