package trustee

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// PolicyRequest is the body of the admin API's POST /kbs/v0/resource-policy.
func (t Trust) PolicyRequest() []byte {
	return append(encode(struct {
		Policy string `json:"policy"`
	}{base64.RawURLEncoding.EncodeToString([]byte(t.Policy()))}), '\n')
}

// ValuesRequest is the body of POST /kbs/v0/reference-value. Trustee keeps those values for 12 months.
func (t Trust) ValuesRequest() []byte {
	return append(encode(struct {
		Version string `json:"version"`
		// Type names the request's format, and has nothing to do with sample evidence.
		Type    string `json:"type"`
		Payload []byte `json:"payload"`
	}{"0.1.0", "sample", encode(t.referenceValues())}), '\n')
}

// Values are the reference values for a person to read.
func (t Trust) Values() ([]byte, error) {
	text, err := json.MarshalIndent(t.referenceValues(), "", "  ")
	return append(text, '\n'), err
}

// Operator says where the Trustee operator looks for its ConfigMaps.
type Operator struct {
	// Config is the name of the TrusteeConfig.
	Namespace, Config string
	// Expires is when the reference values stop counting.
	Expires time.Time
}

// TrialAnnotation marks the ConfigMaps of a trial.
const TrialAnnotation = "ccruntime.confidentialcontainers.org/for-trials-only"

// Manifests are the two ConfigMaps that a TrusteeConfig makes if they are absent, and otherwise leaves alone.
func (t Trust) Manifests(o Operator) ([]byte, error) {
	stored := map[string]string{}
	for name, value := range t.referenceValues() {
		stored[name] = base64.URLEncoding.EncodeToString(encode(struct {
			Name       string          `json:"name"`
			Expiration string          `json:"expiration"`
			Value      json.RawMessage `json:"value"`
		}{name, o.Expires.UTC().Format(time.RFC3339), value}))
	}
	valuesText, valuesErr := json.MarshalIndent(stored, "", "  ")
	values, firstErr := t.configMap(o, "rvps-reference-values", "reference_value", string(valuesText)+"\n")
	policy, secondErr := t.configMap(o, "resource-policy", "resource-policy.rego", t.Policy())
	return fmt.Appendf(nil, "%s---\n%s", values, policy), errors.Join(valuesErr, firstErr, secondErr)
}

func (t Trust) configMap(o Operator, suffix, key, text string) ([]byte, error) {
	object := corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Config + "-" + suffix},
		Data:       map[string]string{key: text},
	}
	if t.Trial {
		object.Annotations = map[string]string{TrialAnnotation: "true"}
	}
	return yaml.Marshal(object)
}
