package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// OldHookTag in a hook's image makes it set the labels that hooks set before v0.12 of the archived operator.
const OldHookTag = ":old-labels"

// runPayload plays a custom payload or hook: it labels its own Node, or at a reset unlabels it, if its account may.
func (c container) runPayload(ctx context.Context, step nodehost.Step) error {
	if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == "NODE_NAME" }) {
		return errors.New("NODE_NAME is not set")
	}
	api := c.machine.fleet.world.Client
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + c.pod.Namespace + ":" + c.pod.Spec.ServiceAccountName,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "patch", Resource: "nodes", Name: c.machine.Name},
	}}
	if err := api.Create(ctx, review); err != nil {
		return err
	}
	if token := c.pod.Spec.AutomountServiceAccountToken; !review.Status.Allowed || token != nil && !*token {
		return fmt.Errorf("%s cannot patch nodes", review.Spec.User)
	}
	if step == nodehost.Install {
		c.machine.with(c.machine.evidence.NoteCustomInstall)
		c.machine.AddForeignHandler(nodehost.EveryClass)
	}
	if step == nodehost.Cleanup {
		c.machine.with(func() { c.machine.foreign = nil })
	}
	key, value := c.doneLabel(step)
	value = strconv.Quote(value)
	if step == nodehost.Reset {
		value = "null"
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, key, value))
	return api.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.machine.Name}}, patch)
}

// A payload's labels are its own: the CcRuntime only says which to wait for.
func (c container) doneLabel(step nodehost.Step) (key, value string) {
	if step == nodehost.PreInstall || step == nodehost.PostUninstall {
		hook := strings.ReplaceAll(string(step), "-", "")
		if strings.HasSuffix(c.Image, OldHookTag) {
			return "cc-" + hook + "/done", "true"
		}
		return "confidentialcontainers.org/" + hook, "done"
	}
	key = "katacontainers.io/kata-runtime"
	if strings.Contains(c.Image, "enclave-cc") {
		key = "confidentialcontainers.org/enclave-cc"
	}
	if step == nodehost.Install {
		return key, "true"
	}
	return key, "cleanup"
}
