package v1beta1

// Attestation holds the settings that a confidential pod's VM (its guest) needs in order to attest.
// Put no secret here: every node and every attestation token gets a copy.
//
// +kubebuilder:validation:XValidation:rule="has(self.initData) ? !has(self.kbs) : has(self.kbs) || has(self.images)",message="give either kbs or initData, or only images"
// +kubebuilder:validation:XValidation:rule="!has(self.canaryResource) || has(self.kbs) || has(self.initData)",message="canaryResource needs a key broker: give kbs, or remove it"
// +kubebuilder:validation:XValidation:rule="!has(self.initData) || !has(self.agentPolicy) && !has(self.images)",message="initData is the whole document: remove agentPolicy and images, or give kbs instead"
type Attestation struct {
	// The key broker, such as Trustee, that checks a guest and gives it its secrets. Leave it out if you
	// need only images.
	// +optional
	KBS *KeyBroker `json:"kbs,omitempty"`

	// What the host may ask the Kata agent in a pod's VM to do. NoExec, the default, refuses exec, attach,
	// exec probes, exec hooks and any change of policy. AllowAll is for debugging: whoever can exec into a
	// pod can read its secrets.
	// +optional
	AgentPolicy AgentPolicy `json:"agentPolicy,omitempty"`

	// How a pod's VM pulls images. The VM does not use the node's mirrors, CAs or pull secrets.
	// +optional
	Images *GuestImages `json:"images,omitempty"`

	// A complete initdata document, as TOML, to use instead of kbs, agentPolicy and images. Initdata is
	// the configuration that a confidential VM gets at boot. Each VM gets these exact bytes.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=49152
	InitData string `json:"initData,omitempty"`

	// A key broker resource, such as default/canary/ping, that each canary (test pod) fetches to check
	// attestation. The Attested condition shows the result. Choose a resource that is not secret.
	// +optional
	CanaryResource ResourcePath `json:"canaryResource,omitempty"`

	// Lets a pod's VM start with no initdata. By default it refuses every request until it has some. With
	// this set, `ccruntime trustee` gives no secret to a single workload.
	// +optional
	AllowPodsWithoutInitData bool `json:"allowPodsWithoutInitData,omitempty"`
}

// ResourcePath names a key broker's resource: REPOSITORY/TYPE/TAG, with or without kbs:/// before it.
// +kubebuilder:validation:MaxLength=256
type ResourcePath string

// KeyBroker is where a guest attests.
type KeyBroker struct {
	// The key broker's URL, as reached from a pod, such as https://kbs.example.com.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	URL string `json:"url"`

	// The CA that signed the key broker's TLS certificate, as PEM. Give the CA rather than the certificate
	// itself, so that renewing the certificate does not change the initdata's digest.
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
	// Where to get the image signature policy, in the format of containers-policy.json:
	// kbs:///REPOSITORY/TYPE/TAG, or a file:// path inside the VM.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	PolicyURI string `json:"policyURI,omitempty"`

	// The image signature policy itself, instead of policyURI. With keyData for its keys it needs no key
	// broker. It needs Kata 3.25 or later.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Policy string `json:"policy,omitempty"`

	// Where to get the registry credentials, in the format of auth.json: kbs:///REPOSITORY/TYPE/TAG, or a
	// file:// path inside the VM.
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

	// The proxy for image pulls. The default comes from AGENT_HTTPS_PROXY and AGENT_NO_PROXY in
	// config.environmentVariables.
	// +optional
	Proxy *GuestProxy `json:"proxy,omitempty"`
}

// ImageMirrors lists the mirrors of a registry, or of a path in one.
type ImageMirrors struct {
	// The image name prefix to mirror, such as quay.io or quay.io/example.
	// +kubebuilder:validation:MaxLength=256
	Source string `json:"source"`

	// The prefixes that replace source, tried in this order.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=256
	Mirrors []string `json:"mirrors"`

	// Uses plain HTTP for these mirrors.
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

// AttestationStatus shows the initdata's digest and whether the canaries (test pods) could attest. Use
// it to check health, never to decide what to trust.
type AttestationStatus struct {
	// The digest, in hex, of the initdata that spec.attestation produces.
	InitDataDigest string `json:"initDataDigest"`
	// The digest's algorithm, such as sha256.
	Algorithm string `json:"algorithm"`
	// The confidential classes.
	// +optional
	// +listType=map
	// +listMapKey=name
	Classes []ClassAttestation `json:"classes,omitempty"`
}

// ClassAttestation counts the nodes on which a confidential class is available.
type ClassAttestation struct {
	// The class's name.
	Name string `json:"name"`
	// The number of nodes that give pods the initdata automatically.
	DefaultInitData int `json:"defaultInitData"`
	// The number of nodes on which pods need the initdata as an annotation. `ccruntime initdata --add-to`
	// adds it.
	// +optional
	NeedsAnnotation int `json:"needsAnnotation,omitempty"`
	// The number of nodes whose canary (test pod) fetched canaryResource.
	// +optional
	Attested int `json:"attested,omitempty"`
	// The number of nodes whose canary (test pod) failed to fetch canaryResource.
	// +optional
	NotAttested int `json:"notAttested,omitempty"`
	// Why the fetch failed, on one of the notAttested nodes.
	// +optional
	Message string `json:"message,omitempty"`
	// The VM's kernel command line, as reported by a canary (test pod) of the current configuration. It
	// may be absent if it is the line that `ccruntime measure` computes. The cluster can forge it.
	// +optional
	ReportedKernelCommandLine string `json:"reportedKernelCommandLine,omitempty"`
}
