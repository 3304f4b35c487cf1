package supportbundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func TestTextLosesSecretsAndKeepsTheRest(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"proxy":                  {"via http://ann:hunter2@proxy:3128 now", "via http://REDACTED@proxy:3128 now"},
		"unescaped password":     {"http://ann:p@ss/w'rd@proxy:3128", "http://REDACTED@proxy:3128"},
		"token as the user":      {"https://abc123@git.example", "https://REDACTED@git.example"},
		"proxy with no scheme":   {"HTTPS_PROXY=ann:hunter2@proxy:3128", "HTTPS_PROXY=REDACTED@proxy:3128"},
		"proxy for each shim":    {"qemu=http://a:b@p1;clh=http://c:d@p2", "qemu=http://REDACTED@p2"},
		"proxy in JSON":          {`{"httpsProxy":"http://a:b@p","noProxy":"x"}`, `{"httpsProxy":"http://REDACTED@p","noProxy":"x"}`},
		"TOML":                   {"kbs_token = \"a b\"\ndebug = true", "kbs_token = REDACTED\ndebug = true"},
		"TOML of several lines":  {"secret = '''\na\nb'''\ndebug = true", "secret = REDACTED\ndebug = true"},
		"TOML in JSON":           {`"password = \"a b\"\ndebug = true"`, `"password = REDACTED\ndebug = true"`},
		"JSON":                   {`{"apiKey": "a\"b", "n": 1}`, `{"apiKey": REDACTED, "n": 1}`},
		"flag":                   {"login --password hunter2 -v", "login --password REDACTED -v"},
		"header":                 {"Authorization: Bearer eyJhbGciOi.eyJzdWIiOi.abc", "Authorization: Bearer REDACTED"},
		"private key":            {"a\n-----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC PRIVATE KEY-----\nb", "a\nREDACTED\nb"},
		"private key, cut short": {"a\n-----BEGIN PRIVATE KEY-----\nMHc", "a\nREDACTED"},
		"data URL":               {"source: data:;base64,aHVudGVyMg== differs", "source: REDACTED differs"},
		"long base64":            {"initdata " + strings.Repeat("H4sI", 40), "initdata REDACTED"},
		"a guest's report":       {`{"commandLine":"quiet pin=\"1 2\""}`, `{"commandLine":"quiet pin=REDACTED"}`},
		"image":                  {"quay.io:443/kata/deploy:3" + digest, "quay.io:443/kata/deploy:3" + digest},
		"image as a URL":         {"docker://quay.io/kata" + digest, "docker://quay.io/kata" + digest},
		"systemd instance":       {"getty@tty1.service failed", "getty@tty1.service failed"},
		"a secret's name":        {`secret "pull" not found`, `secret "pull" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			if got := newRedactor().prose(c.text); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func unpack(t *testing.T, b *Bundle) map[string]string {
	t.Helper()
	var packed bytes.Buffer
	if err := b.Write(&packed, "r", time.Unix(0, 0)); err != nil {
		t.Fatal(err)
	}
	plain, err := gzip.NewReader(&packed)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		content, readErr := io.ReadAll(archive)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		files[strings.TrimPrefix(header.Name, "r/")] = string(content)
	}
}

func TestSecretsLeaveEveryPlaceThatTheyReach(t *testing.T) {
	const proxy = "http://ann:LEAK-proxy@proxy.example:3128"
	cr := &v1beta1.CcRuntime{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		corev1.LastAppliedConfigAnnotation: `{"value":"LEAK-applied"}`,
		"example.com/token":                "LEAK-annotation",
	}}}
	cr.Spec.Config = v1beta1.InstallConfig{
		PayloadImage:    "quay.io/kata:3" + digest,
		ImagePullSecret: &corev1.LocalObjectReference{Name: "my-pull-secret"},
		InstallCmd:      []string{"install.sh", "--kbs-token", "LEAK-flag", "--verbose"},
		RuntimeClasses:  []v1beta1.RuntimeClass{{Name: "kata-qemu", KataConfig: "[agent.kata]\npassword = 'LEAK-toml'"}},
		EnvironmentVariables: []corev1.EnvVar{
			{Name: "AGENT_HTTPS_PROXY", Value: proxy}, {Name: "DECRYPT_CONFIG", Value: "LEAK-key"}, {Name: "SHIMS", Value: "qemu clh"},
		},
		PreInstall: v1beta1.Hook{EnvironmentVariables: []corev1.EnvVar{{Name: "PIN", Value: "LEAK"}}},
	}
	spec := nodespec.Spec{Classes: []nodespec.Class{{Name: "kata-qemu", HTTPSProxy: "http://bob:LEAK-older@proxy.example"}}}.Encode()
	b := New()
	b.addObject("ccruntime", cr)
	b.addObject("configmap", &corev1.ConfigMap{
		Data: map[string]string{"nodespec.json": `{"classes":[{"name":"kata-qemu","newer":"LEAK-field"}]}`,
			"record.json": "{LEAK-damaged", "other": "LEAK-file"},
		BinaryData: map[string][]byte{"LEAK": []byte("LEAK")},
	})
	for _, source := range []string{dataurl.EncodeBytes(spec), "data:," + dataurl.Escape(spec)} {
		b.addObject("machineconfig", &mcfgv1.MachineConfig{Spec: mcfgv1.MachineConfigSpec{Config: runtime.RawExtension{
			Raw: []byte(`{"storage":{"files":[{"path":"/etc/ccruntime/nodespec.json","contents":{"source":"` + source + `"}}]}}`),
		}}})
	}
	b.AddText("log", "+ echo LEAK-key\nproxy refused LEAK-proxy and LEAK-older\ninstalled\n", nil)
	b.AddText("other", "", errors.New("proxyconnect "+proxy))

	files := unpack(t, b)
	for name, content := range files {
		if strings.Contains(content, "LEAK") || strings.Contains(content, "base64") {
			t.Errorf("%s keeps a secret:\n%s", name, content)
		}
	}
	for name, kept := range map[string][]string{
		"ccruntime":     {"quay.io/kata:3" + digest, "my-pull-secret", "--verbose", "DECRYPT_CONFIG", "qemu clh", "proxy.example:3128"},
		"configmap":     {"kata-qemu"},
		"machineconfig": {fmt.Sprintf("sha256: %x", sha256.Sum256(spec))},
		"log":           {"installed"},
		"missing.txt":   {"other: proxyconnect"},
	} {
		for _, text := range kept {
			if !strings.Contains(files[name], text) {
				t.Errorf("%s lost %q:\n%s", name, text, files[name])
			}
		}
	}
}
