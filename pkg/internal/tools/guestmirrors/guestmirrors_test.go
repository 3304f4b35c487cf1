package guestmirrors

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

var onNodes = []v1beta1.ImageMirrors{
	{Source: "quay.io/team", Mirrors: []string{"mirror.example.com/team"}},
	{Source: "docker.io", Mirrors: []string{"mirror.example.com/hub"}},
}

func runtimeWith(t *testing.T, class, attestation string) *v1beta1.CcRuntime {
	cr := &v1beta1.CcRuntime{}
	text := "spec: {config: {payloadImage: example.com/a, runtimeClasses: [" + class + "]}, attestation: " + attestation + "}"
	if err := yaml.UnmarshalStrict([]byte(text), cr); err != nil {
		t.Fatal(err)
	}
	return cr
}

func TestTheSettingThatIsAdvisedClosesTheGap(t *testing.T) {
	const confidential = "{name: kata-qemu-snp}"
	for attestation, missing := range map[string]int{
		"null":                        2,
		"{kbs: {url: 'https://kbs'}}": 2,
		"{images: {mirrors: [{source: quay.io, mirrors: [other.example.com]}]}}": 1,
	} {
		cr := runtimeWith(t, confidential, attestation)
		gap := Find(cr, onNodes)
		if len(gap.Missing) != missing || !strings.Contains(gap.Warning(), `{"source":"docker.io","mirrors":["mirror.example.com/hub"]}`) {
			t.Errorf("with %s: got %+v", attestation, gap)
		}
		gap.Close(cr)
		if left := Find(cr, onNodes).Warning(); left != "" || HasNone(cr) {
			t.Errorf("with %s, after the fix: %s", attestation, left)
		}
	}
}

func TestOnlyAClassThatPullsInTheGuestHasAGap(t *testing.T) {
	if got := Find(runtimeWith(t, "{name: kata-qemu}", "null"), onNodes).Warning(); got != "" {
		t.Error(got)
	}
	if gap := Find(runtimeWith(t, "{name: kata-remote}", "null"), onNodes); gap.TakesSetting || !strings.Contains(gap.Warning(), "pods' initdata") {
		t.Errorf("peer pods do not get spec.attestation: %+v", gap)
	}
}
