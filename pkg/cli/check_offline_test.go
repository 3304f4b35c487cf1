package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/podcheck"
	"github.com/ccruntime/ccruntime/test/podcases"
)

// checkOffline takes the CcRuntime of the pod cases, with pairs of text to replace in it.
func checkOffline(t *testing.T, manifest string, edits []string, flags ...string) invoked {
	t.Helper()
	runtime := filepath.Join(t.TempDir(), "ccruntime.yaml")
	if err := os.WriteFile(runtime, []byte(strings.NewReplacer(edits...).Replace(podcases.File("ccruntime.yaml"))), 0o600); err != nil {
		t.Fatal(err)
	}
	return invoke(t, manifest, append([]string{"ccruntime", "check", "-f", "-", "--runtime", runtime, "--kubeconfig", os.DevNull}, flags...)...)
}

func verdictsIn(t *testing.T, got invoked) []podcheck.Verdict {
	t.Helper()
	var printed struct{ Pods []podcheck.Verdict }
	if err := json.Unmarshal([]byte(got.stdout), &printed); err != nil || len(printed.Pods) == 0 {
		t.Fatalf("%v in %+v", err, got)
	}
	return printed.Pods
}

func expectAnswer(t *testing.T, got invoked, answer, words string) []podcheck.Verdict {
	t.Helper()
	verdicts := verdictsIn(t, got)
	for _, verdict := range verdicts {
		text := verdict.Text()
		if string(verdict.Fits) != answer || !strings.Contains(text, words) || strings.Contains(text, "could not be checked") {
			t.Errorf("want %s because of %q, got:\n%s", answer, words, text)
		}
	}
	if (got.code == 0) != (answer == "yes") {
		t.Errorf("the exit code is %d: %s", got.code, got.stderr)
	}
	return verdicts
}

func TestCheckAnswersEachPodCaseWithNoCluster(t *testing.T) {
	found := map[string]bool{}
	for _, tt := range podcases.All() {
		t.Run(tt.Name, func(t *testing.T) {
			for _, verdict := range expectAnswer(t, checkOffline(t, tt.Manifest, nil, "-o", "json"), tt.Answer, tt.Words) {
				for _, problem := range verdict.Problems {
					found[problem.Rule] = true
				}
			}
		})
	}
	// These need another CcRuntime, CRI-O or Cilium, and have tests of their own.
	for _, rule := range []string{"perhaps-lost-writes", "perhaps-split-empty-dirs", "memory-on-crio", "cpu-on-crio", "socket-load-balancer"} {
		found[rule] = true
	}
	for _, rule := range podrules.Rules {
		if rule.Answer != podrules.Yes && !found[rule.Name] {
			t.Errorf("no case meets the rule %s", rule.Name)
		}
	}
}

func TestCheckGoesByTheCcRuntimeThatItIsGiven(t *testing.T) {
	report := func(name string) string { return podcases.File("reports/" + name) }
	pod := func(class, spec string) string {
		return "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: a, resources: {limits: {memory: 6Gi, cpu: 3}}}], runtimeClassName: " + class + ", " + spec + "}}"
	}
	subPath := strings.ReplaceAll(report("emptydir-subpath/pod.yaml"), "kata-qemu-coco-dev-runtime-rs", "kata-qemu")
	onOpenShift := []string{"spec:\n", "spec:\n  installMethod: MachineConfig\n"}
	for name, tt := range map[string]struct {
		manifest      string
		edits, flags  []string
		answer, words string
	}{
		"Kata 3 keeps an emptyDir in the guest": {subPath, []string{"4.1.0", "3.27.0", "kata-qemu-runtime-rs", "kata-clh", `"l3forwarding"`, `"tcfilter"`}, nil, "no", "subPath"},
		"an unknown release may":                {subPath, []string{":4.1.0", ":latest"}, nil, "unknown", "release of kata-qemu is unknown"},
		"a login in the CcRuntime": {
			report("guest-pull-secret/pod.yaml"), []string{"images:\n", "images:\n      credentialsURI: kbs:///a/b/c\n"}, nil, "yes", ""},
		"CRI-O tells Kata of no limit":        {pod("kata-qemu-runtime-rs", ""), nil, []string{"--container-runtime", "cri-o"}, "no", "hypervisor.default_memory"},
		"OpenShift has CRI-O":                 {pod("kata-qemu-runtime-rs", ""), onOpenShift, nil, "no", "hypervisor.default_vcpus"},
		"hotplug works there":                 {pod("kata-qemu", ""), onOpenShift, nil, "yes", "taken to run cri-o"},
		"a class that the CcRuntime lacks":    {pod("kata-qmeu", ""), nil, nil, "no", "did you mean kata-qemu?"},
		"someone else's class":                {pod("gvisor", ""), nil, nil, "unknown", "nothing at hand describes gvisor"},
		"no class":                            {pod("''", "securityContext: {seccompProfile: {type: RuntimeDefault}}"), nil, nil, "yes", ""},
		"seccomp in a guest":                  {pod("kata-qemu", "securityContext: {seccompProfile: {type: RuntimeDefault}}"), nil, nil, "no", "disable_guest_seccomp"},
		"what only a node knows is not a yes": {pod("kata-qemu", "hostUsers: false"), nil, nil, "unknown", "user namespaces"},
	} {
		t.Run(name, func(t *testing.T) {
			expectAnswer(t, checkOffline(t, tt.manifest, tt.edits, append(tt.flags, "-o", "json")...), tt.answer, tt.words)
		})
	}
}

func TestCheckReadsTheCommandsThatProtectHasPinned(t *testing.T) {
	pinned := workload.Pod{Containers: []workload.Container{{Name: "app", Commands: [][]string{{"ready"}}}}}
	annotation := initdata.Encode(pinned.InitData(initdata.Build(initdata.Settings{URL: "https://kbs.example.com"})).Text)
	manifest := strings.Replace(podcases.File("reports/exec-policy-misread/pod.yaml"), "INITDATA", annotation, 1)
	expectAnswer(t, checkOffline(t, manifest, nil, "-o", "json"), "no", "refuses livenessProbe.exec")
	expectAnswer(t, checkOffline(t, strings.Replace(manifest, "cache-cli, ping", "ready", 1), nil, "-o", "json"), "yes", "")
}

func TestCheckSaysHowToCallIt(t *testing.T) {
	for line, words := range map[string]string{
		"":                                  "either -f FILE or pod/NAME",
		"pod/a -f -":                        "either -f FILE or pod/NAME",
		"deployment/web":                    "ccruntime check -f -",
		"pod/":                              "is not pod/NAME",
		"pod/a --runtime a.yaml":            "give the pod with -f",
		"-f - --runtime -":                  "only one",
		"-f - --container-runtime cri-o":    "needs --runtime",
		"-f - --container-runtime=dockerd ": "use containerd, cri-o",
	} {
		if got := invoke(t, "", strings.Fields("ccruntime check "+line)...); got.code != 2 || !strings.Contains(got.stderr, words) {
			t.Errorf("%q: got %+v", line, got)
		}
	}
}
