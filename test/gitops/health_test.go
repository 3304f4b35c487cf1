// Package gitops runs deploy/gitops with the libraries that Argo CD and Flux are built on. It is
// a module of its own, so that the product does not depend on them.
package gitops

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const root = "../../"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, file string) []byte {
	t.Helper()
	content, err := os.ReadFile(root + file)
	check(t, err)
	return content
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		return lua.LNil
	}
	return table
}

// argoHealth runs the check in Argo CD's Lua, with the base library alone. Argo CD gives a few more, but not the string library.
func argoHealth(t *testing.T, object *unstructured.Unstructured) (status, message string) {
	t.Helper()
	var settings corev1.ConfigMap
	check(t, yaml.UnmarshalStrict(read(t, "deploy/gitops/argocd/health.yaml"), &settings))
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object.Object))
	check(t, state.DoString(settings.Data["resource.customizations.health."+v1beta1.GroupVersion.Group+"_"+v1beta1.Kind]))
	result := state.CheckTable(-1)
	return result.RawGetString("status").String(), result.RawGetString("message").String()
}

func TestArgoCDAndFluxJudgeEachStageOfARollout(t *testing.T) {
	ctx := t.Context()
	plane, err := controlplane.Start(ctx, controlplane.Options{})
	check(t, err)
	t.Cleanup(plane.Stop)
	check(t, plane.Deploy(ctx))
	c, err := cluster.Simulate(ctx, plane, cluster.Options{})
	check(t, err)
	t.Cleanup(c.StopStandIns)
	check(t, c.Join(ctx, cluster.Workers(1)...))
	machine := c.Fleet.Machine("worker-0")
	kubectl := func(args ...string) {
		t.Helper()
		_, err := c.Kubectl(ctx, "", args...)
		check(t, err)
	}
	// expect waits for the Ready condition to have a reason, and then asks both tools.
	expect := func(reason, argo string, flux kstatus.Status) (argoMessage string) {
		t.Helper()
		cr := &unstructured.Unstructured{}
		cr.SetGroupVersionKind(v1beta1.GroupVersion.WithKind(v1beta1.Kind))
		check(t, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) {
			err := c.Client.Get(ctx, client.ObjectKey{Name: "kata"}, cr)
			return reason == "" || readyReason(t, cr) == reason, err
		}))
		computed, err := kstatus.Compute(cr)
		check(t, err)
		status, message := argoHealth(t, cr)
		if status != argo || message == lua.LNil.String() || computed.Status != flux {
			t.Errorf("at %q, Argo CD says %s (%s) and Flux %s; want %s and %s", reason, status, message, computed.Status, argo, flux)
		}
		return message
	}

	kubectl("apply", "--server-side", "-f", root+"deploy/gitops/argocd/runtime")
	expect("", "Progressing", kstatus.InProgressStatus)
	release := machine.Hold(nodehost.Apply)
	manager, err := c.StartManager(context.WithoutCancel(ctx), controlplane.ManagerOptions{})
	check(t, err)
	t.Cleanup(manager.Kill)
	expect(v1beta1.ReasonInstalling, "Progressing", kstatus.InProgressStatus)
	release()
	expect(v1beta1.ReasonInstalled, "Healthy", kstatus.CurrentStatus)

	kubectl("patch", "ccruntime", "kata", "--type=merge", "-p", `{"spec":{"config":{"runtimeClasses":[{"name":"kata-qemu","nodeSelector":{"disk":"ssd"}}]}}}`)
	if message := expect(v1beta1.ReasonInstalled, "Healthy", kstatus.CurrentStatus); !strings.Contains(message, "No node can run kata-qemu") {
		t.Errorf("with a class that selects no node, Argo CD says %q", message)
	}
	kubectl("label", "node", "worker-0", "disk=ssd")

	kubectl("apply", "--server-side", "-f", root+"deploy/gitops/flux/runtime")
	kubectl("patch", "ccruntime", "kata", "--type=merge", "-p", `{"spec":{"suspend":true,"config":{"payloadImage":"r.example/kata:2"}}}`)
	expect(v1beta1.ReasonSuspended, "Suspended", kstatus.FailedStatus)
	machine.Model().BreakShim("r.example/kata:2", "")
	kubectl("patch", "ccruntime", "kata", "--type=merge", "-p", `{"spec":{"suspend":false}}`)
	expect(v1beta1.ReasonTrialFailed, "Degraded", kstatus.FailedStatus)
	kubectl("patch", "ccruntime", "kata", "--type=merge", "-p", `{"spec":{"rollout":{"approval":"Manual"},"config":{"payloadImage":"r.example/kata:3"}}}`)
	expect(v1beta1.ReasonAwaitingApproval, "Suspended", kstatus.FailedStatus)

	// A verdict on an earlier spec counts for nothing.
	manager.Kill()
	kubectl("patch", "ccruntime", "kata", "--type=merge", "-p", `{"spec":{"rollout":{"retry":"again"}}}`)
	expect("", "Progressing", kstatus.InProgressStatus)
}

// readyReason is empty until the status is that of the present spec.
func readyReason(t *testing.T, object *unstructured.Unstructured) string {
	t.Helper()
	var cr v1beta1.CcRuntime
	check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &cr))
	if ready := meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionReady); ready != nil && cr.Status.ObservedGeneration == cr.Generation {
		return ready.Reason
	}
	return ""
}
