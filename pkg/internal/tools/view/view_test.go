package view

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

func mustContain(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func stalled() *v1beta1.CcRuntime {
	cr := &v1beta1.CcRuntime{ObjectMeta: metav1.ObjectMeta{Name: "kata", Generation: 2}}
	cr.Spec.Config.PayloadImage = "r.example/kata:1"
	cr.Status = v1beta1.CcRuntimeStatus{ObservedGeneration: 2, InstallMethod: v1beta1.MethodMachineConfig, Conditions: []metav1.Condition{
		{Type: v1beta1.ConditionReady, Status: metav1.ConditionFalse, Reason: "NoSpace", Message: "c is full"},
		{Type: v1beta1.ConditionStalled, Status: metav1.ConditionTrue},
	}}
	return cr
}

func installed(name string, tdx result.Support) fleet.Status {
	features := result.Features{result.TDX: tdx}
	for _, other := range []result.Feature{result.SNP, result.SEV, result.SE, result.SGX} {
		features[other] = result.Unsupported
	}
	return fleet.Status{
		Name: name, Pool: "worker", Condition: fleet.Condition{State: fleet.Installed},
		Classes: []string{"kata-qemu"}, Report: &result.Report{Result: result.Result{Features: features}},
	}
}

func failed(name, message string) fleet.Status {
	return fleet.Status{Name: name, Pool: "worker", Condition: fleet.Failed.Because("NoSpace", message)}
}

func statusOf(cr *v1beta1.CcRuntime, nodes ...fleet.Status) Statuses {
	return Statuses{[]Status{NewStatus(cr, rollout.Plan{Proposal: fleet.Proposal{Nodes: nodes}})}}
}

func TestStatusPutsProblemsFirstAndTellsUnknownFromNone(t *testing.T) {
	plainHost := installed("b", result.Unsupported)
	plainHost.Report.Classes = []result.Class{{Name: "kata-qemu", Ready: true}, {Name: "kata-qemu-tdx", Message: "no TDX"}}
	status := statusOf(stalled(), installed("a", result.Supported), plainHost, failed("c", "free 2 GiB"))
	const want = `CcRuntime:  kata
Ready:      False (NoSpace)
Message:    c is full
Method:     MachineConfig
Payload:    r.example/kata:1
Nodes:      2 Installed, 1 Failed

NODE  POOL    PHASE      HANDLERS   TEE      REASON
c     worker  Failed     -          unknown  NoSpace
a     worker  Installed  kata-qemu  tdx      -
b     worker  Installed  kata-qemu  none     -

Problems
  c: free 2 GiB

Unavailable classes
  b: kata-qemu-tdx: no TDX
`
	if diff := cmp.Diff(want, status.Text(Style{})); diff != "" {
		t.Error(diff)
	}
	coloured := status.Text(Style{Colour: true})
	mustContain(t, coloured, "\x1b[31mFailed\x1b[0m")
	if diff := cmp.Diff(want, regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "")); diff != "" {
		t.Errorf("colour moves the text: %s", diff)
	}
	data, err := json.Marshal(status)
	if err != nil {
		t.Fatal(err)
	}
	mustContain(t, string(data), `"tee":["tdx"]`, `"tee":[]`, `"tee":null`)
}

func TestAThousandNodesFitOnAScreen(t *testing.T) {
	var nodes []fleet.Status
	for i := range 1000 {
		name := fmt.Sprintf("worker-%03d", i)
		if i >= 900 {
			nodes = append(nodes, failed(name, fmt.Sprintf("free %d MiB", i)))
		} else {
			nodes = append(nodes, installed(name, result.Supported))
		}
	}
	status := statusOf(stalled(), nodes...)
	text := status.Text(Style{})
	if lines := strings.Count(text, "\n"); lines > 30 {
		t.Errorf("%d lines:\n%s", lines, text)
	}
	mustContain(t, text, "900 Installed, 100 Failed", "worker-900 and 99 more", "worker-000 and 899 more", "worker-900: free 900 MiB", "and 90 more; --all")
	mustContain(t, status.Text(Style{All: true}), "\nworker-899 ", "worker-999: free 999 MiB")
}

func TestAnOldVerdictIsNotShownForANewSpec(t *testing.T) {
	cr := stalled()
	cr.Generation++
	mustContain(t, statusOf(cr).Text(Style{}), "Unknown (the manager has not acted on this spec")
}

func TestWaitingEndsOnceAttestationHasAnAnswer(t *testing.T) {
	const yes, no, unknown = metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown
	for _, c := range []struct {
		name            string
		ready, attested metav1.ConditionStatus
		reason          string
		edited          bool
		over, fails     bool
	}{
		{name: "fetched", ready: yes, attested: yes, reason: v1beta1.ReasonResourceFetched, over: true},
		{name: "refused", ready: yes, attested: no, reason: v1beta1.ReasonResourceNotFetched, over: true, fails: true},
		{name: "refused in a rollout", ready: no, attested: no, reason: v1beta1.ReasonResourceNotFetched, over: true, fails: true},
		{name: "refused under an earlier spec", ready: yes, attested: no, reason: v1beta1.ReasonResourceNotFetched, edited: true},
		{name: "being fetched", ready: yes, attested: unknown, reason: v1beta1.ReasonCanary},
		{name: "no canary can try", ready: yes, attested: unknown, reason: v1beta1.ReasonNotTried, over: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			cr := stalled()
			cr.Status.Conditions = []metav1.Condition{
				{Type: v1beta1.ConditionReady, Status: c.ready},
				{Type: v1beta1.ConditionAttested, Status: c.attested, Reason: c.reason, Message: "the cause"},
			}
			if c.edited {
				cr.Generation++
			}
			over, err := statusOf(cr).Outcome()
			if over != c.over || (err != nil) != c.fails {
				t.Fatalf("over is %t, with the error %v", over, err)
			}
			if c.fails {
				mustContain(t, err.Error(), "kata", c.reason, "the cause")
			}
			if c.attested == unknown {
				mustContain(t, statusOf(cr).Text(Style{}), "Unknown (the cause)")
			}
		})
	}
}

func TestABadSpecDoesNotHideTheInstalledNodes(t *testing.T) {
	cr := stalled()
	cr.Status.InstallationStatus.Completed.CompletedNodesList = []string{"a"}
	cr.Status.InstallationStatus.Failed.FailedNodesList = []v1beta1.FailedNode{{Name: "c", Error: "free 2 GiB"}}
	mustContain(t, Statuses{[]Status{NewStatus(cr, rollout.Plan{Frozen: true})}}.Text(Style{}), "1 Installed, 1 Failed", "c: free 2 GiB")
}

func TestANodeCannotWriteToTheTerminal(t *testing.T) {
	if text := statusOf(stalled(), failed("a", "x\x1b[2J\ry")).Text(Style{}); strings.ContainsAny(text, "\x1b\r") {
		t.Errorf("%q", text)
	}
}

func TestProposeKeepsWhatApplyWouldKeep(t *testing.T) {
	now, live := metav1.Unix(100, 0), stalled()
	live.Annotations = map[string]string{v1beta1.AnnotationRetry: "1"}
	if cr, action := Propose(live, nil, false, now); action != Create || cr.Status.InstallMethod != "" || !cr.CreationTimestamp.Equal(&now) {
		t.Errorf("a file saved elsewhere gave %s of %+v", action, cr)
	}
	file := &v1beta1.CcRuntime{Spec: live.Spec}
	if _, action := Propose(file, live, false, now); action != Keep {
		t.Errorf("the same spec gave %s", action)
	}
	file.Spec.Config.Debug = true
	cr, action := Propose(file, live, false, now)
	editsOnlyTheCopy := cr.Spec.Config.Debug && !live.Spec.Config.Debug
	keepsTheRest := cr.Annotations[v1beta1.AnnotationRetry] == "1" && cr.Status.InstallMethod != ""
	if action != Update || !editsOnlyTheCopy || !keepsTheRest {
		t.Errorf("an edit gave %s of %+v", action, cr)
	}
	if cr, action := Propose(file, live, true, now); action != Delete || cr.DeletionTimestamp == nil || cr.Spec.Config.Debug {
		t.Errorf("a deletion gave %s of %+v", action, cr)
	}
}

func specWith(image string) nodespec.Spec {
	class := nodespec.Class{Name: "kata-qemu", HTTPSProxy: "http://ann:hunter2@" + image}
	return nodespec.Spec{Version: 1, PayloadImage: image, Classes: []nodespec.Class{class}}
}

func planOf(t *testing.T, cr *v1beta1.CcRuntime, plan rollout.Plan, cluster *fleet.Cluster) Plan {
	t.Helper()
	p, err := NewPlan(cr, Update, plan, cluster)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPlanShowsWhatChangesInAMachineConfig(t *testing.T) {
	build := func(spec nodespec.Spec, role string) fleet.Object {
		config, err := machineconfig.Build(spec, machineconfig.Options{Role: role})
		if err != nil {
			t.Fatal(err)
		}
		return config
	}
	old, next := specWith("r.example/kata:1"), specWith("r.example/kata:2")
	next.KernelArguments = []string{"kvm_intel.tdx=1"}
	plan := rollout.Plan{Method: v1beta1.MethodMachineConfig}
	plan.Proposal = fleet.Proposal{
		Preview: []fleet.Step{{Before: build(old, "worker"), After: build(next, "worker")}},
		Nodes: []fleet.Status{
			{Name: "a", Pool: "worker", Disruption: fleet.Reboot}, {Name: "b", Pool: "worker"},
			{Name: "c", Condition: fleet.Blocked.Because("Conflict", "is taken")},
		},
	}
	p := planOf(t, stalled(), plan, &fleet.Cluster{})
	text := p.Text(Style{}, true)
	mustContain(t, text, "reboot  a (", "update  MachineConfig  50-ccruntime-worker", "--- "+hostpath.NodeSpec, "\n+kvm_intel.tdx=1\n",
		`-  "payloadImage": "r.example/kata:1"`, `+  "payloadImage": "r.example/kata:2"`, "c: Conflict: is taken", "Plan: 1 reboot, 1 object and")
	if strings.Contains(text, "hunter2") || strings.Contains(text, hostpath.CRIODropIn) {
		t.Errorf("the plan shows a password, or a file that stays the same:\n%s", text)
	}
	if brief := p.Text(Style{}, false); strings.Contains(brief, "@@") {
		t.Errorf("a diff is left:\n%s", brief)
	}

	plan.Preview = []fleet.Step{{Before: build(old, "worker")}, {After: build(old, "other")}}
	if files := planOf(t, stalled(), plan, &fleet.Cluster{}).Files; len(files) > 0 {
		t.Errorf("a move to another role changes %+v", files)
	}
}

func TestPlanComparesTheDaemonSetMethodsNodeSpecs(t *testing.T) {
	old, cr := specWith("r.example/kata:1"), stalled()
	cr.Status.Revision = old.Revision()
	cluster := &fleet.Cluster{ConfigMaps: []corev1.ConfigMap{
		{Data: map[string]string{"nodespec.json": string(specWith("r.example/other:1").Encode())}},
		{Data: map[string]string{"nodespec.json": string(old.Encode())}},
	}}
	plan := rollout.Plan{
		Method: v1beta1.MethodDaemonSet, Resolved: resolve.Resolved{Spec: specWith("r.example/kata:2")},
		Proposal: fleet.Proposal{Nodes: []fleet.Status{{Name: "a", Disruption: fleet.Restart}}},
	}
	mustContain(t, planOf(t, cr, plan, cluster).Text(Style{}, true),
		"restart runtime  a", `-  "payloadImage": "r.example/kata:1"`, "0 reboots, at most 1 runtime restart")
}
