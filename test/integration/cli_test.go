package integration

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
)

// younger sorts first, so that only its age can make it lose.
const younger = "a-younger"

// planTogether runs `ccruntime plan` on a directory with a file for each CcRuntime. It returns
// the names of those that a conflict blocks, and checks that the exit code agrees.
func (s *scene) planTogether(runtimes ...*v1beta1.CcRuntime) (conflicting []string) {
	s.Helper()
	dir := s.TempDir()
	for _, cr := range runtimes {
		s.must(os.WriteFile(filepath.Join(dir, cr.Name+".json"), []byte(s.toJSON(cr)), 0o600))
	}
	out, failure := s.Ccruntime(s.Context(), "", "plan", "-f", dir, "-o", "json")
	var answer struct {
		Plans []struct {
			Name    string
			Blocked []struct{ Reason string }
		}
	}
	s.must(json.Unmarshal([]byte(out), &answer))
	s.expect(len(answer.Plans) == len(runtimes), "want a plan for each CcRuntime, got %s", out)
	for _, plan := range answer.Plans {
		if len(plan.Blocked) > 0 && plan.Blocked[0].Reason == v1beta1.ReasonConflict {
			conflicting = append(conflicting, plan.Name)
		}
	}
	s.expect((failure != nil) == (len(conflicting) > 0), "plan ended with %v, and the conflicts are %v", failure, conflicting)
	return conflicting
}

func TestPlanChecksSeveralRuntimesAgainstEachOther(t *testing.T) {
	s := onOpenShift(t, subset(1, 2)...)
	first := kata(selecting(chosen))
	apart := kata(named("second"), selecting("!kata"), classes(clh))
	s.expectSet("conflicts on separate nodes", s.planTogether(first, apart))
	s.expectSet("conflicts over a class", s.planTogether(first, kata(named("second"), selecting("!kata"))), "second")
	s.expectSet("conflicts over a node", s.planTogether(first, kata(named("second"), classes(clh))), "second")

	// The cluster's CcRuntime does not conflict with the new one, but its edit does.
	s.install(first, "worker-0")
	s.rest()
	newcomer := kata(named(younger), selecting("!kata"), classes(clh))
	s.expectSet("conflicts before the edit", s.planTogether(kata(selecting(chosen)), newcomer))
	s.expectSet("conflicts with the edit", s.planTogether(kata(selecting(chosen), classes(qemu, clh)), newcomer), younger)
}

const mirrorSetKind = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: imagedigestmirrorsets.config.openshift.io},
  spec: {group: config.openshift.io, scope: Cluster, names: {kind: ImageDigestMirrorSet, plural: imagedigestmirrorsets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestPlanSaysThatGuestsWouldIgnoreTheClustersMirrors(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	s.kubectl("---\n"+mirrorSetKind, "apply", "-f", "-")
	s.kubectl("", "wait", "crd/imagedigestmirrorsets.config.openshift.io", "--for=condition=Established")
	s.await(func() error {
		_, err := s.Kubectl(s.Context(), `{"apiVersion": "config.openshift.io/v1", "kind": "ImageDigestMirrorSet", "metadata": {"name": "site"},
			"spec": {"imageDigestMirrors": [{"source": "quay.io", "mirrors": ["mirror.example.com/quay"]}]}}`, "apply", "-f", "-")
		return err
	})
	s.await(func() error {
		out, err := s.Ccruntime(s.Context(), s.toJSON(kata(classes("kata-qemu-coco-dev"))), "plan", "-f", "-")
		if err == nil && !strings.Contains(out, `[{"source":"quay.io","mirrors":["mirror.example.com/quay"]}]`) {
			err = errors.New("plan does not give the setting: " + out)
		}
		return err
	})
}

func TestTheControllerWritesWhatRenderPrints(t *testing.T) {
	s := onOpenShift(t, cluster.Workers(1)...)
	cr := kata(classes(qemu, clh), func(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.KernelArguments = []string{"kvm_intel.tdx=1"} })
	manifests, err := s.Ccruntime(s.Context(), s.toJSON(cr), "render", "-f", "-", "--installer-image", installerV1)
	s.must(err)
	s.kubectl(manifests, "apply", "--dry-run=server", "-f", "-")
	var rendered mcfgv1.MachineConfig
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.Contains(document, "kind: MachineConfig\n") {
			s.must(yaml.Unmarshal([]byte(document), &rendered))
		}
	}
	s.install(cr, "worker-0")
	written := s.config(rendered.Name).Spec
	s.expect(s.toJSON(written) == s.toJSON(rendered.Spec), "the controller wrote\n%s\nand render printed\n%s", s.toJSON(written), s.toJSON(rendered.Spec))
}

func TestTheAPIServerTakesTheManifestsOfANewKeyBroker(t *testing.T) {
	s := onOpenShift(t)
	dir := s.TempDir()
	_, err := s.Ccruntime(s.Context(), "", "trustee", "init", "--output-dir", dir, "--url", "https://kbs.example.com")
	s.must(err)
	s.kubectl("", "apply", "-f", filepath.Join(dir, "broker.yaml"))
	// Where the level is restricted, a Deployment whose pods would be refused gets a warning.
	s.kubectl("", "label", "namespace", "trustee", "pod-security.kubernetes.io/warn=restricted")
	s.kubectl("", "--warnings-as-errors", "--namespace=trustee", "rollout", "restart", "deployment/kbs")
}
