package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/podcases"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

// podOfItsInitData has a pull secret and exec probes, so that what it gets depends on its initdata. It takes its image.
const podOfItsInitData = `apiVersion: v1
kind: Pod
metadata:
  name: app
  annotations:
    io.containerd.cri.runtime-handler: kata-qemu-coco-dev
spec:
  runtimeClassName: kata-qemu-coco-dev
  enableServiceLinks: false
  securityContext: {runAsUser: 1000, runAsGroup: 1000}
  imagePullSecrets: [{name: team}]
  containers:
    - name: app
      image: %s
      command: [app]
      env: [{name: PORT, value: "80"}]
      readinessProbe: {exec: {command: [ready, $(PORT)]}}
      lifecycle:
        preStop: {exec: {command: [sh, -c, "echo \"é\": #\a;\n\tsleep 1; allowsExec=yes; exit"]}}
`

func TestThePoliciesAndCheckAgreeOnTheInitDataThatTheCLIWrites(t *testing.T) {
	const images = "    images:\n"
	for name, tt := range map[string]struct {
		attestation string
		// These are the subjects of the warnings, after each command.
		added, protected []string
	}{
		"no login, and no exec": {images, []string{"exec", "imagePullSecrets"}, []string{"imagePullSecrets"}},
		"a login, and any exec": {"    agentPolicy: AllowAll\n" + images + "      credentialsURI: kbs:///default/registry/login\n", nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := onKubernetes(t)
			runtime := filepath.Join(t.TempDir(), "ccruntime.yaml")
			s.must(os.WriteFile(runtime, []byte(strings.Replace(podcases.File("ccruntime.yaml"), images, tt.attestation, 1)), 0o600))
			s.startManager()
			s.kubectl("", "apply", "--filename", runtime)
			image, err := payloadimage.FromLayers("amd64")
			s.must(err)
			pod := fmt.Sprintf(podOfItsInitData, registry.Start(t).Push("app:1", image))
			added, err := s.Ccruntime(s.Context(), pod, "initdata", "-f", runtime, "--add-to", "-")
			s.must(err)
			protected, err := s.Ccruntime(s.Context(), pod, "protect", "-f", "-", "--runtime", runtime, "--insecure-source")
			s.must(err)

			author := s.author()
			author.awaitPolicies()
			expect := func(what, manifest string, subjects ...string) {
				t.Helper()
				s.expectSet(what, subjectsOf(author.apply(manifest)), subjects...)
				author.expectSameWords(what, manifest)
				author.expectSameWords(what, manifest, "--runtime", runtime)
			}
			expect("added initdata", added, tt.added...)
			expect("a protected pod", protected, tt.protected...)
			expect("a probe that has changed since", strings.Replace(protected, "[ready,", "[healthy,", 1), append(tt.protected, "exec")...)

			// The summary that protect left behind is of other initdata.
			replaced, err := s.Ccruntime(s.Context(), protected, "initdata", "-f", runtime, "--add-to", "-", "--overwrite")
			s.must(err)
			expect("replaced initdata", replaced, tt.added...)

			// An edited document is not the one that the policy knows.
			document, err := s.Ccruntime(s.Context(), "", "initdata", "-f", runtime)
			s.must(err)
			podFile := filepath.Join(t.TempDir(), "pod.yaml")
			s.must(os.WriteFile(podFile, []byte(pod), 0o600))
			edited, err := s.Ccruntime(s.Context(), document+"# edited\n", "initdata", "-f", "-", "--add-to", podFile)
			s.must(err)
			expect("initdata from a TOML file", edited, tt.added...)
		})
	}
}
