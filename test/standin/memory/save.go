package memory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// savedKinds has an empty object of each kind that can be restored.
var savedKinds = []client.Object{
	&v1beta1.CcRuntime{}, &corev1.Node{}, &corev1.Pod{}, &corev1.Event{}, &corev1.ConfigMap{}, &corev1.ServiceAccount{},
	&appsv1.DaemonSet{}, &nodev1.RuntimeClass{}, &rbacv1.ClusterRoleBinding{}, &mcfgv1.MachineConfig{}, &mcfgv1.MachineConfigPool{},
	&operatorv1.MachineConfiguration{}, &admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyBinding{},
}

// saved holds objects as T: typed when they are written, and as raw JSON until their kind is known.
type saved[T any] struct {
	Now     time.Time        `json:"now"`
	Serial  int              `json:"serial"`
	Hosts   map[string]*Host `json:"hosts"`
	Objects map[string][]T   `json:"objects"`
}

// MarshalJSON saves the objects, the hosts and the clock. Faults, and the lists of what has happened, are not saved.
func (c *Cluster) MarshalJSON() ([]byte, error) {
	return json.Marshal(saved[client.Object]{c.now, c.serial, c.hosts, c.objects})
}

// UnmarshalJSON restores what MarshalJSON saved.
func (c *Cluster) UnmarshalJSON(data []byte) error {
	var state saved[json.RawMessage]
	if err := json.Unmarshal(data, &state); err != nil {
		return err
	}
	*c = *New()
	c.now, c.serial = state.Now, state.Serial
	for name, host := range state.Hosts {
		c.hosts[name] = host
		if host.Runs == nil {
			host.Runs = map[types.UID]Run{}
		}
	}
	for kind, objects := range state.Objects {
		i := slices.IndexFunc(savedKinds, func(empty client.Object) bool { return KindOf(empty) == kind })
		if i < 0 {
			return fmt.Errorf("cannot restore objects of kind %s", kind)
		}
		for _, encoded := range objects {
			object := clone(savedKinds[i])
			if err := json.Unmarshal(encoded, object); err != nil {
				return fmt.Errorf("restoring a %s: %w", kind, err)
			}
			c.insert(object)
		}
	}
	c.restoreBootFiles()
	return nil
}

// restoreBootFiles reads them from the MachineConfig whose files each host has.
func (c *Cluster) restoreBootFiles() {
	for _, node := range All[*corev1.Node](c) {
		host := c.hosts[node.Name]
		name := cmp.Or(host.RebootingInto, host.UpdatingTo, node.Annotations[mco.CurrentConfig])
		if config := Find[*mcfgv1.MachineConfig](c, name); config != nil {
			host.BootPayload = nodehost.PayloadIn(c.filesIn(config)[nodehost.ImagesPath])
			host.DropIn = string(c.filesIn(config)[nodehost.DropInPath])
		}
		if config := Find[*mcfgv1.MachineConfig](c, node.Annotations[mco.CurrentConfig]); config != nil {
			host.LoadedDropIn = string(c.filesIn(config)[nodehost.DropInPath])
		}
	}
}
