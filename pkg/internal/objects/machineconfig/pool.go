package machineconfig

import (
	"regexp"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// poolLabelPrefix, followed by a pool's name, is how KubeletConfigs and the like usually select the pool.
const poolLabelPrefix = "pools.operator.machineconfiguration.openshift.io/"

// WorkerPoolLabel is on the worker pool, and on ours. A pool that a KubeletConfig does not
// select gets the kubelet's defaults at the MCO's next start, whatever its role inherits.
const WorkerPoolLabel = poolLabelPrefix + names.Worker

// Pool returns a custom pool that takes the worker's MachineConfigs and those
// whose role is its name.
func Pool(name string, nodes *metav1.LabelSelector) *mcfgv1.MachineConfigPool {
	return &mcfgv1.MachineConfigPool{
		TypeMeta:   metav1.TypeMeta{APIVersion: mcfgv1.GroupVersion.String(), Kind: "MachineConfigPool"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{poolLabelPrefix + name: "", WorkerPoolLabel: ""}},
		Spec: mcfgv1.MachineConfigPoolSpec{
			MachineConfigSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
				Key: names.RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{names.Worker, name},
			}}},
			NodeSelector: nodes.DeepCopy(),
		},
	}
}

var generatedName = regexp.MustCompile(`^9[789]-(.+)-generated-[a-z]+(-[0-9]+)?$`)

// GeneratedFor names the pool for which the MCO's own controllers wrote a MachineConfig. It is empty for any other.
func GeneratedFor(config metav1.Object) string {
	if match := generatedName.FindStringSubmatch(config.GetName()); match != nil && match[1] == config.GetLabels()[names.RoleLabel] {
		return match[1]
	}
	return ""
}
