package cli

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/initdatafile"
	"github.com/ccruntime/ccruntime/test/standin/guest"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

const (
	protectApp = "protect -f app.yaml --runtime cr.yaml --key broker/seal.key"
	// appManifest has IMAGE for the image's name.
	appManifest = `# The team's own words.
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop}
data:
  user: YWRtaW4=   # stays
stringData:
  password: |
    open

    sesame
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {MODE: fast}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: shop}
spec:
  template:
    spec:
      runtimeClassName: kata-secret
      enableServiceLinks: false
      securityContext: {runAsUser: 1000, runAsGroup: 2000}
      containers:
        - name: app
          image: IMAGE
          args: ["--mode=$(MODE)", "$$(MODE)", "$(UNSET)"]
          envFrom: [{configMapRef: {name: settings}}]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          volumeMounts: [{name: db, mountPath: /etc/db}]
      volumes: [{name: db, secret: {secretName: db}}]
`
)

// withApp makes a broker's keys, cr.yaml for that broker, and app.yaml. It returns the manifest.
func (d desk) withApp(brokerURL string, config v1.Config) string {
	d.run(0, "", "trustee init --output-dir broker --url "+brokerURL)
	d.withPayload("4.1.0", "{name: kata-qemu}, {name: kata-secret, shim: qemu-snp}")
	d.write("cr.yaml", regexp.MustCompile(`  attestation: .*\n`).ReplaceAllString(d.read("cr.yaml"), "")+d.read("broker/attestation.yaml"))
	image, err := payloadimage.FromLayers("amd64")
	d.must(err)
	image, err = mutate.Config(image, config)
	repository, _, _ := strings.Cut(d.pushed(newRegistry(d.T), image, err), "@")
	manifest := strings.ReplaceAll(appManifest, "IMAGE", repository+":latest")
	d.write("app.yaml", manifest)
	return manifest
}

var appImage = v1.Config{Entrypoint: []string{"/app"}, Cmd: []string{"--help"}, Env: []string{"MODE=slow", "LANG=C"}, WorkingDir: "/srv"}

func (d desk) described(manifest string) workload.Pod {
	source, err := initdatafile.Read([]byte(manifest))
	d.must(err)
	pod, isOurs := workload.Of(source.Document)
	if !isOurs {
		d.Fatalf("the policy is not ours:\n%s", source.Text)
	}
	return pod
}

func TestProtectChangesOnlyTheImageTheAnnotationsAndTheSecretsValues(t *testing.T) {
	d := newDesk(t)
	manifest := d.withApp("https://kbs.example.com", appImage)
	out := d.run(0, "resources: [shop/db/password, shop/db/user]", protectApp)

	parts := regexp.MustCompile(`(?s)user: (\S+).*password: "(\S+)".*(    metadata:\n      annotations:\n(?:[^\n]+\n){2}).*(@sha256:\w+)`).FindStringSubmatch(out)
	if parts == nil {
		t.Fatalf("got:\n%s", out)
	}
	undone := strings.NewReplacer(parts[1], "YWRtaW4=", `"`+parts[2]+`"`, "|\n    open\n\n    sesame", parts[3], "", parts[4], "").Replace(out)
	if diff := cmp.Diff(manifest, undone); diff != "" {
		t.Errorf("something else changed:\n%s", diff)
	}

	pod := d.described(out)
	user, _ := base64.StdEncoding.DecodeString(parts[1])
	for sealed, want := range map[string]string{string(user): "kbs:///shop/db/user", parts[2]: "kbs:///shop/db/password"} {
		if got, err := guest.OpenSealed(sealed, map[string]string{pod.SealKeys[0].Resource.URI(): pod.SealKeys[0].JWK}); got != want {
			t.Errorf("a guest would fetch %q, and not %s: %v", got, want, err)
		}
	}
	want := workload.Container{
		Name: "app", ImageDigests: []string{parts[4][1:]}, Args: []string{"/app", "--mode=fast", "$(MODE)", "$(UNSET)"}, Directory: "/srv",
		Environment: []string{"LANG=C", "MODE=fast", "PASSWORD=" + parts[2]}, Fields: []workload.Field{{Name: "POD", Kind: workload.AName}},
		User: 1000, Group: 2000, Groups: []int64{2000}, Capabilities: pod.Containers[0].Capabilities,
		Mounts: []workload.Mount{{Path: "/etc/db", ReadOnly: true}}, Commands: [][]string{},
	}
	if diff := cmp.Diff([]workload.Container{want}, pod.Containers); diff != "" || pod.LogsArePublic || slices.Contains(want.Capabilities, "CAP_SYS_ADMIN") {
		t.Errorf("%+v (-want +got):\n%s", pod, diff)
	}
}

func TestProtectGivesTheSameBytesForTheSameWorkload(t *testing.T) {
	d := newDesk(t)
	manifest := d.withApp("https://kbs.example.com", appImage)
	first := d.run(0, "", protectApp)
	saved := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	for given, want := range map[string]string{manifest: first, first: first, saved(manifest): saved(first)} {
		d.write("app.yaml", given)
		if diff := cmp.Diff(want, d.run(0, "", protectApp)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestProtectRefusesWhatItCannotPinAndPrintsNothing(t *testing.T) {
	d := newDesk(t)
	manifest := d.withApp("https://kbs.example.com", appImage)
	const name, volumes, container = "        - name: app\n", "secret: {secretName: db}", "spec.template.spec.containers[0]."
	inContainer := func(field string) string { return name + "          " + field + "\n" }
	for _, tt := range []struct{ old, replacement, refusal string }{
		{"enableServiceLinks: false", "hostNetwork: false", "spec.template.spec.enableServiceLinks: "},
		{", runAsGroup: 2000", "", container + "securityContext.runAsGroup: is required"},
		{name, inContainer("securityContext: {privileged: true}"), container + "securityContext.privileged"},
		{name, inContainer("tty: true"), container + "tty"},
		{name, inContainer("resources: {limits: {nvidia.com/pgpu: 1}}"), "nvidia.com/pgpu comes as a device"},
		{name, inContainer("command: [sh, /etc/db/run.sh]"), "could replace /etc/db/run.sh"},
		{"/etc/db", "/usr/lib", "could replace /usr/lib"},
		{"/etc/db}", "/etc/db, subPath: user}", container + "volumeMounts[0].subPath"},
		{"/etc/db}", "/etc/db/hosts}", "ends in hosts"},
		{volumes, "hostPath: {path: /}", "spec.volumes[0]: the host can read and change"},
		{volumes, "persistentVolumeClaim: {claimName: a}", "spec.volumes[0]: the host can read and change"},
		{volumes, "emptyDir: {}", "set medium: Memory"},
		{volumes, "secret: {secretName: other}", "add the Secret other to this file"},
		{"{name: settings}}", "{name: other}}", "add the ConfigMap other to this file"},
		{"key: password", "key: pasword", `there is no key "pasword"`},
		{"$(UNSET)", "$(PASSWORD)", "would replace $(PASSWORD) with the sealed text"},
		{"$(UNSET)", "$(POD)", "$(POD) is not known"},
		{"$(UNSET)", "https://me:sesame@example.com", "move that to a Secret"},
		{"metadata.name}", `"metadata.labels['a']"}`, container + "env[1].valueFrom"},
		{":latest", ":missing", container + "image: "},
		{"kata-secret", "kata-qemu", "set runtimeClassName to kata-secret"},
		{"  user:", "  .user:", "rename the key"},
		{"YWRtaW4=", "12345678", "Secret/db: data"},
		{"{name: db, namespace: shop}", "{name: db, annotations: {kubectl.kubernetes.io/last-applied-configuration: sesame}}", "has a copy of its values"},
		{"# The team's own words.", "kind: Pod\nspec: {containers: [{name: a, envFrom: [{secretRef: {name: db}}]}]}\n---", "needs it in the clear"},
	} {
		d.write("app.yaml", strings.Replace(manifest, tt.old, tt.replacement, 1))
		got := invoke(t, "", strings.Fields("ccruntime "+protectApp)...)
		if got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, tt.refusal) || regexp.MustCompile(`sesame|12345678`).MatchString(got.stderr) {
			t.Errorf("with %q: want %q, got %+v", tt.replacement, tt.refusal, got)
		}
	}
	d.write("app.yaml", manifest)
	d.run(1, "give --key", "protect -f app.yaml --runtime cr.yaml")
	d.withApp("https://kbs.example.com", v1.Config{Entrypoint: []string{"/app"}, Volumes: map[string]struct{}{"/data": {}}})
	d.run(1, "the image has the volume /data", protectApp)
}
