package trustee

import (
	"bytes"
	_ "embed" // for the broker's configuration
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

// Operator describes a key broker that the Trustee operator runs.
type Operator struct {
	// Config is the name of the TrusteeConfig.
	Namespace, Config string
	// TLSSecret and TokenSecret name the TLS Secrets with which the broker serves HTTPS and signs its tokens.
	TLSSecret, TokenSecret string
	// KeepsConfig leaves the TrusteeConfig and the broker's configuration to the user.
	KeepsConfig bool
	// Expires is when the reference values stop counting.
	Expires time.Time
	// PublicResources are all in the repository default. They become Secrets, from which the operator serves resources.
	PublicResources map[kbs.Resource][]byte
}

// TrialAnnotation marks the ConfigMaps of a trial.
const TrialAnnotation = "ccruntime.confidentialcontainers.org/for-trials-only"

// brokerConfig goes with the TrusteeConfig because the operator applies a profile only when it first creates this file.
// A broker that was once Permissive would go on accepting self-signed tokens.
//
//go:embed kbs-config.toml
var brokerConfig string

// trusteeConfig has the fields that we set. The operator reads a profile that is missing or misspelt as Permissive.
type trusteeConfig struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            trusteeConfigSpec `json:"spec"`
}

type trusteeConfigSpec struct {
	Profile string    `json:"profileType"`
	HTTPS   secretRef `json:"httpsSpec"`
	Token   secretRef `json:"attestationTokenVerificationSpec"`
}

type secretRef struct {
	Name string `json:"tlsSecretName"`
}

// Manifests make a Restricted broker with our policy. The operator creates each ConfigMap only if it is absent,
// so the TrusteeConfig comes last: a new broker then never runs with the operator's own policy.
func (t Trust) Manifests(o Operator) ([]byte, error) {
	values, err := t.storedValues(o.Expires)
	if err != nil {
		return nil, err
	}
	objects := []any{
		t.configMap(o, "rvps-reference-values", "reference_value", values),
		t.configMap(o, "resource-policy", "resource-policy.rego", t.Policy()),
	}
	for _, secret := range o.secrets() {
		objects = append(objects, secret)
	}
	if !o.KeepsConfig {
		objects = append(objects, t.configMap(o, "kbs-config", "kbs-config.toml", brokerConfig), o.trusteeConfig())
	}
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		documents[i], err = yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// ManifestWarnings name the guests that could not reach the broker that the Manifests make.
func (t Trust) ManifestWarnings(o Operator) (warnings []string) {
	for _, grant := range t.Grants {
		if !o.KeepsConfig && strings.HasPrefix(grant.InitData.Broker().URL, "http://") {
			warnings = append(warnings, fmt.Sprintf("%s: its key broker's URL starts with http://, "+
				"and the broker of these manifests answers only HTTPS", grant.Source))
		}
	}
	return warnings
}

// storedValues are the reference values in the form of the broker's own file.
func (t Trust) storedValues(expires time.Time) (string, error) {
	stored := map[string]string{}
	for name, value := range t.referenceValues() {
		stored[name] = base64.URLEncoding.EncodeToString(encode(struct {
			Name       string          `json:"name"`
			Expiration string          `json:"expiration"`
			Value      json.RawMessage `json:"value"`
		}{name, expires.UTC().Format(time.RFC3339), value}))
	}
	text, err := json.MarshalIndent(stored, "", "  ")
	return string(text) + "\n", err
}

func (t Trust) configMap(o Operator, suffix, key, text string) corev1.ConfigMap {
	object := corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Config + "-" + suffix},
		Data:       map[string]string{key: text},
	}
	if t.Trial {
		object.Annotations = map[string]string{TrialAnnotation: "true"}
	}
	return object
}

// secrets have the resource default/NAME/KEY as that key of the Secret NAME.
func (o Operator) secrets() (secrets []corev1.Secret) {
	for _, resource := range slices.Sorted(maps.Keys(o.PublicResources)) {
		name, key := resource.Segments()[1], resource.Segments()[2]
		if len(secrets) == 0 || secrets[len(secrets)-1].Name != name {
			secrets = append(secrets, corev1.Secret{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
				ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: name}, StringData: map[string]string{},
			})
		}
		secrets[len(secrets)-1].StringData[key] = string(o.PublicResources[resource])
	}
	return secrets
}

func (o Operator) trusteeConfig() trusteeConfig {
	return trusteeConfig{
		TypeMeta: metav1.TypeMeta{APIVersion: "confidentialcontainers.org/v1alpha1", Kind: "TrusteeConfig"},
		Metadata: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Config},
		Spec:     trusteeConfigSpec{Profile: "Restricted", HTTPS: secretRef{o.TLSSecret}, Token: secretRef{o.TokenSecret}},
	}
}
