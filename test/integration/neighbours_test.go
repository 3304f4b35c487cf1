package integration

import (
	"fmt"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

// pauseByPatch pauses a pool as `oc patch` does, and returns the API server's warnings.
func (s *scene) pauseByPatch(pool string, paused bool) string {
	s.Helper()
	var warnings strings.Builder
	config := rest.CopyConfig(s.Config)
	config.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	admin, err := client.New(config, client.Options{Scheme: controlplane.Scheme})
	s.must(err)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"paused":%t}}`, paused))
	s.must(admin.Patch(s.Context(), s.pool(pool), patch))
	return warnings.String()
}

func (s *scene) awaitOurPause(holds bool) {
	s.Helper()
	s.await(func() error {
		isShown := meta.IsStatusConditionTrue(s.runtime().Status.Conditions, v1beta1.ConditionPoolPaused)
		return unless(isShown == holds, "the status shows our pause: %t", isShown)
	})
}

// Only an API server keeps field managers, and admits a request that changes nothing.
func TestAnAdminsPauseOnTopOfOursIsKeptOrAnswered(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.install(kata(selecting(chosen)), "worker-0")
	s.pauseByPatch(mco.Worker, true)
	s.awaitOurPause(true)
	s.await(func() error {
		return mentions("the warnings", s.pauseByPatch(ownPool, true), "changed nothing", `{"openshift":{"paused":true}}`)
	})
	s.pauseByPatch(mco.Worker, false)
	s.awaitOurPause(false)
	s.expect(!s.pool(ownPool).Spec.Paused, "our pool has not followed the worker pool")

	s.pauseByPatch(mco.Worker, true)
	s.awaitOurPause(true)
	pause := fmt.Sprintf(`{apiVersion: %s, kind: MachineConfigPool, metadata: {name: %s}, spec: {paused: true}}`, mcfgv1.GroupVersion, ownPool)
	s.kubectl(pause, "apply", "--server-side", "-f", "-")
	s.pauseByPatch(mco.Worker, false)
	s.await(func() error {
		return unless(s.pool(ownPool).Annotations[v1beta1.AnnotationPaused] == "", "we have not given up our pause")
	})
	s.expect(s.pool(ownPool).Spec.Paused, "the admin's pause was lifted")
}

// serve adds a kind that takes any fields. It returns once the kind is served.
func (s *scene) serve(group, version, kind, scope string) {
	s.Helper()
	plural := strings.ToLower(kind) + "s"
	crd := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s}, spec: {
	  group: %[2]s, scope: %s, names: {kind: %s, plural: %[1]s}, versions: [{name: %[5]s, served: true, storage: true,
	  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, group, scope, kind, version)
	s.kubectl(strings.ReplaceAll(crd, "\t", ""), "apply", "-f", "-")
	s.await(func() error {
		_, err := s.Kubectl(s.Context(), "", "get", plural+"."+group)
		return err
	})
}

const neighbours = `{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Namespace, metadata: {name: openshift-cluster-node-tuning-operator}},
  {apiVersion: tuned.openshift.io/v1, kind: Tuned, metadata: {name: openshift-node-performance-fast, namespace: openshift-cluster-node-tuning-operator},
   spec: {recommend: [{priority: 20, machineConfigLabels: {machineconfiguration.openshift.io/role: worker}}]}},
  {apiVersion: performance.openshift.io/v2, kind: PerformanceProfile, metadata: {name: fast}, spec: {nodeSelector: {node-role.kubernetes.io/worker: ""}}},
  {apiVersion: kataconfiguration.openshift.io/v1, kind: KataConfig, metadata: {name: example-kataconfig}}]}`

func TestTheManagerAndPlanReadOtherOperatorsObjects(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	s.serve("tuned.openshift.io", "v1", "Tuned", "Namespaced")
	s.serve("performance.openshift.io", "v2", "PerformanceProfile", "Cluster")
	s.serve("kataconfiguration.openshift.io", "v1", "KataConfig", "Cluster")
	s.kubectl(neighbours, "apply", "-f", "-")
	// The next test takes over this API server.
	defer s.kubectl("", "delete", "tuneds,performanceprofiles,kataconfigs", "--all", "--all-namespaces")

	named := []string{"PerformanceProfile fast", "Tuned openshift-node-performance-fast", "DaemonSet"}
	plan, err := s.Ccruntime(s.Context(), s.toJSON(kata(selecting(chosen))), "plan", "-f", "-")
	s.expect(err != nil, "plan sees no obstacle")
	s.must(mentions("the plan", plan, named...))
	s.apply(kata(selecting(chosen)))
	s.awaitStalled(v1beta1.ReasonPlacementBlocked, named...)
	s.must(mentions("the warnings", s.toJSON(s.runtime().Status.Warnings), "KataConfig example-kataconfig"))
	s.expectSet("our pools", s.namesOf(&mcfgv1.MachineConfigPoolList{}, "ccruntime"))
}
