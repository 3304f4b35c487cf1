package memory

import (
	"fmt"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/test/standin/controllers"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

// memo keeps answers that are slow to work out, and are needed before every
// move. Stored objects never change, so a pointer to one is a safe key.
type memo struct {
	fits    map[placement]bool
	renders map[string]rendering
	// files holds each rendered MachineConfig's, by its name.
	files   map[string]map[string][]byte
	updates map[change]mco.Update
}

// placement has a pod when the question is whether that pod may stay.
type placement struct {
	ds   *appsv1.DaemonSet
	pod  *corev1.Pod
	node *corev1.Node
}

type change struct {
	from, to *mcfgv1.MachineConfig
	policy   *operatorv1.MachineConfiguration
}

type rendering struct {
	config *mcfgv1.MachineConfig
	target mcfgv1.MachineConfigPoolStatusConfiguration
	err    error
}

func newMemo() memo {
	return memo{fits: map[placement]bool{}, renders: map[string]rendering{}, files: map[string]map[string][]byte{}, updates: map[change]mco.Update{}}
}

func remember[K comparable, V any](answers map[K]V, question K, work func() V) V {
	answer, known := answers[question]
	if !known {
		answer = work()
		answers[question] = answer
	}
	return answer
}

// ShouldRun reports whether a stored DaemonSet creates a pod on a stored node that has none.
func (c *Cluster) ShouldRun(ds *appsv1.DaemonSet, node *corev1.Node) bool {
	return remember(c.memo.fits, placement{ds: ds, node: node}, func() bool { return controllers.ShouldRun(ds, node) })
}

func (c *Cluster) shouldKeep(ds *appsv1.DaemonSet, pod *corev1.Pod, node *corev1.Node) bool {
	return remember(c.memo.fits, placement{ds, pod, node}, func() bool { return controllers.ShouldKeep(ds, pod, node) })
}

func (c *Cluster) render(pool *mcfgv1.MachineConfigPool) rendering {
	configs := All[*mcfgv1.MachineConfig](c)
	var question strings.Builder
	fmt.Fprint(&question, pool.UID, pool.Spec.MachineConfigSelector)
	for _, config := range configs {
		if metav1.GetControllerOfNoCopy(config) == nil {
			question.WriteString(" " + config.ResourceVersion)
		}
	}
	return remember(c.memo.renders, question.String(), func() rendering {
		config, target, err := mco.Render(pool, values(configs))
		return rendering{config, target, err}
	})
}

func (c *Cluster) filesIn(config *mcfgv1.MachineConfig) map[string][]byte {
	return remember(c.memo.files, config.Name, func() map[string][]byte {
		files, err := mco.Files(config)
		c.check(err)
		return files
	})
}

func (c *Cluster) planUpdate(from, to *mcfgv1.MachineConfig) mco.Update {
	return remember(c.memo.updates, change{from, to, c.Configuration()}, func() mco.Update {
		update, err := mco.PlanUpdate(from, to, c.Configuration())
		c.check(err)
		return update
	})
}
