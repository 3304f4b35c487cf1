package memory

import (
	"encoding/json"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// TuningDegraded is what the Node Tuning Operator reports as MCLabelsAcrossMCPs. It then stops updating its MachineConfig.
const TuningDegraded sim.Rule = "a Tuned's MachineConfig labels reach several pools"

// Tuned has the Node Tuning Operator's fields that choose a pool.
type Tuned struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Recommend []struct {
			MachineConfigLabels map[string]string `json:"machineConfigLabels,omitempty"`
		} `json:"recommend"`
	} `json:"spec"`
}

// PerformanceProfile has the fields from which that operator makes a Tuned.
type PerformanceProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MachineConfigLabel map[string]string `json:"machineConfigLabel,omitempty"`
		NodeSelector       map[string]string `json:"nodeSelector"`
	} `json:"spec"`
}

// DeepCopyObject implements runtime.Object.
func (t *Tuned) DeepCopyObject() runtime.Object { return copyOf(t) }

// DeepCopyObject implements runtime.Object.
func (p *PerformanceProfile) DeepCopyObject() runtime.Object { return copyOf(p) }

func copyOf[T any](object *T) *T {
	copied := new(T)
	utilruntime.Must(convert(object, copied)) // These types are plain data.
	return copied
}

func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

// checkTuning follows the Node Tuning Operator's syncMachineConfig, which counts empty pools too.
func (c *Cluster) checkTuning() {
	for _, tuned := range All[*Tuned](c) {
		for _, recommendation := range tuned.Spec.Recommend {
			if pools := c.poolsTaking(recommendation.MachineConfigLabels); len(pools) > 1 {
				c.violate(TuningDegraded, "%s reaches %s", tuned.Name, strings.Join(pools, " and "))
			}
		}
	}
}

func (c *Cluster) poolsTaking(configLabels labels.Set) (pools []string) {
	for _, pool := range All[*mcfgv1.MachineConfigPool](c) {
		selector, err := metav1.LabelSelectorAsSelector(pool.Spec.MachineConfigSelector)
		c.check(err)
		if len(configLabels) > 0 && !selector.Empty() && selector.Matches(configLabels) {
			pools = append(pools, pool.Name)
		}
	}
	return pools
}
