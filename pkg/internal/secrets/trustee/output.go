package trustee

import (
	"encoding/base64"
	"encoding/json"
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
