package rollout

import (
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

func worldWithRecord(t *testing.T, edit *strings.Replacer) *world {
	data, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, readyNode("a", "worker")).withPools()
	fleet.Find(w.Pools, "worker").Spec.Configuration.Source = []corev1.ObjectReference{{Name: "50-ccruntime-worker"}}
	w.ConfigMaps = []corev1.ConfigMap{{
		ObjectMeta: metav1.ObjectMeta{Name: "ccruntime-kata-machineconfig"},
		Data:       map[string]string{"record.json": edit.Replace(string(data))},
	}}
	w.settle()
	return w
}

func TestAVersion1RecordRestoresItsMachineConfigWhileANewSpecAwaitsPreflight(t *testing.T) {
	w := worldWithRecord(t, strings.NewReplacer())
	w.expect("InProgress/Preflight")
	config := fleet.Find(w.MachineConfigs, "50-ccruntime-worker")
	if config == nil || !slices.Equal(config.Spec.KernelArguments, []string{"nohibernate"}) ||
		config.Annotations[v1beta1.AnnotationInstallerImage] != "example.com/installer:0" {
		t.Errorf("the MachineConfig is %+v, want the record's", config)
	}
	if stored := w.ConfigMaps[0].Data["record.json"]; !strings.Contains(stored, "0123456789abcdef") || !strings.HasPrefix(stored, `{"version":3,`) {
		t.Errorf("the record lost its history, or was not migrated: %s", stored)
	}
}

func TestANewerRecordIsLeftAlone(t *testing.T) {
	w := worldWithRecord(t, strings.NewReplacer(`"version": 1`, `"version": 4`))
	if w.plan.Problem == nil || !strings.Contains(w.plan.Problem.Message, "format 4") || len(w.MachineConfigs)+len(w.DaemonSets) > 0 {
		t.Errorf("want a refusal and no writes; have %+v", w.plan)
	}
}

func TestAVersion1ReportKeepsANodeLabelledWithNoPod(t *testing.T) {
	w := newWorld(t, readyNode("a"))
	w.node("a").Annotations = map[string]string{v1beta1.AnnotationReport: `{"version":1,"action":"apply","ok":true,"revision":"0123456789abcdef",` +
		`"classes":[{"name":"kata-qemu","ready":true}],"features":{"kvm":"supported"},"owner":"kata","task":"apply-0123456789ab"}`}
	w.settle()
	if labels := w.node("a").Labels; labels[classLabel] != "true" || labels[v1beta1.LabelPrefixFeature+"kvm"] != "true" {
		t.Errorf("labels are %v", labels)
	}
}

func TestAnEditThatOnlyContainerdReadsChangesNoMachineConfig(t *testing.T) {
	w := newWorld(t, readyNode("a", "worker")).withPools()
	w.cr.Spec.Rollout.SkipPreflight = true
	w.settle()
	w.cr.Spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: "kata-qemu", Snapshotter: "erofs"}}
	writesConfig := func(step fleet.Step) bool { return step.Kind() == "MachineConfig" }
	if plan := w.next(); slices.ContainsFunc(plan.Steps, writesConfig) || plan.Update != nil {
		t.Errorf("a snapshotter brings the steps %v and the update %v", plan.Steps, plan.Update)
	}
	w.cr.Spec.Config.RuntimeClasses[0].Snapshotter = "nydus"
	if plan := w.next(); !slices.ContainsFunc(plan.Steps, writesConfig) {
		t.Errorf("nydus implies guest pull, which CRI-O reads, and brings only the steps %v", plan.Steps)
	}
}
