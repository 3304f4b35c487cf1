package release

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
)

// Helm 3 patches from the client, and Helm 4 applies on the server.
var helmReleases = []string{"4.2", "3.19"}

var chart = filepath.Join(root, "deploy/helm/ccruntime")

const crdName = "ccruntimes.confidentialcontainers.org"

type helm struct {
	t       *testing.T
	program string
	env     []string
}

func newHelm(t *testing.T, release, kubeconfig string) helm {
	t.Helper()
	program, err := controlplane.Helm(release)
	check(t, err)
	return helm{t, program, []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig}}
}

func (h helm) try(args ...string) (string, error) {
	cmd := exec.CommandContext(h.t.Context(), h.program, args...)
	cmd.Env = h.env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (h helm) must(args ...string) string {
	h.t.Helper()
	out, err := h.try(args...)
	if err != nil {
		h.t.Fatalf("helm %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

func (h helm) refused(args ...string) string {
	h.t.Helper()
	out, err := h.try(args...)
	if err == nil {
		h.t.Fatalf("helm %s succeeded:\n%s", strings.Join(args, " "), out)
	}
	return out
}

func withCcRuntime(payload string, args ...string) []string {
	return append(args, "--set", "ccRuntime.enabled=true", "--set", "ccRuntime.spec.config.payloadImage="+payload)
}

func TestTheChartsValues(t *testing.T) {
	t.Parallel()
	h := newHelm(t, helmReleases[0], os.DevNull)
	everything := withCcRuntime("r.example/kata:1", "--set", "monitoring.enabled=true,kataMonitor.enabled=true")
	h.must(append([]string{"lint", "--strict", chart}, everything...)...)

	rendered := h.must(append([]string{"template", "a", chart, "--namespace", "007", "--set-string", "kataMonitor.criSocket=/run/a: b #c"}, everything...)...)
	mustContain(t, rendered, `namespace: "007"`, `path: "/run/a: b #c"`, "kind: PodMonitor", "kind: ServiceMonitor", "{{ $labels.ccruntime }}")
	if strings.Contains(rendered, controlplane.Namespace) {
		t.Error("the default namespace is left")
	}
	if plain := h.must("template", "a", chart); strings.Contains(plain, "kata-monitor") || strings.Contains(plain, "scraper") || strings.Contains(plain, "\nkind: CcRuntime") {
		t.Error("the defaults install more than the operator")
	}
	for typo, want := range map[string]string{
		"images=a": "images", "ccRuntime.spec.nodeSelector.a=b": "nodeSelector", "ccRuntime.spec.installMethod=auto": "installMethod", "ccRuntime.enabled=true": "payloadImage",
	} {
		mustContain(t, h.refused("template", "a", chart, "--set", typo), want)
	}
}

// olderChart is this chart, with another short name in its CRD.
func olderChart(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(chart)))
	crd := strings.Replace(read(t, dir, "crds/ccruntimes.yaml"), "    - ccr\n", "    - older\n", 1)
	check(t, os.WriteFile(filepath.Join(dir, "crds/ccruntimes.yaml"), []byte(crd), 0o600))
	return dir
}

func TestTheChartThroughAWholeLife(t *testing.T) {
	t.Parallel()
	for _, release := range helmReleases {
		t.Run("Helm "+release, func(t *testing.T) {
			const namespace = "sandboxes"
			c := newOpenShift(t, cluster.Workers(1)...)
			c.kubectl(t, "", "delete", "crd", crdName)
			h := newHelm(t, release, c.Kubeconfig)
			h.env = append(h.env, "HELM_NAMESPACE="+namespace)
			get := func(kind, name, path string) string {
				return c.kubectl(t, "", "get", kind, name, "-o", "jsonpath={"+path+"}")
			}

			notes := h.must(withCcRuntime("r.example/kata:1", "install", "coco", olderChart(t), "--create-namespace")...)
			mustContain(t, notes, "ccruntime status kata --wait", "`helm uninstall` is refused while any CcRuntime exists")
			c.runDeployment(t, namespace)
			c.awaitReady(t)
			uid := get("ccruntime", "kata", ".metadata.uid")

			upgrade := withCcRuntime("r.example/kata:2", "upgrade", "coco", chart)
			if strings.HasPrefix(release, "3.") {
				mustContain(t, notes, "--take-ownership")
				upgrade = append(upgrade, "--take-ownership")
			}
			h.must(upgrade...)
			mustContain(t, get("crd", crdName, ".spec.names.shortNames"), `"ccr"`)
			mustContain(t, c.ccruntime(t, "", "status", "kata", "--wait", "--timeout", patience.String()), "r.example/kata:2", "True (Installed)")

			// A Helm 3 that was built from source assumes Kubernetes 1.20.
			guard := h.must("template", "coco", chart, "--kube-version", "1.34.0", "--show-only", "templates/uninstall-guard.yaml")
			// The API server takes a moment to put a new policy into force.
			eventually(t, "the uninstall guard holds", func() bool {
				_, err := c.Kubectl(t.Context(), guard, "create", "--dry-run=server", "-f", "-")
				return strings.Contains(fmt.Sprint(err), "still exists")
			})
			mustContain(t, h.refused("uninstall", "coco"), "CcRuntime kata still exists", "kubectl delete ccruntime kata", "helm rollback coco 2 -n "+namespace)
			h.must("rollback", "coco", "2")
			h.must("upgrade", "coco", chart, "--reset-values")
			if get("ccruntime", "kata", ".metadata.uid")+get("ccruntime", "kata", ".metadata.deletionTimestamp") != uid {
				t.Fatal("Helm has deleted the CcRuntime")
			}

			c.kubectl(t, "", "delete", "ccruntime", "kata", "--timeout="+patience.String())
			c.checkNothingWasForbidden(t)
			eventually(t, "the uninstall succeeds", func() bool {
				_, err := h.try("uninstall", "coco")
				return err == nil
			})
			left := c.kubectl(t, "", "get", "-A", "-o", "name", "deployments,clusterroles,clusterrolebindings,configmaps,validatingadmissionpolicies")
			if strings.Contains(left, "ccruntime") {
				t.Errorf("the uninstall left some of\n%s", left)
			}
			mustContain(t, get("crd", crdName, ".metadata.name"), crdName)
			h.must(withCcRuntime("r.example/kata:1", "install", "again", chart, "--namespace", "elsewhere", "--create-namespace")...)
		})
	}
}

func (c openShift) checkNothingWasForbidden(t *testing.T) {
	t.Helper()
	requests, _, err := c.Requests(0)
	check(t, err)
	for _, request := range requests {
		if request.Response.Code == http.StatusForbidden {
			t.Errorf("the manager's rights did not allow %+v", request)
		}
	}
}
