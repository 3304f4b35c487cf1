package podcheck

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
)

func TestAPodThatCannotAttestDoesNotFit(t *testing.T) {
	ours, lax := initdata.Build(initdata.Settings{URL: "https://a"}), initdata.Build(initdata.Settings{URL: "https://a", AllowAll: true})
	bringing := func(d initdata.Document) string { return initdata.Annotation + ": " + initdata.Encode(d.Text) }
	const execProbe = "containers: [{name: web, readinessProbe: {exec: {command: [a]}}}], "
	for name, tt := range map[string]struct {
		delivery          result.Delivery
		annotations, spec string
		want              Answer
		words             string
	}{
		"a default":                   {result.ByCRIO, "", "", Yes, ""},
		"no attestation":              {"", "", execProbe, Yes, ""},
		"no default":                  {result.ByPod, "", "", No, "ccruntime initdata -f CCRUNTIME --add-to"},
		"no default, but its own":     {result.ByPod, bringing(ours), "", Yes, ""},
		"an old Kata":                 {result.Undeliverable, bringing(ours), "", No, "older than 3.20"},
		"a policy with no rules":      {result.ByShim, bringing(ours.WithPolicy("", "package agent_policy\ndefault allow := true\n")), "", No, "has no rule for CreateSandboxRequest"},
		"plain TOML as the value":     {result.ByShim, initdata.Annotation + ": 'version = 1'", "", No, "not standard base64"},
		"the annotation's old name":   {result.ByShim, initdata.FormerAnnotation + ": a", "", Yes, "rename it"},
		"an exec probe":               {result.ByShim, "", execProbe, No, "readinessProbe.exec of web"},
		"an exec probe, own policy":   {result.ByShim, bringing(lax), execProbe, Yes, "must allow its digest, " + lax.Digest()},
		"a policy beside the default": {result.ByCRIO, podrules.PolicyAnnotation + ": a", "", No, "refuses to be replaced"},
	} {
		attesting := func(_ *corev1.Node, r *result.Report) {
			r.InitData, r.Classes[0].InitData, r.Classes[0].Annotations = initdata.Describe(ours.Text), tt.delivery, []string{initdata.Setting}
		}
		verdict := Check(job(t, tt.annotations, tt.spec+inKata), Cluster{Nodes: []corev1.Node{node("a", attesting)}, Classes: classes})
		hasUnwantedNotes := tt.words == "" && len(verdict.Notes) > 0
		if text := verdict.Text(); verdict.Fits != tt.want || !strings.Contains(text, tt.words) || hasUnwantedNotes {
			t.Errorf("%s: got %s:\n%s", name, verdict.Fits, text)
		}
	}
}
