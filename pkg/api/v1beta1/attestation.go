package v1beta1

// Attestation is what the guests of the confidential classes need in order to
// attest. All of it is public: it reaches every node and every attestation token.
//
// +kubebuilder:validation:XValidation:rule="has(self.kbs) != has(self.initData)",message="give either kbs or initData"
// +kubebuilder:validation:XValidation:rule="!has(self.initData) || !has(self.agentPolicy) && !has(self.images)",message="initData is the whole document: remove agentPolicy and images, or give kbs instead"
type Attestation struct {
	// The key broker, such as Trustee, that checks a guest and gives it its secrets.
	// +optional
	KBS *KeyBroker `json:"kbs,omitempty"`

	// What the host may ask of a guest. NoExec, the default, refuses exec, attach,
	// exec probes and exec hooks, and a new policy. AllowAll is for debugging:
	// whoever can exec into a pod can read its secrets.
	// +optional
	AgentPolicy AgentPolicy `json:"agentPolicy,omitempty"`

	// How a guest pulls images. It has none of the node's mirrors, CAs or pull secrets.
	// +optional
	Images *GuestImages `json:"images,omitempty"`

	// A whole initdata document, as TOML, in place of kbs, agentPolicy and images.
	// Guests get these exact bytes.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=49152
	InitData string `json:"initData,omitempty"`

	// A resource, such as default/canary/ping, that each canary fetches from the key
	// broker. The condition Attested says whether it could. Use one that is no secret.
	// +optional
	CanaryResource ResourcePath `json:"canaryResource,omitempty"`
}

// ResourcePath names a key broker's resource: REPOSITORY/TYPE/TAG, with or without kbs:/// before it.
// +kubebuilder:validation:MaxLength=256
type ResourcePath string

// KeyBroker is where a guest attests.
type KeyBroker struct {
	// Its address as a pod reaches it, such as https://kbs.example.com.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	URL string `json:"url"`

	// The CA that signed its TLS certificate, as PEM. Give the CA and not the
	// certificate itself, so that a renewal leaves the initdata's digest the same.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	CABundle string `json:"caBundle,omitempty"`
}

// AgentPolicy is one of the built-in policies for the Kata agent.
// +kubebuilder:validation:Enum=NoExec;AllowAll
type AgentPolicy string

// The agent policies.
const (
	AgentNoExec   AgentPolicy = "NoExec"
	AgentAllowAll AgentPolicy = "AllowAll"
)

// GuestImages holds the settings for image pulls inside a guest.
type GuestImages struct {
	// The signature policy, in the format of containers-policy.json: a
	// kbs:///REPOSITORY/TYPE/TAG, or a file:// of the guest.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	PolicyURI string `json:"policyURI,omitempty"`

	// The registry credentials, in the format of auth.json: a
	// kbs:///REPOSITORY/TYPE/TAG, or a file:// of the guest.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	CredentialsURI string `json:"credentialsURI,omitempty"`

	// Mirrors to try before a registry, for tags and digests alike.
	// +optional
	// +listType=map
	// +listMapKey=source
	// +kubebuilder:validation:MaxItems=32
	Mirrors []ImageMirrors `json:"mirrors,omitempty"`

	// The CAs of private registries, as PEM.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	CABundle string `json:"caBundle,omitempty"`

	// The proxy for image pulls. The default is that of AGENT_HTTPS_PROXY and AGENT_NO_PROXY.
	// +optional
	Proxy *GuestProxy `json:"proxy,omitempty"`
}

// ImageMirrors gives a registry, or a part of one, its mirrors.
type ImageMirrors struct {
	// The start of an image's name, such as quay.io or quay.io/example.
	// +kubebuilder:validation:MaxLength=256
	Source string `json:"source"`

	// What replaces that start, in the order in which they are tried.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=256
	Mirrors []string `json:"mirrors"`

	// Reaches these mirrors by plain HTTP.
	// +optional
	Insecure bool `json:"insecure,omitempty"`
}

// GuestProxy is a proxy that needs no password.
type GuestProxy struct {
	// The proxy for HTTPS, such as http://proxy.example.com:3128.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	HTTPSProxy string `json:"httpsProxy,omitempty"`

	// The proxy for plain HTTP.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	HTTPProxy string `json:"httpProxy,omitempty"`

	// The hosts, domains and networks to reach directly, separated by commas.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	NoProxy string `json:"noProxy,omitempty"`
}

// AttestationStatus tells of the initdata, and of what the canaries found. It shows health, and is no ground for trust.
type AttestationStatus struct {
	// The digest of the spec's initdata, in hex.
	InitDataDigest string `json:"initDataDigest"`
	// The digest's algorithm, such as sha256.
	Algorithm string `json:"algorithm"`
	// The confidential classes.
	// +optional
	// +listType=map
	// +listMapKey=name
	Classes []ClassAttestation `json:"classes,omitempty"`
}

// ClassAttestation counts the nodes that offer a confidential class.
type ClassAttestation struct {
	// The class's name.
	Name string `json:"name"`
	// The number of nodes that give each pod the spec's initdata.
	DefaultInitData int `json:"defaultInitData"`
	// The number of nodes on which a pod must bring it, as `ccruntime initdata --add-to` arranges.
	// +optional
	NeedsAnnotation int `json:"needsAnnotation,omitempty"`
	// The number of nodes whose canary got canaryResource.
	// +optional
	Attested int `json:"attested,omitempty"`
	// The number of nodes whose canary did not.
	// +optional
	NotAttested int `json:"notAttested,omitempty"`
	// Why, for one of those nodes.
	// +optional
	Message string `json:"message,omitempty"`
	// The guest's kernel command line, as a canary of the present revision reported it.
	// The cluster can forge it, so read it before you give it to `ccruntime measure`.
	// +optional
	ReportedKernelCommandLine string `json:"reportedKernelCommandLine,omitempty"`
}
