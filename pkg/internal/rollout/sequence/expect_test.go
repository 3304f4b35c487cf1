package sequence

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func isReady(cr *v1beta1.CcRuntime) bool {
	return cr.Status.ObservedGeneration == cr.Generation && meta.IsStatusConditionTrue(cr.Status.Conditions, v1beta1.ConditionReady)
}

// converge waits until every CcRuntime is Ready, and every node has what they ask for and nothing else.
func (s *scene) converge() {
	s.Helper()
	s.await(func() (err error) {
		for _, cr := range s.runtimes() {
			err = errors.Join(err, unless(isReady(cr), "%s is not Ready", cr.Name))
		}
		for _, node := range s.nodes() {
			err = errors.Join(err, s.checkNode(node))
		}
		return err
	})
}

func (s *scene) checkNode(node *corev1.Node) (err error) {
	host := s.world.Host(node.Name)
	var handlers []string
	revision := ""
	for _, cr := range s.runtimes() {
		selected := selects(cr, node.Labels)
		for _, class := range cr.Spec.Config.RuntimeClasses {
			name := string(class.Name)
			if err = errors.Join(err, unless(s.canSchedule(name, node) == selected, "%s takes pods of %s: %t", node.Name, name, !selected)); selected {
				handlers = append(handlers, name)
			}
		}
		image := string(cr.Spec.Config.PayloadImage)
		switch {
		case selected && isCustom(cr):
			runsPayload := func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image == image }
			err = errors.Join(err, unless(slices.ContainsFunc(s.world.PodsOn(node.Name), runsPayload), "%s does not run %s", node.Name, image))
		case selected:
			revision = cr.Status.Revision
			pinned, pullErr := s.world.Registry.Resolve(image)
			err = errors.Join(err, pullErr, unless(host.Model.Image() == pinned, "%s has %s, not %s", node.Name, host.Model.Image(), image))
			hasDoneLabel := node.Labels[kataDoneLabel] == "true" || cr.Spec.Config.InstallDoneLabel != nil
			err = errors.Join(err, unless(hasDoneLabel, "%s lacks %s", node.Name, kataDoneLabel))
		}
	}
	slices.Sort(handlers)
	if len(handlers) == 0 {
		err = errors.Join(err, s.checkClean(node.Name))
	}
	return errors.Join(err,
		unless(slices.Equal(classHandlers(host), handlers), "%s offers %v, not %v", node.Name, host.Handlers(), handlers),
		unless(host.Model.RevisionRunBy(nodehost.NextSuffix) == revision, "%s still has a revision staged", node.Name),
		unless(host.Model.Revision() == revision, "%s has revision %q, not %q", node.Name, host.Model.Revision(), revision))
}

// classHandlers are those that a host offers, sorted and without the next ones.
func classHandlers(host *memory.Host) []string {
	isNext := func(handler string) bool { return strings.HasSuffix(handler, nodehost.NextSuffix) }
	return slices.DeleteFunc(slices.Sorted(slices.Values(host.Handlers())), isNext)
}

// ourKey matches the labels and annotations that the manager, a custom payload or a hook puts on a node.
var ourKey = regexp.MustCompile(`ccruntime|containers\.|^cc-`)

// checkClean wants a node to have no trace of any CcRuntime.
func (s *scene) checkClean(name string) error {
	node, host := s.node(name), s.world.Host(name)
	keys := slices.Concat(slices.Sorted(maps.Keys(node.Labels)), slices.Sorted(maps.Keys(node.Annotations)))
	ours := slices.DeleteFunc(keys, func(key string) bool { return !ourKey.MatchString(key) })
	return errors.Join(
		unless(len(ours) == 0, "%s still has %v", name, ours),
		unless(host.NodeSpec == nil, "%s still has our MachineConfig", name),
		unless(host.Model.Revision() == "" && len(host.Handlers()) == 0, "%s still has files or handlers", name))
}

// awaitInstalled waits until CcRuntime kata is Ready, exactly these nodes have it, and the others have no trace of it.
// Unlike converge, it works nothing out from the spec, so it suits any selector, taints and hardware.
func (s *scene) awaitInstalled(nodes ...string) {
	s.Helper()
	s.await(func() error {
		cr := s.runtime("kata")
		err := unless(isReady(cr), "kata is not Ready")
		for _, node := range s.nodes() {
			revision := s.world.Host(node.Name).Model.Revision()
			switch {
			case !slices.Contains(nodes, node.Name):
				err = errors.Join(err, s.checkClean(node.Name))
			case !isCustom(cr):
				err = errors.Join(err,
					unless(revision == cr.Status.Revision, "%s has revision %q, not %q", node.Name, revision, cr.Status.Revision),
					unless(node.Labels[kataDoneLabel] == "true", "%s lacks %s", node.Name, kataDoneLabel))
			}
		}
		return err
	})
	s.expectCompleted(nodes...)
}

// deleteOnly deletes a CcRuntime, and waits until it is gone. It says nothing of what is left.
func (s *scene) deleteOnly(name string) {
	s.Helper()
	s.delete(s.runtime(name))
	s.settle()
	s.must(unless(s.runtime(name) == nil, "%s is still there", name))
}

// deleteAll deletes every CcRuntime, and waits until nothing of theirs is left.
func (s *scene) deleteAll() {
	s.Helper()
	for _, cr := range s.runtimes() {
		if cr.DeletionTimestamp == nil {
			s.delete(cr)
		}
	}
	s.await(func() error {
		left := append(s.ourObjects(), namesOf[*corev1.Pod](s, "ccruntime")...)
		return unless(len(left) == 0, "these are left: %s", strings.Join(left, ", "))
	})
	s.converge()
}

// ourObjects lists the CcRuntimes and what the manager may have made for them, but for pods.
func (s *scene) ourObjects() []string {
	return slices.Concat(
		namesOf[*v1beta1.CcRuntime](s, ""), namesOf[*appsv1.DaemonSet](s, ""), namesOf[*corev1.ConfigMap](s, ""),
		namesOf[*nodev1.RuntimeClass](s, ""), namesOf[*rbacv1.ClusterRoleBinding](s, "ccruntime"),
		namesOf[*mcfgv1.MachineConfig](s, "ccruntime"), namesOf[*mcfgv1.MachineConfigPool](s, "ccruntime"))
}

func namesOf[T client.Object](s *scene, containing string) (names []string) {
	for _, object := range memory.All[T](s.world) {
		if strings.Contains(object.GetName(), containing) {
			names = append(names, memory.KindOf(object)+" "+object.GetName())
		}
	}
	return names
}

// expectStalled settles, and checks the reason.
func (s *scene) expectStalled(name, reason string) {
	s.Helper()
	s.settle()
	s.must(s.checkStalled(name, reason))
}

func (s *scene) checkStalled(name, reason string) error {
	conditions := s.runtime(name).Status.Conditions
	stalled, ready := meta.FindStatusCondition(conditions, v1beta1.ConditionStalled), meta.FindStatusCondition(conditions, v1beta1.ConditionReady)
	return unless(stalled != nil && stalled.Reason == reason, "%s is not Stalled with reason %s, but has %v", name, reason, ready)
}

// expectCounts checks how often each worker, in order, has been disrupted in one way since the start.
func (s *scene) expectCounts(kind memory.DisruptionKind, byWorker ...int) {
	s.Helper()
	want := map[string]int{}
	for i, count := range byWorker {
		if count > 0 {
			want[fmt.Sprint("worker-", i)] = count
		}
	}
	if got := s.world.Count(kind); !maps.Equal(got, want) {
		s.Fatalf("the %ss are %v, want %v", kind, got, want)
	}
}

func (s *scene) message(name string) string {
	return meta.FindStatusCondition(s.runtime(name).Status.Conditions, v1beta1.ConditionReady).Message
}

// expectStatus checks which condition of CcRuntime kata holds, its reason, and some words of its message.
func (s *scene) expectStatus(condition, reason string, words ...string) {
	s.Helper()
	s.expectStatusOf("kata", condition, reason, words...)
}

func (s *scene) expectStatusOf(name, condition, reason string, words ...string) {
	s.Helper()
	found := meta.FindStatusCondition(s.runtime(name).Status.Conditions, condition)
	if found == nil || found.Status != metav1.ConditionTrue || found.Reason != reason {
		s.Fatalf("%s is not %s with reason %s, but has %v", name, condition, reason, s.runtime(name).Status.Conditions)
	}
	for _, word := range words {
		s.must(unless(strings.Contains(found.Message, word), "the message lacks %q: %s", word, found.Message))
	}
}

// expectOffered checks which nodes are labelled for a class.
func (s *scene) expectOffered(class string, nodes ...string) {
	s.Helper()
	var got []string
	for _, node := range s.nodes() {
		if node.Labels[v1beta1.LabelPrefixClass+class] == "true" {
			got = append(got, node.Name)
		}
	}
	s.must(unless(slices.Equal(got, nodes), "%s is offered on %v, want %v", class, got, nodes))
}

// expectOutcomes checks the history of CcRuntime kata, newest first.
func (s *scene) expectOutcomes(want ...v1beta1.Outcome) {
	s.Helper()
	var got []v1beta1.Outcome
	for _, revision := range s.runtime("kata").Status.History {
		got = append(got, revision.Outcome)
	}
	s.must(unless(slices.Equal(got, want), "the outcomes are %v, want %v", got, want))
}

// expectNeverUnlabelled checks that none of the manager's writes so far has taken a class off some nodes.
func (s *scene) expectNeverUnlabelled(class string, nodes ...string) {
	s.Helper()
	for _, write := range s.world.Writes {
		if node, isNode := write.After.(*corev1.Node); isNode && slices.Contains(nodes, node.Name) {
			s.must(unless(node.Labels[v1beta1.LabelPrefixClass+class] == "true", "%s lost the label of %s", node.Name, class))
		}
	}
}

// touched lists the nodes that have been rebooted, or have had their runtime restarted.
func (s *scene) touched() []string {
	var nodes []string
	for _, disruption := range s.world.Disruptions {
		nodes = append(nodes, disruption.Node)
	}
	return slices.Compact(slices.Sorted(slices.Values(nodes)))
}

// expectSet compares two lists in any order.
func (s *scene) expectSet(what string, got []string, want ...string) {
	s.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	s.must(unless(slices.Equal(got, want), "%s: %v, want %v", what, got, want))
}

// expectDisrupted wants a disruption of one kind for each time that a node is named, and no other
// of either kind. It then starts the counts again.
func (s *scene) expectDisrupted(kind memory.DisruptionKind, nodes ...string) {
	s.Helper()
	var got []string
	for _, disruption := range s.world.Disruptions {
		s.must(unless(disruption.Kind == kind, "%s had a %s", disruption.Node, disruption.Kind))
		got = append(got, disruption.Node)
	}
	s.expectSet(string(kind)+"s", got, nodes...)
	s.forgetDisruptions()
}

// expectNoDisruption settles, and wants neither a reboot nor a restart since the counts started.
func (s *scene) expectNoDisruption() {
	s.Helper()
	s.settle()
	s.expectSet("disrupted nodes", s.touched())
}

// expectNeverStalled is for stories in which no person had to act, other than for these reasons.
func (s *scene) expectNeverStalled(except ...string) {
	s.Helper()
	for reason, message := range s.invariants.stalls {
		s.must(unless(slices.Contains(except, reason), "a CcRuntime was Stalled with reason %s: %s", reason, message))
	}
}

// expectCompleted checks which nodes the status of CcRuntime kata lists as installed.
func (s *scene) expectCompleted(nodes ...string) {
	s.Helper()
	s.expectSet("completed nodes", s.runtime("kata").Status.InstallationStatus.Completed.CompletedNodesList, nodes...)
}

// expectFailed wants the status of CcRuntime kata to list a node as failed, with an error that has some words.
func (s *scene) expectFailed(node string, words ...string) {
	s.Helper()
	status := s.runtime("kata").Status
	nodes := slices.Concat(status.InstallationStatus.Failed.FailedNodesList, status.UnInstallationStatus.Failed.FailedNodesList)
	for _, failed := range nodes {
		if failed.Name == node {
			s.expectWords(failed.Error, words)
			return
		}
	}
	s.Fatalf("%s is not among the failed nodes %v", node, nodes)
}

// expectSchedulable checks which nodes a RuntimeClass selects, whatever their taints.
func (s *scene) expectSchedulable(className string, nodes ...string) {
	s.Helper()
	var got []string
	class := memory.Find[*nodev1.RuntimeClass](s.world, className)
	for _, node := range s.nodes() {
		if class != nil && labels.SelectorFromValidatedSet(class.Scheduling.NodeSelector).Matches(labels.Set(node.Labels)) {
			got = append(got, node.Name)
		}
	}
	s.expectSet("nodes for "+className, got, nodes...)
}

// begun lists the nodes on which a step has begun.
func (s *scene) begun(step nodehost.Step) (nodes []string) {
	for _, node := range s.nodes() {
		if s.world.Host(node.Name).Count(step) > 0 {
			nodes = append(nodes, node.Name)
		}
	}
	return nodes
}

func (s *scene) expectBegun(step nodehost.Step, nodes ...string) {
	s.Helper()
	s.expectSet("nodes that began "+string(step), s.begun(step), nodes...)
}

// expectJournal checks the steps that have begun on a node. A step that is tried again counts once.
func (s *scene) expectJournal(node string, want ...nodehost.Step) {
	s.Helper()
	got := slices.Compact(slices.Clone(s.world.Host(node).Journal))
	s.must(unless(slices.Equal(got, want), "%s saw %v, want %v", node, got, want))
}

// expectNoWritesTo checks that the manager has left an object alone.
func (s *scene) expectNoWritesTo(object client.Object) {
	s.Helper()
	for _, write := range s.world.Writes {
		isSame := memory.KindOf(write.Object()) == memory.KindOf(object) && write.Object().GetName() == object.GetName()
		s.must(unless(!isSame, "the manager asked to %s %s", write.Verb(), object.GetName()))
	}
}
