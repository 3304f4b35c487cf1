package status

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// attestationSurvey is what the nodes have shown with the spec's initdata. A node that still has other initdata does not count.
type attestationSurvey struct {
	status v1beta1.AttestationStatus
	// failures and untried hold a sentence for each class.
	failures, untried []string
	fetched           int
	// strangeLines holds a sentence for each class whose guests have another kernel command line than we compute.
	strangeLines []string
}

// surveyAttestation returns nil without spec.attestation.
func surveyAttestation(plan rollout.Plan) *attestationSurvey {
	wanted := plan.Resolved.Attestation
	if wanted == nil {
		return nil
	}
	s := &attestationSurvey{status: v1beta1.AttestationStatus{InitDataDigest: wanted.InitData.Digest(), Algorithm: wanted.InitData.Algorithm}}
	for _, class := range plan.Resolved.Spec.Classes {
		if class.Shim().IsConfidential() {
			s.addClass(plan, class.Name)
		}
	}
	return s
}

func (s *attestationSurvey) addClass(plan rollout.Plan, name string) {
	resource := plan.Resolved.Attestation.CanaryResource
	attempt, count := canary.FetchAttempt(resource, plan.Decided.LastRetry), v1beta1.ClassAttestation{Name: name}
	var failed, causes, untried, strange []string
	for i := range plan.Nodes {
		n := &plan.Nodes[i]
		count.ReportedKernelCommandLine = cmp.Or(count.ReportedKernelCommandLine, s.commandLineOn(n, plan, name))
		if hasStrangeCommandLine(n.Staged, name) || hasStrangeCommandLine(n.Report, name) {
			strange = append(strange, n.Name)
		}
		if !slices.Contains(n.Classes, name) || n.Report == nil || !n.Report.HasInitData(s.status.InitDataDigest) {
			continue
		}
		if delivery := n.Report.Class(name).InitData; delivery.IsDefault() {
			count.DefaultInitData++
		} else if delivery == result.ByPod {
			count.NeedsAnnotation++
		}
		proof := n.ProofOf(name)
		switch fetch := proof.Fetch; {
		case resource == "", proof.Verdict == result.Exempt:
		case fetch.Attempt != attempt, fetch.Verdict == result.NotProved:
			untried = append(untried, n.Name)
		case fetch.Verdict == result.Proved:
			count.Attested++
		default:
			failed, causes = append(failed, n.Name), append(causes, fetch.Message)
		}
	}
	count.NotAttested = len(failed)
	if len(failed) > 0 {
		count.Message = Clip(failed[0]+": "+causes[0], maxText)
		s.failures = append(s.failures, fmt.Sprintf("the canary of %s did not get %s on %s: %s", name, resource, phrase.Some(failed), causes[0]))
	}
	if len(untried) > 0 {
		s.untried = append(s.untried, name+" has yet to be tried on "+phrase.Some(untried))
	}
	if len(strange) > 0 {
		s.strangeLines = append(s.strangeLines, fmt.Sprintf("the guests of %s on %s have another kernel command line than `ccruntime measure -o cmdline` computes, "+
			"so its reference values would not match them: compare the two with `ccruntime status`, and look for an annotation that a webhook adds, or for another build of Kata",
			name, phrase.Some(strange)))
	}
	s.fetched += count.Attested
	s.status.Classes = append(s.status.Classes, count)
}

// hasStrangeCommandLine holds what a canary saw against what the node's installer computed.
func hasStrangeCommandLine(report *result.Report, class string) bool {
	if report == nil || report.Proofs == nil || report.Proofs.Revision != report.Revision {
		return false
	}
	computed, seen := report.Class(class).CommandLine, report.Proofs.Of(class).CommandLine
	return computed != "" && computed != result.UnknownCommandLine && seen != "" && kataconfig.Fingerprint(seen) != computed
}

// commandLineOn is what a canary of the spec's revision saw on a node, before or after the switch.
// So an update's guests can be measured while the nodes still serve the old ones.
func (s *attestationSurvey) commandLineOn(n *fleet.Status, plan rollout.Plan, class string) string {
	asked := plan.Revision
	if plan.Trial != nil {
		asked = plan.Trial.Revision
	}
	for _, report := range []*result.Report{n.Staged, n.Report} {
		if report != nil && report.Revision == asked && report.HasInitData(s.status.InitDataDigest) {
			return report.Proofs.Of(class).CommandLine
		}
	}
	return ""
}

const fetchAdvice = "Check spec.attestation, and that the key broker has the resource and the output of `ccruntime trustee`; " +
	"its log says why it refuses. The canary tries again by itself, and at once with a new value of spec.rollout.retry or, " +
	"where that is not set, of the annotation " + v1beta1.AnnotationRetry

// AttestationWarnings tells of the canaries that did not get canaryResource, or saw a kernel command line that is not ours.
func AttestationWarnings(plan rollout.Plan) (warnings []string) {
	if survey := surveyAttestation(plan); survey != nil {
		for _, failure := range survey.failures {
			warnings = append(warnings, failure+". "+fetchAdvice)
		}
		warnings = append(warnings, survey.strangeLines...)
	}
	return warnings
}

// attested is the condition Attested. Its status is empty if there is no canaryResource.
func attested(plan rollout.Plan) (metav1.ConditionStatus, fleet.Notice) {
	survey := surveyAttestation(plan)
	if survey == nil || plan.Resolved.Attestation.CanaryResource == "" {
		return "", fleet.Notice{}
	}
	resource := string(plan.Resolved.Attestation.CanaryResource)
	unknown := func(reason, message string) (metav1.ConditionStatus, fleet.Notice) {
		return metav1.ConditionUnknown, fleet.Notice{Reason: reason, Message: message}
	}
	fetching := nodesFetching(plan)
	switch {
	case len(survey.failures) > 0:
		return metav1.ConditionFalse, fleet.Notice{Reason: v1beta1.ReasonResourceNotFetched, Message: survey.failures[0] + ". " + fetchAdvice}
	case len(survey.untried) > 0 && len(fetching) > 0:
		// This reason tells `status --wait` and Argo CD that an answer is on its way.
		return unknown(v1beta1.ReasonCanary, "a canary is fetching "+resource+" on "+phrase.Some(fetching))
	case len(survey.untried) > 0:
		return unknown(v1beta1.ReasonNotTried, survey.untried[0])
	case plan.Frozen || plan.AnyNode(func(n *fleet.Status) bool { return !n.Leaving && n.Phase() == fleet.PhaseInProgress }):
		return unknown(v1beta1.ReasonNotTried, "some nodes are not up to date yet; the condition Ready says why")
	case survey.fetched == 0:
		return unknown(v1beta1.ReasonNotTried, "no node runs a canary of a confidential class with this initdata; status.classes and status.warnings say why")
	}
	return metav1.ConditionTrue, fleet.Notice{Reason: v1beta1.ReasonResourceFetched, Message: "every canary got " + resource}
}

// nodesFetching names the nodes on which a canary is to fetch canaryResource now.
func nodesFetching(plan rollout.Plan) (nodes []string) {
	for _, pod := range plan.Canaries {
		if pod.Probe != nil && pod.Probe.Resource != "" {
			nodes = append(nodes, pod.Node)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
