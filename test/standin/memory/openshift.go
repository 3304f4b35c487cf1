package memory

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/test/standin/mco"
)

// This file has what only some OpenShift clusters do, and a test must ask for.

// RestartMCO has the MCO write each pool's kubelet settings anew, as it does at every start.
func (c *Cluster) RestartMCO() {
	var latency configv1.WorkerLatencyProfileType
	if settings := Find[*configv1.Node](c, mco.ConfigurationName); settings != nil {
		latency = settings.Spec.WorkerLatencyProfile
	}
	for _, config := range mco.GenerateKubeletConfigs(values(All[*mcfgv1.MachineConfigPool](c)), values(All[*mcfgv1.KubeletConfig](c)), latency) {
		if Find[*mcfgv1.MachineConfig](c, config.Name) == nil {
			c.put(config)
		} else {
			Edit(c, config.Name, func(stored *mcfgv1.MachineConfig) { stored.Spec = config.Spec })
		}
	}
}

// File returns one of the files that the MCO has put on a node.
func (c *Cluster) File(node, path string) string {
	return string(c.filesIn(Find[*mcfgv1.MachineConfig](c, Find[*corev1.Node](c, node).Annotations[mco.CurrentConfig]))[path])
}

// LayerWorkers gives the nodes of the worker pool an OS image that was built on the cluster.
func (c *Cluster) LayerWorkers(image string) {
	for _, node := range All[*corev1.Node](c) {
		if c.PoolOf(node) == mco.Worker {
			Edit(c, node.Name, func(node *corev1.Node) {
				node.Annotations[mco.CurrentImage], node.Annotations[mco.DesiredImage] = image, image
			})
		}
	}
}

// checkHarm records what a node's next config would cost it.
func (c *Cluster) checkHarm(node *corev1.Node, next *mcfgv1.MachineConfig) {
	// Layering goes by the pool's name, and is not inherited.
	if pool := metav1.GetControllerOfNoCopy(next).Name; node.Annotations[mco.CurrentImage] != "" && pool != mco.Worker {
		c.violate(mco.LayeredImageLost, "%s in pool %s", node.Name, pool)
	}
	// CRI-O's own unit adds this user at boot, and the daemon then finds a file that it owns changed.
	if ranges, owned := c.filesIn(next)["/etc/subuid"]; owned && !strings.Contains("\n"+string(ranges), "\ncontainers:") {
		c.violate(mco.FileDrifts, "/etc/subuid on %s", node.Name)
	}
}

// ServePolicies makes the cluster one of OpenShift 4.17 or later, which has a node disruption policy.
func (c *Cluster) ServePolicies() { c.put(mco.NewConfiguration()) }

// Configuration is nil unless the cluster serves policies.
func (c *Cluster) Configuration() *operatorv1.MachineConfiguration {
	return Find[*operatorv1.MachineConfiguration](c, mco.ConfigurationName)
}

// policyMoves comes after the MCO's other moves, so that a client that does not wait for it loses the race.
func (c *Cluster) policyMoves() []Move {
	configuration := c.Configuration()
	if configuration == nil || configuration.Status.ObservedGeneration == configuration.Generation {
		return nil
	}
	return []Move{{"the MCO reads its policy", func() {
		Edit(c, configuration.Name, func(edited *operatorv1.MachineConfiguration) { edited.Status = mco.PolicyStatus(edited) })
	}}}
}

// ApplyPolicy is a server-side apply of entries for files. An entry goes with the last of its managers.
func (c *Cluster) ApplyPolicy(manager string, body []byte) error {
	var applied operatorv1.MachineConfiguration
	if err := json.Unmarshal(body, &applied); err != nil {
		return err
	}
	next, wanted := c.Configuration().DeepCopy(), applied.Spec.NodeDisruptionPolicy.Files
	next.ManagedFields = slices.DeleteFunc(next.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager })
	files := slices.DeleteFunc(next.Spec.NodeDisruptionPolicy.Files, func(file operatorv1.NodeDisruptionPolicySpecFile) bool {
		return !slices.ContainsFunc(next.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return strings.Contains(entry.FieldsV1.GetRawString(), `"`+file.Path+`"`)
		})
	})
	paths := map[string]struct{}{}
	for _, file := range wanted {
		paths[file.Path] = struct{}{}
		if i := slices.IndexFunc(files, func(other operatorv1.NodeDisruptionPolicySpecFile) bool { return other.Path == file.Path }); i < 0 {
			files = append(files, file)
		} else if !reflect.DeepEqual(files[i], file) {
			return apierrors.NewConflict(resourceOf(next), next.Name, errors.New("another manager has other actions for "+file.Path))
		}
	}
	next.Spec.NodeDisruptionPolicy.Files = files
	if len(wanted) > 0 {
		owned, err := json.Marshal(paths)
		c.check(err)
		next.ManagedFields = append(next.ManagedFields, metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(string(owned)),
		})
	}
	return c.Update(next)
}

// beginUpdate writes a node's files and leaves it running. The restarts come in a move of their own.
func (c *Cluster) beginUpdate(node *corev1.Node, config *mcfgv1.MachineConfig, update mco.Update) {
	if reason := update.MissingUnit(c.filesIn(config)); reason != "" {
		c.violate(mco.ActionFailed, "%s: %s", node.Name, reason)
	}
	c.setState(node.Name, node.Annotations[mco.CurrentConfig], mco.Working, "")
	c.writeFiles(c.hosts[node.Name], config)
	c.hosts[node.Name].UpdatingTo = config.Name
}

// endUpdate plays the product's update unit, which leaves the runtime alone if it cannot install.
func (c *Cluster) endUpdate(name string) {
	host := c.hosts[name]
	if host.DropIn != host.LoadedDropIn && host.Model.UndoesUpdate() {
		c.failUpdate(name)
		return
	}
	if c.runBootUnit(host) {
		c.loadDropIn(name)
	}
	c.setState(name, host.UpdatingTo, mco.Done, "")
	host.UpdatingTo = ""
}

// failUpdate is the MCO's answer to a unit that fails: it puts the old files back, and degrades the node.
func (c *Cluster) failUpdate(name string) {
	host, current := c.hosts[name], Find[*corev1.Node](c, name).Annotations[mco.CurrentConfig]
	c.Disruptions = append(c.Disruptions, Disruption{Restart, name})
	c.writeFiles(host, Find[*mcfgv1.MachineConfig](c, current))
	c.setState(name, current, mco.Degraded, "could not apply update: a unit failed to restart")
	host.UpdatingTo = ""
}
