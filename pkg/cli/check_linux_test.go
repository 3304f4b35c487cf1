package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	ignition "github.com/coreos/ignition/v2/config/v3_2"
	"github.com/vincent-petithory/dataurl"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/podcheck"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

const builderWorkload = `[crio.runtime.workloads.openshift-builder]
activation_annotation = "io.openshift.builder"
allowed_annotations = ["io.kubernetes.cri-o.userns-mode"]
`

// renderedNode takes a sample through render, the real installer and the stand-in CRI-O.
func renderedNode(t *testing.T, sample string) corev1.Node {
	t.Helper()
	fatal := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	config, _, err := ignition.Parse([]byte(invoke(t, "", "ccruntime", "render", "-f", sample, "-o", "ignition").stdout))
	fatal(err)
	files := map[string][]byte{"/etc/crio/crio.conf.d/01-openshift": []byte(builderWorkload)}
	for _, file := range config.Storage.Files {
		url, err := dataurl.DecodeString(*file.Contents.Source)
		fatal(err)
		files[file.Path] = url.Data
	}
	installer, err := controlplane.Installer()
	fatal(err)
	host, err := nodehost.NewDirectory(t.TempDir(), installer, nil)
	fatal(err)
	payloadDir := t.TempDir()
	fatal(errors.Join(host.WriteFiles(files), payload.Write(payloadDir, payload.Options{Shims: []string{"qemu"}})))
	run := func(args ...string) string {
		cmd := exec.Command(installer, append(args, "--root", host.Root)...)
		cmd.Stderr = t.Output()
		out, err := cmd.Output()
		fatal(err)
		return string(out)
	}
	run("apply", "--no-restart", "--spec", filepath.Join(host.Root, hostpath.NodeSpec), "--payload", payloadDir)
	fatal(host.RestartRuntime())
	t.Cleanup(host.Halt)
	return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-0", Annotations: map[string]string{v1beta1.AnnotationReport: run("verify")}}}
}

func TestTheManualsUserNamespaceJobGetsTheAnswerShown(t *testing.T) {
	page, err := os.ReadFile("../../docs/features.md")
	blocks := regexp.MustCompile("(?s)```yaml\n(apiVersion: batch.*?)```.*?```text\n(.*?)```").FindStringSubmatch(string(page))
	if err != nil || blocks == nil {
		t.Fatalf("the page has no Job and answer: %v", err)
	}
	nodes := []corev1.Node{renderedNode(t, "../../deploy/samples/user-namespaces.yaml")}
	check := func(job string) podcheck.Verdict {
		pods, err := input.Pods([]byte(job))
		if err != nil {
			t.Fatal(err)
		}
		return podcheck.Check(pods[0], podcheck.Cluster{Nodes: nodes})
	}
	if got := check(blocks[1]).Text(); got != blocks[2] {
		t.Errorf("check really prints:\n%s", got)
	}
	activated := strings.Replace(blocks[1], "annotations:\n", "annotations:\n        example.com/userns: \"\"\n", 1)
	if got := check(activated); got.Fits != podcheck.Yes {
		t.Errorf("with the activation annotation:\n%s", got.Text())
	}
}
