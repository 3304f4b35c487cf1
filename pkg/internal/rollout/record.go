package rollout

import (
	"encoding/json"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
)

const (
	recordVersion = 1
	recordKey     = "record.json"
	maxHistory    = 200
)

// record is what passed preflight and may be given to the MCO. It is kept in a
// ConfigMap, so that a deleted MachineConfig comes back with the same bytes,
// and so with no reboot, whatever the spec or the operator has become since.
type record struct {
	Version        int                      `json:"version"`
	Config         mcfgv1.MachineConfigSpec `json:"config"`
	InstallerImage string                   `json:"installerImage,omitempty"`
	// Roles get a MachineConfig each. Basis hashes the spec fields that chose them.
	Roles []string `json:"roles"`
	Basis string   `json:"basis"`
	// History lists the revisions written so far, to tell which nodes have one of ours.
	History []string `json:"history"`

	content snapshot.Content
	digest  string
}

func recordName(owner string) string { return "ccruntime-" + owner + "-machineconfig" }

// withConfig returns the record with another MachineConfig.
func (r record) withConfig(config mcfgv1.MachineConfigSpec, installerImage string) (record, error) {
	content, err := snapshot.Summarise(config)
	if err != nil {
		return r, err
	}
	r.Version, r.Config, r.InstallerImage = recordVersion, config, installerImage
	r.content, r.digest = content, configDigest(config)
	if content.Revision != "" && !slices.Contains(r.History, content.Revision) {
		r.History = slices.Concat(r.History[max(0, len(r.History)-maxHistory):], []string{content.Revision})
	}
	return r, nil
}

// configDigest ignores how the API server orders keys and spells empty lists.
func configDigest(config mcfgv1.MachineConfigSpec) string {
	var ignition any
	if json.Unmarshal(config.Config.Raw, &ignition) == nil {
		config.Config.Raw, _ = json.Marshal(ignition)
	}
	config.KernelArguments = append([]string{}, config.KernelArguments...)
	config.Extensions = append([]string{}, config.Extensions...)
	return names.Digest(config)
}

// readRecord returns the zero record if nothing has been written yet.
func (p *planner) readRecord() (record, *Notice) {
	stored := p.configMap(recordName(p.owner))
	if stored == nil {
		return p.recoverRecord(), nil
	}
	var r record
	err := json.Unmarshal([]byte(stored.Data[recordKey]), &r)
	if err == nil && r.Version > recordVersion {
		return record{}, notice(v1beta1.ReasonConflict,
			"ConfigMap %s/%s has format %d, from a newer operator; this one reads up to %d. Upgrade the operator",
			stored.Namespace, stored.Name, r.Version, recordVersion)
	}
	if err == nil {
		r, err = r.withConfig(r.Config, r.InstallerImage)
	}
	if err != nil || r.content.Revision == "" {
		return p.recoverRecord(), nil
	}
	return r, nil
}

// recoverRecord rebuilds a lost record from our MachineConfigs. That also adopts
// exported ones that an admin has labelled as ours.
func (p *planner) recoverRecord() record {
	var r record
	for _, config := range p.ownedMachineConfigs() {
		role := config.Labels[names.RoleLabel]
		recovered, err := r.withConfig(config.Spec, config.Annotations[v1beta1.AnnotationInstallerImage])
		if err == nil && recovered.content.Revision != "" && config.Name == names.MachineConfig(role) {
			r = recovered
			r.Roles = append(r.Roles, role)
		}
	}
	slices.Sort(r.Roles)
	if placement := p.cr.Status.Placement; placement != nil {
		r.Basis = placement.Basis
	}
	return r
}

func (p *planner) keepRecord(r record) {
	data, err := json.Marshal(r)
	if err != nil {
		panic(fmt.Sprintf("a record's config was parsed as JSON: %v", err))
	}
	p.keepConfigMap(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.cluster.Namespace, Name: recordName(p.owner)},
		Data:       map[string]string{recordKey: string(data)},
	})
}
