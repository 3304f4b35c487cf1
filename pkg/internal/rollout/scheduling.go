package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/runtimeclass"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// withScheduling adds to a plan what the scheduler will make of its classes. A class is withheld on each node that its
// RuntimeClass does not select, or that is too small for its overhead. A class that this leaves no node draws a warning.
func withScheduling(f *fleet.Fleet, plan Plan) Plan {
	nodes := make([]*fleet.Node, len(plan.Nodes))
	for i := range plan.Nodes {
		nodes[i] = f.Node(plan.Nodes[i].Name)
	}
	for _, class := range schedulingOf(f, plan) {
		var candidates []*fleet.Node
		for i, node := range nodes {
			n := &plan.Nodes[i]
			if !n.Leaving && n.WhyUnavailable(class.name) == nil {
				candidates = append(candidates, node)
			}
			if !slices.Contains(n.Classes, class.name) {
				continue
			}
			if why := class.whyNotOn(node); why != nil {
				n.Withheld = append(slices.Clip(n.Withheld), fleet.WithheldClass{Name: class.name, Notice: *why})
			}
		}
		if warning := class.warning(candidates); warning != "" {
			plan.Warnings = append(plan.Warnings, warning)
		}
	}
	return plan
}

// classScheduling is what a RuntimeClass asks of a node, apart from the label that says that the class is installed.
type classScheduling struct {
	name     string
	selector labels.Set
	overhead corev1.ResourceList
	// selectorField and overheadField are where the admin can change those.
	selectorField, overheadField string
	selectsGPUs                  bool
	// doneLabel is the key of the label that a node has once it is installed.
	doneLabel string
}

func schedulingOf(f *fleet.Fleet, plan Plan) (classes []classScheduling) {
	built := runtimeclass.Build(plan.Resolved, func(string) map[string]string { return nil })
	for _, resolved := range plan.Resolved.Classes {
		path := pathOfClass(f.Runtime, resolved.Name)
		class := classScheduling{
			name: resolved.Name, selectorField: path + ".nodeSelector", overheadField: path + ".overhead",
			selectsGPUs: len(resolved.GPUSelector) > 0, doneLabel: plan.Resolved.InstallDone.Key,
		}
		object := fleet.Find(built, class.name)
		// A custom payload may bring its own RuntimeClass, so one that exists is never overwritten.
		if live := f.RuntimeClass(class.name); live != nil && plan.Resolved.Custom {
			object = live
			class.selectorField = "scheduling.nodeSelector of RuntimeClass " + class.name
			class.overheadField = "overhead of RuntimeClass " + class.name
		}
		class.selector, class.overhead = selectorAndOverhead(object)
		classes = append(classes, class)
	}
	return classes
}

func selectorAndOverhead(class *nodev1.RuntimeClass) (selector labels.Set, overhead corev1.ResourceList) {
	if class.Scheduling != nil {
		selector = class.Scheduling.NodeSelector
	}
	if class.Overhead != nil {
		overhead = class.Overhead.PodFixed
	}
	return selector, overhead
}

// pathOfClass has no index for a class that the list lacks, such as the default one.
func pathOfClass(cr *v1beta1.CcRuntime, name string) string {
	for i, class := range cr.Spec.Config.RuntimeClasses {
		if string(class.Name) == name {
			return fmt.Sprintf("spec.config.runtimeClasses[%d]", i)
		}
	}
	return "spec.config.runtimeClasses[]"
}

// missingLabels are those that the class selects by and the node lacks, as key=value.
// Until a node is installed, it gets the benefit of the doubt for the labels that the install sets.
func (c classScheduling) missingLabels(node *fleet.Node) (missing []string) {
	for key, value := range c.selector {
		isOurs := key == c.doneLabel || strings.HasPrefix(key, v1beta1.LabelPrefixFeature)
		mayCome := isOurs && !node.HasLabel(c.doneLabel)
		if !node.HasLabelValue(key, value) && !mayCome {
			missing = append(missing, key+"="+value)
		}
	}
	slices.Sort(missing)
	return missing
}

// excessOverhead words the parts of the overhead that are more than the whole node has for pods.
func (c classScheduling) excessOverhead(node *fleet.Node) (excess []string) {
	for name, amount := range c.overhead {
		if node.Allocatable.IsLessThan(name, amount) {
			excess = append(excess, amount.String()+" of "+string(name))
		}
	}
	slices.Sort(excess)
	return excess
}

// whyNotOn returns nil if the scheduler could put a pod of the class on the node.
func (c classScheduling) whyNotOn(node *fleet.Node) *fleet.Notice {
	if missing := c.missingLabels(node); len(missing) > 0 {
		return fleet.Noticef(fleet.ReasonNotSelected, "the class selects nodes labelled %s", strings.Join(missing, " and "))
	}
	if excess := c.excessOverhead(node); len(excess) > 0 {
		return fleet.Noticef(fleet.ReasonOverheadTooLarge, "the class's overhead of %s is more than the node has for pods", strings.Join(excess, " and "))
	}
	return nil
}

// warning is empty if one of the candidates suits the class. With no candidate, the selector and the overhead are not the cause.
func (c classScheduling) warning(candidates []*fleet.Node) string {
	if len(candidates) == 0 {
		return ""
	}
	var unselected []string
	excess := map[string]bool{}
	for _, node := range candidates {
		if len(c.missingLabels(node)) > 0 {
			unselected = append(unselected, node.Name)
			continue
		}
		parts := c.excessOverhead(node)
		if len(parts) == 0 {
			return ""
		}
		for _, part := range parts {
			excess[part] = true
		}
	}
	if len(excess) > 0 {
		return fmt.Sprintf("%s: no node can run %s, because each pod costs %s, which is more than any of the class's nodes has for pods: "+
			"lower the overhead, or add a larger node", c.overheadField, c.name, strings.Join(slices.Sorted(maps.Keys(excess)), " and "))
	}
	fix := "label a node, or correct the selector"
	if c.selectsGPUs {
		fix = "check that NVIDIA's GPU operator has labelled the nodes, or select by another nvidia.com/ label here"
	}
	return fmt.Sprintf("%s: no node can run %s, because it selects %s, which matches none of the nodes that could have it (%s): %s",
		c.selectorField, c.name, c.selector, phrase.Some(unselected), fix)
}
