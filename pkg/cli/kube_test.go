package cli

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/hack/oci"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

func shippedManager(t *testing.T) *appsv1.Deployment {
	t.Helper()
	data, err := os.ReadFile("../../deploy/manager/deployment.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var deployment appsv1.Deployment
	if err := yaml.UnmarshalStrict(data, &deployment); err != nil {
		t.Fatal(err)
	}
	return &deployment
}

func TestWhatIsShippedUsesTheProgramsNames(t *testing.T) {
	pod := shippedManager(t).Spec.Template.Spec
	for _, pair := range [][2]string{
		{pod.ServiceAccountName, names.ManagerAccount},
		{pod.Containers[0].Image, names.DefaultImage},
		{pod.Containers[0].Command[0], hostpath.ImageManager},
		{oci.ManagerPath, hostpath.ImageManager},
		{oci.InstallerPath, hostpath.ImageInstaller},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s is shipped, but the programs expect %s", pair[0], pair[1])
		}
	}
}

func TestTheOperatorIsFoundByItsDeployment(t *testing.T) {
	t.Setenv("CCRUNTIME_NAMESPACE", "")
	t.Setenv(names.InstallerImageEnv, "")
	manager := shippedManager(t)
	manager.Namespace, manager.Spec.Template.Spec.Containers[0].Env[0].Value = "sandboxes", "new"
	c := fake.NewClientBuilder().WithObjects(manager).Build()
	cmd := &cobra.Command{}
	k := kube.AddFlags(cmd)
	if got := k.FindOperator(t.Context(), c); got != (kube.Operator{Namespace: "sandboxes", InstallerImage: "new"}) {
		t.Errorf("got %+v", got)
	}
	if err := cmd.Flags().Set("namespace", "elsewhere"); err != nil {
		t.Fatal(err)
	}
	if got := k.FindOperator(t.Context(), c); got != (kube.Operator{Namespace: "elsewhere", InstallerImage: names.DefaultImage}) {
		t.Errorf("with --namespace, got %+v", got)
	}
}

func TestAKubeconfigWithAnOIDCProviderSendsItsToken(t *testing.T) {
	claims := fmt.Sprintf(`{"exp": %d}`, time.Now().Add(time.Hour).Unix())
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	var isAuthorized atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isAuthorized.Store(r.Header.Get("Authorization") == "Bearer "+token)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	d := newDesk(t)
	d.write("kubeconfig", fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %[1]q, insecure-skip-tls-verify: true}}]
users: [{name: test, user: {auth-provider: {name: oidc, config: {idp-issuer-url: %[1]q, client-id: test, id-token: %[2]q}}}}]
`, server.URL, token))
	got := invoke(t, "", "ccruntime", "status", "--kubeconfig", "kubeconfig")
	if !isAuthorized.Load() {
		t.Errorf("the server did not get the token: %+v", got)
	}
}
