package result

// InitData describes the document that a node has for its confidential classes.
type InitData struct {
	// Digest is in hex.
	Digest string `json:"digest"`
	// NoExec is set if its agent policy refuses every exec, and FixedPolicy if it refuses to be replaced.
	NoExec      bool `json:"noExec,omitempty"`
	FixedPolicy bool `json:"fixedPolicy,omitempty"`
}

// Delivery is the way in which a class's pods get the node's initdata.
type Delivery string

// The ways.
const (
	// ByCRIO is the handler's default_annotations, and ByShim the key initdata of runtime-rs.
	ByCRIO Delivery = "cri-o"
	ByShim Delivery = "shim"
	// ByPod means that nothing on the node can carry it, so each pod needs the annotation.
	ByPod Delivery = "pod"
	// Undeliverable means that the payload's Kata is too old for it.
	Undeliverable Delivery = "none"
)

// IsDefault reports whether a pod gets the initdata with no annotation of its own.
func (d Delivery) IsDefault() bool { return d == ByCRIO || d == ByShim }
