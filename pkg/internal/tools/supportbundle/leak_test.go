package supportbundle

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

func (s secrets) ccRuntime() *v1beta1.CcRuntime {
	return &v1beta1.CcRuntime{
		ObjectMeta: metav1.ObjectMeta{Name: "kata", Annotations: map[string]string{v1beta1.AnnotationRetry: s.new("the retry annotation")}},
		Spec: v1beta1.CcRuntimeSpec{
			RuntimeName: v1beta1.RuntimeKata,
			Attestation: &v1beta1.Attestation{KBS: &v1beta1.KeyBroker{URL: "https://kbs.example"}},
			Config: v1beta1.InstallConfig{
				PayloadImage:   "registry.example/kata:4.1.0",
				RuntimeClasses: []v1beta1.RuntimeClass{{Name: "kata-qemu-coco-dev"}},
				EnvironmentVariables: []corev1.EnvVar{
					{Name: "DECRYPT_CONFIG"}, {Name: "AGENT_HTTPS_PROXY", Value: "http://ann:" + s.new("the proxy") + "@proxy.example:3128"},
				},
			},
		},
	}
}

func expectText(t *testing.T, files map[string]string, wanted map[string][]string) {
	t.Helper()
	for name, texts := range wanted {
		for _, text := range texts {
			if !strings.Contains(files[name], text) {
				t.Errorf("%s lacks %q:\n%s", name, text, files[name])
			}
		}
	}
}

func (s secrets) expectNoneIn(t *testing.T, files map[string]string) {
	t.Helper()
	for name, content := range files {
		for secret := range secretsIn(name + "\n" + content) {
			t.Errorf("%s holds the secret of %s", name, s[secret])
		}
	}
}

func TestNoPlantedSecretReachesTheBundle(t *testing.T) {
	const custom, kataConfig = "custom payload", "Spec.Config.RuntimeClasses.KataConfig"
	for name, c := range map[string]struct {
		world      *memory.Cluster
		acceptable func(*v1beta1.CcRuntime) bool
		// spread are places whose secret the planner must have copied to another object, or the test shows nothing.
		spread []string
		kept   map[string][]string
	}{
		"MachineConfig": {memory.NewOpenShift(), suitsMachineConfig,
			[]string{"the proxy", kataConfig, "Spec.OpenShift.KernelArguments", "Spec.Attestation.InitData"}, map[string][]string{
				"cluster/ccruntimes.yaml": {"registry.example/kata:4.1.0", "hypervisor.qemu.kernel_params",
					"DECRYPT_CONFIG", "http://REDACTED@proxy.example:3128", "reason: Installed", "console=REDACTED"},
				"cluster/machineconfigs.yaml": {
					"path: /etc/ccruntime/nodespec.json", "sha256: ", "size: ", "ccruntime-install.service", "site.key=REDACTED",
				},
				"cluster/machineconfigpools.yaml": {"name: rendered-worker-"},
				"cluster/nodes.yaml":              {`"verdict":"proved"`, "machineconfiguration.openshift.io/state: Done"},
				"operator/configmaps.yaml":        {`"outcome": "Good"`, `"path": "/etc/ccruntime/nodespec.json"`, "kata-qemu-coco-dev"},
			}},
		"DaemonSet": {memory.New(), suitsDaemonSet, []string{"the proxy", kataConfig, "Spec.Rollout.Canary.Command"}, map[string][]string{
			"operator/configmaps.yaml": {"nodespec.json", "hypervisor.qemu.kernel_params", "http://REDACTED@proxy.example:3128"},
			"operator/daemonsets.yaml": {"/ccruntime/ccruntime-node", "- apply", "- --spec", "registry.example/ccruntime:1"},
		}},
		custom: {memory.New(), suitsCustomPayload,
			[]string{"the proxy", "Spec.Config.InstallCmd", "Spec.Config.EnvironmentVariables.Value"}, map[string][]string{
				"operator/daemonsets.yaml": {"DECRYPT_CONFIG", "value: qemu-coco-dev"},
			}},
		"invalid spec": {memory.New(), func(*v1beta1.CcRuntime) bool { return true }, nil, map[string][]string{
			"cluster/ccruntimes.yaml": {"reason: InvalidSpec"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := secrets{}
			cr := s.ccRuntime()
			if name == custom {
				config := &cr.Spec.Config
				config.InstallCmd, config.UninstallCmd = []string{"install.sh"}, []string{"uninstall.sh"}
				config.InstallDoneLabel = map[string]string{"example.com/kata": "true"}
				config.UninstallDoneLabel = map[string]string{"example.com/kata": "cleanup"}
			}
			s.plant(cr, c.acceptable)
			// A payload may print any value of its spec, and a message may quote it.
			echo := "saw " + strings.Join(slices.Sorted(maps.Keys(s)), " and ")
			objects := rollOut(t, c.world, cr)
			s.expectSpread(t, objects, c.spread)

			spec, err := json.Marshal(cr.Spec)
			check(t, err)
			objects = append(objects, &corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: names.DefaultNamespace, Name: "echo"}, Message: echo})
			for _, object := range objects {
				annotations := map[string]string{"kapp.k14s.io/original": string(spec), "example.com/note": s.new("an annotation")}
				maps.Copy(annotations, object.GetAnnotations())
				object.SetAnnotations(annotations)
			}
			b := gather(t, objects...)
			b.AddText("echo.log", echo, nil)
			files := unpack(t, b)
			s.expectNoneIn(t, files)
			expectText(t, files, c.kept)
		})
	}
}

func (s secrets) expectSpread(t *testing.T, objects []client.Object, places []string) {
	t.Helper()
	derived, err := json.Marshal(slices.DeleteFunc(slices.Clone(objects), func(o client.Object) bool { return memory.KindOf(o) == v1beta1.Kind }))
	check(t, err)
	found := map[string]bool{}
	for secret := range secretsIn(string(derived)) {
		found[s[secret]] = true
	}
	for _, place := range places {
		if !found[place] {
			t.Errorf("no object that the planner made holds the secret of %s", place)
		}
	}
}
