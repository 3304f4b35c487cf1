package integration

import (
	"cmp"
	"encoding/json"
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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

func get[T client.Object](s *scene, object T, name string) T {
	s.Helper()
	s.must(s.Client.Get(s.Context(), client.ObjectKey{Name: name}, object))
	return object
}

func list[T client.ObjectList](s *scene, objects T) T {
	s.Helper()
	s.must(s.Client.List(s.Context(), objects))
	return objects
}

func (s *scene) runtime() *v1beta1.CcRuntime   { return get(s, &v1beta1.CcRuntime{}, runtimeName) }
func (s *scene) node(name string) *corev1.Node { return get(s, &corev1.Node{}, name) }
func (s *scene) pool(name string) *mcfgv1.MachineConfigPool {
	return get(s, &mcfgv1.MachineConfigPool{}, name)
}

func (s *scene) exists(object client.Object, name string) bool {
	s.Helper()
	err := s.Client.Get(s.Context(), client.ObjectKey{Name: name}, object)
	if !apierrors.IsNotFound(err) {
		s.must(err)
	}
	return err == nil
}

// namesOf lists the objects of a kind whose names hold a text.
func (s *scene) namesOf(objects client.ObjectList, text string, options ...client.ListOption) (names []string) {
	s.Helper()
	s.must(s.Client.List(s.Context(), objects, options...))
	s.must(meta.EachListItem(objects, func(object runtime.Object) error {
		if name := object.(client.Object).GetName(); strings.Contains(name, text) {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

func (s *scene) ourConfigs() []string { return s.namesOf(&mcfgv1.MachineConfigList{}, "-ccruntime-") }

// schedulable lists the nodes that a pod of a class could land on.
func (s *scene) schedulable(class string) []string {
	s.Helper()
	runtimeClass := &nodev1.RuntimeClass{}
	if !s.exists(runtimeClass, class) {
		return nil
	}
	selector := labels.SelectorFromSet(cmp.Or(runtimeClass.Scheduling, &nodev1.Scheduling{}).NodeSelector)
	return s.namesOf(&corev1.NodeList{}, "", client.MatchingLabelsSelector{Selector: selector})
}

func sameSet(what string, got, want []string) error {
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	return unless(slices.Equal(got, want), "%s: %v, want %v", what, got, want)
}

func (s *scene) expectSet(what string, got []string, want ...string) {
	s.Helper()
	if err := sameSet(what, got, want); err != nil {
		s.Error(err)
	}
}

func (s *scene) awaitSchedulable(class string, nodes ...string) {
	s.Helper()
	s.await(func() error { return sameSet("nodes for "+class, s.schedulable(class), nodes) })
}

func mentions(what, text string, parts ...string) (err error) {
	for _, part := range parts {
		err = errors.Join(err, unless(strings.Contains(text, part), "%s %q lacks %q", what, text, part))
	}
	return err
}

// hasReason checks the Ready condition of the current generation.
func hasReason(cr *v1beta1.CcRuntime, reason string, parts ...string) error {
	ready := meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionReady)
	if ready == nil || cr.Status.ObservedGeneration != cr.Generation {
		return fmt.Errorf("generation %d has no status", cr.Generation)
	}
	if ready.Reason != reason {
		return fmt.Errorf("the reason is %s (%s), want %s", ready.Reason, ready.Message, reason)
	}
	return mentions("the message", ready.Message, parts...)
}

// awaitReason waits for a reason whose message holds all the parts, and returns the message.
func (s *scene) awaitReason(reason string, parts ...string) string {
	s.Helper()
	return s.awaitReasonOf(runtimeName, "", reason, parts...)
}

// awaitStalled also wants the Stalled condition.
func (s *scene) awaitStalled(reason string, parts ...string) string {
	s.Helper()
	return s.awaitReasonOf(runtimeName, v1beta1.ConditionStalled, reason, parts...)
}

func (s *scene) awaitReasonOf(name, condition, reason string, parts ...string) string {
	s.Helper()
	var cr *v1beta1.CcRuntime
	s.await(func() error {
		cr = get(s, &v1beta1.CcRuntime{}, name)
		return cmp.Or(hasReason(cr, reason, parts...),
			unless(condition == "" || meta.IsStatusConditionTrue(cr.Status.Conditions, condition), "%s is not True", condition))
	})
	return meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionReady).Message
}

// awaitFailed waits until the status lists a node as failed, with an error that holds all the parts.
func (s *scene) awaitFailed(node string, parts ...string) {
	s.Helper()
	s.await(func() error {
		status := s.runtime().Status
		for _, failed := range slices.Concat(status.InstallationStatus.Failed.FailedNodesList, status.UnInstallationStatus.Failed.FailedNodesList) {
			if failed.Name == node {
				return mentions("the node's error", failed.Error, parts...)
			}
		}
		return fmt.Errorf("%s is not listed as failed", node)
	})
}

func (s *scene) awaitCompleted(nodes ...string) {
	s.Helper()
	s.await(func() error {
		return sameSet("completed nodes", s.runtime().Status.InstallationStatus.Completed.CompletedNodesList, nodes)
	})
}

// awaitInstalled waits until the CcRuntime is Ready, exactly these nodes have it, and the others have no trace of it.
func (s *scene) awaitInstalled(nodes ...string) {
	s.Helper()
	s.await(func() error { return s.isInstalled(nodes) })
}

func (s *scene) isInstalled(nodes []string) error {
	cr := s.runtime()
	err := cmp.Or(hasReason(cr, v1beta1.ReasonInstalled), sameSet("completed nodes", cr.Status.InstallationStatus.Completed.CompletedNodesList, nodes))
	if err != nil {
		return err
	}
	for _, node := range list(s, &corev1.NodeList{}).Items {
		switch revision := s.machine(node.Name).Host.Revision(); {
		case !slices.Contains(nodes, node.Name):
			err = errors.Join(err, s.isClean(&node))
		case !cr.Status.CustomPayload:
			err = errors.Join(err, unless(revision == cr.Status.Revision, "%s has revision %q, want %q", node.Name, revision, cr.Status.Revision),
				unless(node.Labels[doneLabel] == "true", "%s lacks %s", node.Name, doneLabel))
		}
	}
	return cmp.Or(err, s.isMCOIdle())
}

func (s *scene) isMCOIdle() error {
	if s.MCO == nil {
		return nil
	}
	idle, err := s.MCO.Idle(s.Context())
	return cmp.Or(err, unless(idle, "the MCO is at work"))
}

func (s *scene) isClean(node *corev1.Node) error {
	var traces []string
	for _, key := range slices.Concat(slices.Collect(maps.Keys(node.Labels)), slices.Collect(maps.Keys(node.Annotations))) {
		if regexp.MustCompile(`ccruntime|katacontainers|confidentialcontainers|^cc-`).MatchString(key) {
			traces = append(traces, key)
		}
	}
	if host := s.machine(node.Name).Host; host.Revision() != "" || slices.ContainsFunc(host.Handlers(), isKata) {
		traces = append(traces, "files or handlers")
	}
	return unless(len(traces) == 0, "%s has %v", node.Name, traces)
}

func isKata(handler string) bool { return strings.HasPrefix(handler, "kata") }

func (s *scene) awaitGone(name string) {
	s.Helper()
	s.await(func() error { return unless(!s.exists(&v1beta1.CcRuntime{}, name), "CcRuntime %s exists", name) })
}

// awaitNoTrace waits for the CcRuntime to go. By then all that the manager made must have gone too.
func (s *scene) awaitNoTrace(abandoned ...string) {
	s.Helper()
	s.awaitGone(runtimeName)
	inOurs := client.InNamespace(controlplane.Namespace)
	s.expectSet("DaemonSets", s.namesOf(&appsv1.DaemonSetList{}, "", inOurs))
	s.expectSet("ConfigMaps", s.namesOf(&corev1.ConfigMapList{}, "", inOurs))
	s.expectSet("RuntimeClasses", s.namesOf(&nodev1.RuntimeClassList{}, ""))
	s.expect(!s.exists(&rbacv1.ClusterRoleBinding{}, cluster.PayloadBinding), "the payload's account is still bound")
	for _, node := range list(s, &corev1.NodeList{}).Items {
		if err := s.isClean(&node); err != nil && !slices.Contains(abandoned, node.Name) {
			s.Error(err)
		}
	}
	if s.MCO != nil {
		s.expectSet("pools", s.namesOf(&mcfgv1.MachineConfigPoolList{}, "ccruntime"))
		s.await(func() error { return sameSet("MachineConfigs", s.ourConfigs(), nil) })
	}
}

// expectPlanned checks which reboots `ccruntime plan` predicts for a CcRuntime.
func (s *scene) expectPlanned(cr *v1beta1.CcRuntime, reboots ...string) {
	s.Helper()
	s.expectPlannedWith(nil, cr, reboots...)
}

func (s *scene) expectPlannedWith(flags []string, cr *v1beta1.CcRuntime, reboots ...string) {
	s.Helper()
	out, err := s.Ccruntime(s.Context(), s.toJSON(cr), append([]string{"plan", "-f", "-", "-o", "json"}, flags...)...)
	s.must(err)
	var plan struct {
		Reboots []string `json:"reboots"`
	}
	s.must(json.Unmarshal([]byte(out), &plan))
	s.expectSet("reboots that plan predicts", plan.Reboots, reboots...)
}

// begun lists the machines on which a step has begun at least so many times.
func (s *scene) begun(step nodehost.Step, times int) (nodes []string) {
	for _, machine := range s.Fleet.Machines() {
		if machine.Count(step) >= times {
			nodes = append(nodes, machine.Name)
		}
	}
	return nodes
}

// awaitBegun waits until a step has begun on at least so many machines, and returns them.
func (s *scene) awaitBegun(step nodehost.Step, count int) (nodes []string) {
	s.Helper()
	s.await(func() error {
		nodes = s.begun(step, 1)
		return unless(len(nodes) >= count, "%s has begun on %v, want %d nodes", step, nodes, count)
	})
	return nodes
}

func (s *scene) everyNode() []string { return s.begun("", 0) }

func (s *scene) awaitEvent(kind, reason string) {
	s.Helper()
	s.await(func() error {
		return unless(slices.ContainsFunc(list(s, &corev1.EventList{}).Items, func(event corev1.Event) bool {
			return event.InvolvedObject.Kind == v1beta1.Kind && event.Type == kind && event.Reason == reason
		}), "there is no %s event %s", kind, reason)
	})
}

// expectWave holds a step, starts a change, and checks how many nodes begin it together.
func (s *scene) expectWave(step nodehost.Step, size int, start func()) {
	s.Helper()
	before := map[string]int{}
	for _, machine := range s.Fleet.Machines() {
		before[machine.Name] = machine.Count(step)
	}
	wave := func() []string {
		return slices.DeleteFunc(s.everyNode(), func(name string) bool { return s.machine(name).Count(step) == before[name] })
	}
	defer s.holdAll(step)()
	start()
	s.await(func() error { return unless(len(wave()) >= size, "the wave is %v, want %d nodes", wave(), size) })
	s.rest()
	s.expect(len(wave()) == size, "the wave of %s is %v, want %d nodes", step, wave(), size)
}

func (s *scene) config(name string) *mcfgv1.MachineConfig {
	return get(s, &mcfgv1.MachineConfig{}, name)
}

func (s *scene) expectJournal(node string, want ...nodehost.Step) {
	s.Helper()
	// A pod that starts before its account is bound fails and is rerun.
	got := slices.Compact(s.machine(node).Journal())
	s.expect(slices.Equal(got, want), "%s saw %v, want %v", node, got, want)
}
