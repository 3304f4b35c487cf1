package release

import (
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
)

func kubectlPath(t *testing.T) string {
	t.Helper()
	assets, err := controlplane.Assets()
	check(t, err)
	return filepath.Join(assets, "kubectl")
}

func (c openShift) allows(t *testing.T, namespace, account string, action authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:" + namespace + ":" + account, ResourceAttributes: &action,
	}}
	check(t, c.Client.Create(t.Context(), review))
	return review.Status.Allowed
}

func (c openShift) mayUsePrivileged(t *testing.T, namespace, account string) bool {
	t.Helper()
	return c.allows(t, namespace, account, authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: "use", Group: "security.openshift.io", Resource: "securitycontextconstraints", Name: "privileged",
	})
}

func TestPlainApply(t *testing.T) {
	t.Parallel()
	const namespace = controlplane.Namespace
	c := newOpenShift(t, cluster.Workers(1)...)
	// Client-side, as most people apply: the CRD must fit in an annotation.
	c.kubectl(t, "", "apply", "-f", filepath.Join(root, "deploy/install.yaml"))

	t.Run("each account has its own rights and no more", func(t *testing.T) {
		eventually(t, "the node accounts may use the privileged SCC", func() bool {
			return c.mayUsePrivileged(t, namespace, "ccruntime-node") && c.mayUsePrivileged(t, namespace, "ccruntime-payload")
		})
		type action = authorizationv1.ResourceAttributes
		for account, refused := range map[string][]action{
			"ccruntime-manager": {
				{Namespace: namespace, Verb: "get", Resource: "secrets"},
				{Namespace: namespace, Verb: "create", Resource: "pods", Subresource: "exec"},
				{Namespace: "default", Verb: "create", Resource: "pods"},
				{Namespace: namespace, Verb: "use", Group: "security.openshift.io", Resource: "securitycontextconstraints", Name: "privileged"},
				{Namespace: "default", Verb: "create", Group: "apps", Resource: "daemonsets"},
				{Namespace: "default", Verb: "delete", Resource: "pods"},
				{Verb: "delete", Resource: "nodes"},
				{Verb: "bind", Group: "rbac.authorization.k8s.io", Resource: "clusterroles", Name: "cluster-admin"},
			},
			"ccruntime-node":    {{Verb: "get", Resource: "nodes"}},
			"ccruntime-payload": {{Verb: "patch", Resource: "nodes"}},
		} {
			for _, a := range refused {
				if c.allows(t, namespace, account, a) {
					t.Errorf("%s may %s %s in %q", account, a.Verb, a.Resource, a.Namespace)
				}
			}
		}
	})
	t.Run("the manager meets the restricted profile", func(t *testing.T) {
		c.kubectl(t, "", "create", "namespace", "strict")
		c.kubectl(t, "", "label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")
		c.kubectl(t, "", "create", "serviceaccount", "-n", "strict", "ccruntime-manager")
		pod := c.managerPod(t, namespace)
		pod.Namespace = "strict"
		check(t, c.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
		pod.Spec.SecurityContext = nil
		if c.Client.Create(t.Context(), pod, client.DryRunAll) == nil {
			t.Error("the profile is not enforced, so this test shows nothing")
		}
	})
	t.Run("the manager fits on any cluster's only node", func(t *testing.T) { fitsAnyOnlyNode(t, c.managerPod(t, namespace)) })
	t.Run("the scraper alone gets the metrics that the alerts use", c.checkMetrics)
	t.Run("kata-monitor is admitted on the installed nodes", c.checkKataMonitor)
}

func fitsAnyOnlyNode(t *testing.T, pod *corev1.Pod) {
	node := &corev1.Node{}
	node.Labels = map[string]string{corev1.LabelOSStable: "linux"}
	if fits, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); err != nil || !fits {
		t.Errorf("a node with no role does not fit (%v)", err)
	}
	for _, taint := range []corev1.Taint{
		{Key: "node-role.kubernetes.io/master", Effect: corev1.TaintEffectNoSchedule},
		{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule},
		{Key: "CriticalAddonsOnly", Value: "true", Effect: corev1.TaintEffectNoExecute},
	} {
		tolerated := false
		for _, toleration := range pod.Spec.Tolerations {
			tolerated = tolerated || toleration.ToleratesTaint(klog.Background(), &taint, false)
		}
		if !tolerated {
			t.Errorf("%s is not tolerated", taint.ToString())
		}
	}
}

func (c openShift) checkMetrics(t *testing.T) {
	address, err := controlplane.FreeAddress()
	check(t, err)
	c.runDeployment(t, controlplane.Namespace, "--metrics-bind-address="+address)
	c.kubectl(t, "", "apply", "-f", filepath.Join(root, "deploy/samples/openshift.yaml"))
	c.awaitReady(t)
	// The Prometheus Operator's CRDs are absent; the account and its binding need none.
	monitoring := c.kubectl(t, "", "kustomize", filepath.Join(root, "deploy/monitoring"))
	for document := range strings.SplitSeq(monitoring, "\n---\n") {
		if !strings.Contains(document, "apiVersion: monitoring.coreos.com/") {
			c.kubectl(t, document, "apply", "-f", "-")
		}
	}
	token := func(account string) string {
		config, err := c.AccountConfig(t.Context(), controlplane.Namespace, account)
		check(t, err)
		return config.BearerToken
	}
	used := regexp.MustCompile(`\bccruntime_[a-z_]+`).FindAllString(monitoring+read(t, root, "docs/operations.md"), -1)
	if len(used) == 0 {
		t.Error("the alerts use no metric of ours")
	}
	scraper := token("ccruntime-scraper")
	for i := range used {
		used[i] += `(_count)?\{` // A histogram has no series of its bare name.
	}
	for _, line := range append(used, `ccruntime_nodes\{.*phase="Installed"\} 1$`) {
		eventually(t, "the scraper gets "+line, func() bool {
			_, metrics := scrape(t, address, scraper)
			return regexp.MustCompile("(?m)^" + line).MatchString(metrics)
		})
	}
	for token, want := range map[string]int{"": http.StatusUnauthorized, token("ccruntime-node"): http.StatusForbidden} {
		if code, _ := scrape(t, address, token); code != want {
			t.Errorf("got status %d, want %d", code, want)
		}
	}
}

// scrape asks as the ServiceMonitor does. The status is 0 until the server listens.
func scrape(t *testing.T, address, token string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+address+"/metrics", nil)
	check(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(body)
}

func TestAnOverlaySetsTheImageAndTheNamespaceEverywhere(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(filepath.Join(root, "deploy"))))
	overlay := "resources: [deploy]\nnamespace: kata\nimages: [{name: localhost/ccruntime, newName: r.example/cc, newTag: v1}]\n"
	check(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
	built := run(t, dir, nil, kubectlPath(t), "kustomize")
	mustContain(t, built, " image: r.example/cc:v1\n", " value: r.example/cc:v1\n", " namespace: kata\n")
	for _, stale := range []string{"localhost/ccruntime", controlplane.Namespace} {
		if strings.Contains(built, stale) {
			t.Errorf("%s is left", stale)
		}
	}
}
