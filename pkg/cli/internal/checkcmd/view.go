package checkcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/podcheck"
)

// view is as much of a cluster as the user may read.
type view struct {
	podcheck.Cluster
	reader client.Reader
	// hidden says what each forbidden read would have shown.
	hidden []string
	// assumption is empty unless the cluster is imagined, with a guess at its container runtime.
	assumption string
}

// list takes a refusal, and an API that the cluster lacks, for an empty list.
func (v *view) list(ctx context.Context, into client.ObjectList, what, shows string, options ...client.ListOption) (isHidden bool, err error) {
	switch err := v.reader.List(ctx, into, options...); {
	case apierrors.IsForbidden(err):
		v.hidden = append(v.hidden, shows+" ("+what+")")
		return true, nil
	case err != nil && !meta.IsNoMatchError(err):
		return false, fmt.Errorf("listing %s: %w", what, err)
	}
	return false, nil
}

// read fills in the cluster, with the labels of some namespaces.
func (v *view) read(ctx context.Context, namespaces ...string) (err error) {
	var (
		nodes    corev1.NodeList
		classes  nodev1.RuntimeClassList
		policies admissionv1.ValidatingAdmissionPolicyList
	)
	if v.NodesAreHidden, err = v.list(ctx, &nodes, "nodes", "which nodes offer the class, and why others do not"); err != nil {
		return err
	}
	if v.ClassesAreHidden, err = v.list(ctx, &classes, "RuntimeClasses", "whether the class exists"); err != nil {
		return err
	}
	if v.PoliciesAreHidden, err = v.list(ctx, &policies, "ValidatingAdmissionPolicies", "the class's real settings"); err != nil {
		return err
	}
	v.Nodes, v.Classes, v.Policies = nodes.Items, classes.Items, policies.Items
	v.readRuntimes(ctx)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		err = errors.Join(err, v.readNamespace(ctx, name))
	}
	return err
}

// readRuntimes serves a cluster that has no admission policies. Without the CcRuntimes, the check goes by what the nodes report.
func (v *view) readRuntimes(ctx context.Context) {
	var runtimes v1beta1.CcRuntimeList
	if v.reader.List(ctx, &runtimes) != nil {
		return
	}
	for i := range runtimes.Items {
		if resolved, findings := resolve.Resolve(&runtimes.Items[i]); len(findings.Errors) == 0 {
			v.Runtimes = append(v.Runtimes, resolved)
		}
	}
}

// readNamespace leaves the labels of one that the user's file is about to apply.
func (v *view) readNamespace(ctx context.Context, name string) error {
	if _, isGiven := v.NamespaceLabels[name]; isGiven {
		return nil
	}
	var namespace corev1.Namespace
	switch err := v.reader.Get(ctx, client.ObjectKey{Name: name}, &namespace); {
	case apierrors.IsForbidden(err):
		v.hidden = append(v.hidden, "whether a mesh has the namespace "+name+" (its labels)")
	case client.IgnoreNotFound(err) != nil:
		return fmt.Errorf("reading namespace %s: %w", name, err)
	}
	v.NamespaceLabels[name] = namespace.Labels
	return nil
}

func (v *view) readPod(ctx context.Context, namespace, name string) (*corev1.Pod, []corev1.Event, error) {
	var pod corev1.Pod
	if err := v.reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &pod); apierrors.IsNotFound(err) {
		return nil, nil, fmt.Errorf("namespace %s has no pod %s: name another namespace with -n. "+
			"If the API server refused a workload's pod, `kubectl get events` says why", namespace, name)
	} else if err != nil {
		return nil, nil, err
	}
	var events corev1.EventList
	_, err := v.list(ctx, &events, "events", "what the kubelet has said of the pod",
		client.InNamespace(namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID)})
	if err != nil {
		return nil, nil, err
	}
	return &pod, events.Items, v.read(ctx, namespace)
}

// withLimits says what the verdict could not take into account.
func (v *view) withLimits(verdict podcheck.Verdict) podcheck.Verdict {
	if len(v.hidden) > 0 {
		verdict.Notes = append(verdict.Notes, fmt.Sprintf("An admin, or anyone with the ClusterRole %s, could also see: %s.",
			kube.ViewerRole, strings.Join(v.hidden, "; ")))
	}
	if v.assumption != "" {
		verdict.Notes = append(verdict.Notes, v.assumption)
	}
	return verdict
}
