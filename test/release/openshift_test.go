package release

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

const registryName = "image-registry.openshift-image-registry.svc"

// registryObjects are what a cluster has once its registry is on.
const registryObjects = `
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-image-registry}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:image-builder"}
rules: [{apiGroups: [image.openshift.io], resources: [imagestreams/layers], verbs: [get, update]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: image-registry, namespace: openshift-image-registry}
spec:
  selector: {matchLabels: {docker-registry: default}}
  template: {metadata: {labels: {docker-registry: default}}, spec: {containers: [{name: registry, image: registry}]}}
`

// internalRegistry lets requests in as openshift/image-registry does: a client trades its password, which
// is an API token, at the host that it asked for, and the API server says what that token may do.
type internalRegistry struct {
	apiServer *rest.Config
	store     http.Handler
}

func (r internalRegistry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	token, hasToken := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	switch {
	case request.URL.Path == "/openshift/token":
		_, password, _ := request.BasicAuth()
		_ = json.NewEncoder(w).Encode(map[string]string{"token": password}) // The client reports a cut answer.
	case !hasToken:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer realm=%q", "https://"+request.Host+"/openshift/token"))
		w.WriteHeader(http.StatusUnauthorized)
	case !r.allows(request, token):
		w.WriteHeader(http.StatusUnauthorized)
	default:
		r.store.ServeHTTP(w, request)
	}
}

func (r internalRegistry) allows(request *http.Request, token string) bool {
	namespace, _, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/v2/"), "/")
	action := authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "update", Group: "image.openshift.io", Resource: "imagestreams/layers"}
	config := rest.AnonymousClientConfig(r.apiServer)
	config.BearerToken = token
	review, err := authorizationclient.NewForConfigOrDie(config).SelfSubjectAccessReviews().Create(request.Context(),
		&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed
}

func newServiceCertificate(t *testing.T) (chain string, pair tls.Certificate) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(registryName, nil, nil)
	check(t, err)
	pair, err = tls.X509KeyPair(certificate, key)
	check(t, err)
	return string(certificate), pair
}

// startInternalRegistry returns its address and its CA.
func (c openShift) startInternalRegistry(t *testing.T, store *registry.Registry) (address, serviceCA string) {
	serviceCA, pair := newServiceCertificate(t)
	server := httptest.NewUnstartedServer(internalRegistry{c.Config, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: store.Host})})
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), serviceCA
}

// ocScript is kubectl, but for the tunnel, which needs a kubelet, and the pull secret that OpenShift adds to an account.
const ocScript = `#!/bin/sh
case "$*" in
"port-forward service/image-registry :5000 "*openshift-image-registry) echo "Forwarding from $REGISTRY -> 5000"; exec sleep 600 ;;
"get serviceaccount/"*) "$KUBECTL" patch "$2" "$3" --patch '{"imagePullSecrets": [{"name": "dockercfg"}]}' >&2 ;;
esac
exec "$KUBECTL" "$@"
`

func TestDeployToOpenShiftsInternalRegistry(t *testing.T) {
	t.Parallel()
	const namespace = "--namespace=" + controlplane.Namespace
	nodes := cluster.Workers(2)
	for i := range nodes {
		nodes[i].Arch = runtime.GOARCH
	}
	c, store, bin, dist := newOpenShift(t, nodes...), registry.Start(t), t.TempDir(), t.TempDir()
	address, serviceCA := c.startInternalRegistry(t, store)
	check(t, os.WriteFile(filepath.Join(bin, "oc"), []byte(ocScript), 0o700))
	deploy := func() (string, error) {
		cmd := exec.CommandContext(t.Context(), "make", "deploy-openshift", "DIST="+dist)
		cmd.Dir = root
		cmd.Env = append(cmd.Environ(), "MAKEFLAGS=", "PATH="+bin+":"+os.Getenv("PATH"), "KUBECONFIG="+c.Kubeconfig, "KUBECTL="+kubectlPath(t), "REGISTRY="+address)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	expectRefusal := func(reason string) {
		t.Helper()
		if out, err := deploy(); err == nil || !strings.Contains(out, reason) || len(store.Requests()) > 0 {
			t.Fatalf("got %v, want a refusal with %q and no push:\n%s", err, reason, out)
		}
	}
	publishCA := func(certificate string) {
		c.kubectl(t, "", "delete", "configmap", "openshift-service-ca.crt", namespace, "--ignore-not-found")
		c.kubectl(t, "", "create", "configmap", "openshift-service-ca.crt", namespace, "--from-literal=service-ca.crt="+certificate)
	}

	expectRefusal("internal registry is switched off")
	if made := c.kubectl(t, "", "get", "namespace", controlplane.Namespace, "--ignore-not-found"); made != "" {
		t.Errorf("the refused run made %s", made)
	}

	c.kubectl(t, registryObjects, "apply", "-f", "-")
	c.kubectl(t, "", "patch", "deployment/image-registry", "--namespace=openshift-image-registry", "--subresource=status", "--patch", `{"status": {"replicas": 1, "readyReplicas": 1}}`)
	c.kubectl(t, "", "create", "namespace", controlplane.Namespace)
	otherCA, _ := newServiceCertificate(t)
	publishCA(otherCA)
	expectRefusal("unknown authority")

	publishCA(serviceCA)
	if out, err := deploy(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	image := c.kubectl(t, "", "get", "deployment/ccruntime-manager", namespace, "--output=jsonpath={.spec.template.spec.containers[0].image}")
	// A namespace's accounts may pull from its own repositories.
	digest, isOwn := strings.CutPrefix(image, registryName+":5000/"+controlplane.Namespace+"/ccruntime@")
	if !isOwn {
		t.Fatalf("the manager's image is %s", image)
	}
	if arch := pull(t, store.Host+"/"+controlplane.Namespace+"/ccruntime@"+digest).config.Architecture; arch != runtime.GOARCH {
		t.Errorf("the image is for %s", arch)
	}
}
