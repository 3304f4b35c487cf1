package sequence

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// group is an autoscaled group as one of the guide's manifests describes it.
type group struct {
	template memory.Template
	// promised are the labels that its autoscaler takes a new node to have.
	promised    labels.Set
	isOpenShift bool
}

// guideManifest has the fields that matter of each kind in the guide but MachineSet.
type guideManifest struct {
	metav1.TypeMeta
	Spec struct {
		Template struct {
			Metadata struct{ Labels labels.Set }
			Spec     struct{ StartupTaints []corev1.Taint }
		}
		NodeLabels labels.Set
		Taints     []corev1.Taint
	}
	ManagedNodeGroups []struct {
		Labels           labels.Set
		Taints           []corev1.Taint
		PropagateASGTags bool
	}
}

func readGroup(t *testing.T, document string) (string, group) {
	t.Helper()
	var m guideManifest
	if err := yaml.Unmarshal([]byte(document), &m); err != nil {
		t.Fatal(err)
	}
	var g group
	switch m.APIVersion {
	case "karpenter.sh/v1":
		g.template.Labels, g.template.Taints = m.Spec.Template.Metadata.Labels, m.Spec.Template.Spec.StartupTaints
		g.promised = g.template.Labels
	case "eksctl.io/v1alpha5":
		g.template.Labels, g.template.Taints = m.ManagedNodeGroups[0].Labels, m.ManagedNodeGroups[0].Taints
		if m.ManagedNodeGroups[0].PropagateASGTags {
			g.promised = g.template.Labels
		}
	case "hypershift.openshift.io/v1beta1":
		g.template.Labels, g.template.Taints = m.Spec.NodeLabels, m.Spec.Taints
		g.promised = g.template.Labels
	case machinev1.GroupVersion.String():
		g = readMachineSet(t, document)
	default:
		t.Fatalf("the guide has a manifest of %s, which this test cannot follow", m.APIVersion)
	}
	return m.APIVersion, g
}

func readMachineSet(t *testing.T, document string) group {
	t.Helper()
	var set machinev1.MachineSet
	var provider struct{ UserDataSecret corev1.LocalObjectReference }
	err := yaml.UnmarshalStrict([]byte(document), &set)
	machine := set.Spec.Template.Spec
	capacity, labelsErr := labels.ConvertSelectorToLabelsMap(set.Annotations["capacity.cluster-autoscaler.kubernetes.io/labels"])
	if err := errors.Join(err, labelsErr, json.Unmarshal(machine.ProviderSpec.Value.Raw, &provider)); err != nil {
		t.Fatal(err)
	}
	return group{isOpenShift: true, promised: labels.Merge(machine.Labels, capacity), template: memory.Template{
		Labels: labels.Merge(machine.Labels, workerLabels("")), Taints: machine.Taints,
		Machine:      &memory.Machine{Labels: machine.Labels, Taints: machine.Taints},
		UserDataPool: strings.TrimSuffix(provider.UserDataSecret.Name, "-user-data-managed"),
	}}
}

func TestEachGroupOfTheGuideScalesFromZero(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../../../docs/autoscaling.md")
	if err != nil {
		t.Fatal(err)
	}
	var cr *v1beta1.CcRuntime
	groups := 0
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		if strings.Contains(block[1], "\nkind: CcRuntime\n") {
			cr = &v1beta1.CcRuntime{}
			if err := yaml.UnmarshalStrict([]byte(block[1]), cr); err != nil {
				t.Fatal(err)
			}
			continue
		}
		name, g := readGroup(t, block[1])
		t.Run(name, func(t *testing.T) { scaleFromZero(t, cr, g) })
		groups++
	}
	if groups != 4 {
		t.Errorf("the guide has %d groups", groups)
	}
}

func scaleFromZero(t *testing.T, cr *v1beta1.CcRuntime, g group) {
	s := onKubernetes(t)
	if g.isOpenShift {
		s = onOpenShift(t)
	}
	if cr.Spec.InstallMethod == v1beta1.MethodExternal {
		resolved, _ := resolve.Resolve(cr)
		g.template.BakedSpec, g.template.BakedPayload = resolved.Spec.Encode(), resolved.Spec.PayloadImage
	}
	s.add(cr)
	s.settle()
	s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
	printed := s.previewFile(cr, false).Text(view.Style{}, false)
	for key, value := range g.promised {
		s.must(unless(key == corev1.LabelArchStable || strings.Contains(printed, key+"="+value), "plan does not print %s:\n%s", key, printed))
	}
	for _, taint := range g.template.Taints {
		s.expectWords(printed, []string{taint.ToString()})
	}
	s.expectStatusText(g.template.UserDataPool, classLabel+"=true")

	s.runPod("waiting", qemu, "")
	asked := memory.Find[*corev1.Pod](s.world, "waiting").Spec.NodeSelector
	s.must(unless(labels.SelectorFromValidatedSet(asked).Matches(g.promised), "no autoscaler would add a node for a pod that selects %v", asked))
	s.launch(g.template, threeWorkers...)
	s.settle()
	s.expectServing(qemu, threeWorkers...)
	s.expectCounts(memory.Reboot)
	if !g.isOpenShift {
		s.expectNeverUnlabelled(qemu, threeWorkers...)
	}
	for _, node := range threeWorkers {
		s.scrap(node)
	}
	s.expectStatus(v1beta1.ConditionReady, v1beta1.ReasonScaledToZero)
	s.expectNeverStalled()
}
