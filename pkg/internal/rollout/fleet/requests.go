package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// AdminRequest is something that an admin can ask for in two ways: at once with an annotation, or in Git with a field.
type AdminRequest struct{ Annotation, Field string }

// The requests.
var (
	RetryRequest   = AdminRequest{v1beta1.AnnotationRetry, "spec.rollout.retry"}
	UpdateRequest  = AdminRequest{v1beta1.AnnotationUpdate, "spec.rollout.acceptUpdate"}
	AbandonRequest = AdminRequest{v1beta1.AnnotationAbandon, "spec.rollout.abandonNodes"}
	RemovalRequest = AdminRequest{v1beta1.AnnotationConfirmRemoval, "spec.rollout.confirmRemoval"}
	AdoptRequest   = AdminRequest{v1beta1.AnnotationAdopt, "spec.adopt"}
)

// RequestsDigest changes with each request that an admin makes by annotation.
func RequestsDigest(cr *v1beta1.CcRuntime) string {
	var values []string
	for _, key := range []string{
		v1beta1.AnnotationRetry, v1beta1.AnnotationUpdate, v1beta1.AnnotationApprove,
		v1beta1.AnnotationAbandon, v1beta1.AnnotationConfirmRemoval, v1beta1.AnnotationAdopt,
	} {
		values = append(values, cr.Annotations[key])
	}
	return names.Digest(values)
}

// Command is the command, in backquotes, that makes a request, followed by the field that does the same.
func (f *Fleet) Command(request AdminRequest, value string) string {
	return "`" + f.Client() + " annotate ccruntime " + f.Runtime.Name + " " + request.Annotation + "=" + value + " --overwrite` (in Git, set " + request.Field + ")"
}

// Retry is the last value that a retry was asked for with. The field outranks the annotation.
func (f *Fleet) Retry() string {
	return cmp.Or(f.Runtime.Spec.Rollout.Retry, f.Runtime.Annotations[v1beta1.AnnotationRetry], f.Runtime.Status.LastRetry)
}

// RetryCommand says how to try what has failed again.
func (f *Fleet) RetryCommand() string {
	if f.Runtime.Spec.Rollout.Retry != "" {
		return "a new value of " + RetryRequest.Field
	}
	return f.Command(RetryRequest, "$(date +%s)")
}

// AcceptsUpdate reports whether the admin has accepted the update with this ID.
func (f *Fleet) AcceptsUpdate(id string) bool {
	return f.Runtime.Annotations[v1beta1.AnnotationUpdate] == id || f.Runtime.Spec.Rollout.AcceptUpdate == id
}

// Approves reports whether the admin lets the revision with this name go on.
func (f *Fleet) Approves(revision string) bool { return approves(f.Runtime, revision) }

func approves(cr *v1beta1.CcRuntime, revision string) bool {
	return revision != "" && (cr.Annotations[v1beta1.AnnotationApprove] == revision || cr.Spec.Rollout.Approve == revision)
}

// AwaitsApproval reports whether an update to a revision needs an approval that it does not have.
func AwaitsApproval(cr *v1beta1.CcRuntime, revision string) bool {
	return cr.Spec.Rollout.Approval == v1beta1.ApprovalManual && !approves(cr, revision)
}

// ApprovalCommand is the command, in backquotes, that approves a revision, followed by the field that does the same.
func (f *Fleet) ApprovalCommand(revision string) string {
	return "`ccruntime approve " + f.Runtime.Name + " " + revision + "` (in Git, set spec.rollout.approve)"
}

// HoldNotice explains a held update. stopped says what does not happen meanwhile.
func (f *Fleet) HoldNotice(revision string, hold v1beta1.RevisionFailure, stopped string) *Notice {
	return Noticef(v1beta1.ReasonUpdateHeld,
		"revision %s is held on %s: %s. %s. The update goes on by itself once that check passes. Or correct the spec, or run %s",
		revision, hold.Node, strings.TrimSuffix(hold.Message, "."), stopped, f.ApprovalCommand(revision))
}

// ConfirmsRemoval reports whether the admin has confirmed the selector with this ID.
func (f *Fleet) ConfirmsRemoval(id string) bool {
	return f.Runtime.Annotations[v1beta1.AnnotationConfirmRemoval] == id || f.Runtime.Spec.Rollout.ConfirmRemoval == id
}

// AbandonedNames lists the nodes that the admin has given up on, as the annotation and the field name them.
func (f *Fleet) AbandonedNames() []string {
	annotated := strings.FieldsFunc(f.Runtime.Annotations[v1beta1.AnnotationAbandon], func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
	return append(annotated, f.Runtime.Spec.Rollout.AbandonNodes...)
}

// AbandonsAll reports whether the admin has given up on every node.
func (f *Fleet) AbandonsAll() bool { return slices.Contains(f.AbandonedNames(), "*") }

// Abandons reports whether the admin has given up on a node, which need not exist any more.
func (f *Fleet) Abandons(name string) bool {
	return f.AbandonsAll() || slices.Contains(f.AbandonedNames(), name)
}
