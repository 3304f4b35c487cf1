// Package names derives the names of the cluster objects that we make.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// Names that deploy/ and the manager agree on.
const (
	DefaultNamespace = "confidential-containers-system"
	ManagerAccount   = "ccruntime-manager"
	NodeAccount      = "ccruntime-node"
	// PayloadAccount also names its ClusterRole, and the binding that the manager makes.
	PayloadAccount = "ccruntime-payload"
	// DefaultImage is what `make image` builds. It holds no version, so that a
	// new release renders the same bytes.
	DefaultImage = "localhost/ccruntime:latest"
	// InstallerImageEnv tells the manager its own image.
	InstallerImageEnv = "RELATED_IMAGE_INSTALLER"
)

// Labels that the cluster defines.
const (
	RoleLabel          = "machineconfiguration.openshift.io/role"
	NodeRolePrefix     = "node-role.kubernetes.io/"
	WorkerLabel        = NodeRolePrefix + Worker
	LegacyWorkerLabel  = "node.kubernetes.io/worker"
	ManagedByLabel     = "app.kubernetes.io/managed-by"
	ManagedByCcRuntime = "ccruntime"
)

// The pools that every OpenShift cluster has.
const (
	Worker = "worker"
	Master = "master"
)

// AliasClass is the RuntimeClass that stands for the default one.
const AliasClass = "kata"

// maxOwnerLength keeps the longest DaemonSet name within a label value.
const maxOwnerLength = 30

// Owner is a CcRuntime's name in a form that fits labels and longer names.
func Owner(ccRuntime string) string {
	if len(ccRuntime) <= maxOwnerLength && !strings.Contains(ccRuntime, ".") {
		return ccRuntime
	}
	stem := strings.ReplaceAll(ccRuntime[:min(len(ccRuntime), maxOwnerLength-9)], ".", "-")
	return stem + "-" + Hash([]byte(ccRuntime))[:8]
}

// Pool names the MachineConfigPool, and the role, that a CcRuntime may have to itself.
func Pool(ccRuntime string) string { return "ccruntime-" + Owner(ccRuntime) }

// MachineConfig names our MachineConfig for a role. The worker's sorts first,
// so that a custom pool's own wins where it inherits both.
func MachineConfig(role string) string {
	if role == Worker {
		return "50-ccruntime-worker"
	}
	return "51-ccruntime-" + role
}

// Hash is a short digest for names and annotations.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// Digest is the Hash of an API value's JSON.
func Digest[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("API types always encode: %v", err))
	}
	return Hash(data)
}
