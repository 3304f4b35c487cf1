package observe

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestACcRuntimeThatDoesNotFitOurTypesHidesNoOtherAndStaysSuspended(t *testing.T) {
	var list StoredRuntimeList
	err := json.Unmarshal([]byte(`{"items": [
		{"metadata": {"name": "bad"}, "spec": {"config": {"payloadImage": "a"}, "rollout": {"maxUnavailable": 9999999999}, "suspend": true}},
		{"metadata": {"name": "good"}, "spec": {"config": {"payloadImage": "b", "ImagePullSecret": {"name": "old"}}}}]}`), &list)
	if err != nil {
		t.Fatal(err)
	}
	bad, err := list.Items[0].Decode()
	namesField := err != nil && strings.Contains(err.Error(), "maxUnavailable")
	if !namesField || !bad.Spec.Suspend || bad.Spec.Config.PayloadImage != "a" {
		t.Errorf("the bad one is %+v, with the error %v", bad.Spec, err)
	}
	good, err := list.Items[1].Decode()
	if config := good.Spec.Config; err != nil || config.LegacyImagePullSecret == nil || config.ImagePullSecret != nil {
		t.Errorf("the good one is %+v, with the error %v", good.Spec, err)
	}
}
