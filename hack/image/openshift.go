package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ccruntime/ccruntime/hack/oci"
)

const (
	// internalRegistry is the name by which nodes know OpenShift's own registry.
	internalRegistry  = "image-registry.openshift-image-registry.svc:5000"
	registryNamespace = "--namespace=openshift-image-registry"
	operatorNamespace = "--namespace=confidential-containers-system"
	clusterPatience   = 5 * time.Minute
)

var errRegistryIsOff = errors.New("the cluster's internal registry is switched off: turn it on as docs/quickstart-openshift.md shows, " +
	"or push to another registry with make image-push")

// pushToOpenShift pushes an image to the internal registry. It needs no route, because it goes through
// the API server, and no login, because it uses an account that may push to one namespace.
func pushToOpenShift(ctx context.Context, artifact oci.Artifact, tag name.Tag) error {
	if tag.RegistryStr() != internalRegistry {
		return fmt.Errorf("with --openshift, the image's name must start with %s", internalRegistry)
	}
	if err := prepareCluster(ctx); err != nil {
		return err
	}
	serviceCA, err := awaitField(ctx, "configmap/openshift-service-ca.crt", operatorNamespace, `.data.service-ca\.crt`)
	if err != nil {
		return err
	}
	token, err := oc(ctx, "create", "token", "ccruntime-pusher", operatorNamespace)
	if err != nil {
		return err
	}
	return withTunnel(ctx, func(address string) error {
		transport, err := transportThrough(address, serviceCA)
		if err != nil {
			return err
		}
		// The registry reads only the password.
		return push(ctx, artifact, tag, remote.WithTransport(transport), remote.WithAuth(&authn.Basic{Username: "pusher", Password: token}))
	})
}

// prepareCluster changes nothing on a cluster with no registry.
func prepareCluster(ctx context.Context) error {
	const registry = "deployment/image-registry"
	found, err := oc(ctx, "get", registry, registryNamespace, "--ignore-not-found", "--output=name")
	if err != nil {
		return err
	}
	if found == "" {
		return errRegistryIsOff
	}
	if _, err := awaitField(ctx, registry, registryNamespace, ".status.readyReplicas"); err != nil {
		return err
	}
	if _, err := oc(ctx, "apply", "--filename=deploy/namespace.yaml", "--filename=deploy/openshift-push.yaml"); err != nil {
		return err
	}
	_, err = awaitField(ctx, "serviceaccount/ccruntime-manager", operatorNamespace, ".imagePullSecrets")
	return err
}

func oc(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "oc", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("oc %s: %w", strings.Join(args, " "), err)
	}
	return strings.TrimSpace(string(out)), nil
}

// awaitField returns a field that one of OpenShift's controllers fills in.
func awaitField(ctx context.Context, object, namespace, path string) (value string, err error) {
	fmt.Fprintf(os.Stderr, "waiting for %s of %s\n", path, object)
	err = wait.PollUntilContextTimeout(ctx, time.Second, clusterPatience, true, func(ctx context.Context) (bool, error) {
		value, err = oc(ctx, "get", object, namespace, "--ignore-not-found", "--output=jsonpath={"+path+"}")
		return value != "", err
	})
	if err != nil {
		return "", fmt.Errorf("%s has no %s (%w): see oc get clusteroperators", object, path, err)
	}
	return value, nil
}

// withTunnel does some work with a loopback address that leads to the registry.
func withTunnel(ctx context.Context, work func(address string) error) error {
	cmd := exec.CommandContext(ctx, "oc", "port-forward", "service/image-registry", ":5000", "--address=127.0.0.1", registryNamespace)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() {
		_ = cmd.Process.Kill() // It may have exited already.
		_ = cmd.Wait()
	}()
	// After this, oc prints only a short line for each connection, which the pipe has room for.
	var address string
	if _, err := fmt.Fscanf(stdout, "Forwarding from %s", &address); err != nil {
		return fmt.Errorf("oc port-forward did not reach the registry: %w", err)
	}
	return work(address)
}

// transportThrough sends requests for the registry to the tunnel, and checks its certificate as a node would.
// Other hosts are reached as usual, because the registry may redirect to its cloud storage.
func transportThrough(tunnel, serviceCA string) (http.RoundTripper, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM([]byte(serviceCA)) {
		return nil, errors.New("the ConfigMap openshift-service-ca.crt holds no certificate")
	}
	return &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots},
		Proxy: func(request *http.Request) (*url.URL, error) {
			if request.URL.Host == internalRegistry {
				return nil, nil
			}
			return http.ProxyFromEnvironment(request)
		},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if address == internalRegistry {
				address = tunnel
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}, nil
}
