package cli

import (
	"os"
	"testing"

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
