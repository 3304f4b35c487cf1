package canary

import (
	"fmt"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// What a key broker answers is noted beside a class's verdict. It can hold an update, but never takes a class off a node.

const (
	// longestFetchRetry is short, because a fix to the key broker shows nowhere in the cluster.
	longestFetchRetry = time.Hour
	// longestCommandLine is the kernel's own limit on x86.
	longestCommandLine = 2048
)

// prober knows what the canaries of confidential classes are to do in their guests.
type prober struct {
	resource kbs.Resource
	broker   kbs.Broker
	// revision is the target's. annotation and digest are those of its initdata.
	revision, annotation, digest string
	// attempt changes with the resource and the retry annotation, so that either makes every node fetch again.
	attempt           string
	needsBrokerToBoot bool
}

// newProber returns nil unless the nodes get initdata.
func newProber(f *fleet.Fleet) *prober {
	if f.Resolved.Spec.InitData == "" {
		return nil
	}
	document, resource := targetsAttestation(f)
	return &prober{
		resource: resource, attempt: FetchAttempt(resource, f.Retry()),
		revision: f.Resolved.Spec.Revision(), annotation: initdata.Encode(document.Text), digest: document.Digest(),
		broker: document.Broker(), needsBrokerToBoot: document.NeedsBrokerToBoot(),
	}
}

// targetsAttestation returns the initdata that the nodes get. After a rollback it may not be the spec's.
func targetsAttestation(f *fleet.Fleet) (document initdata.Document, resource kbs.Resource) {
	if asked := f.Resolved.Attestation; asked != nil {
		document, resource = asked.InitData, asked.CanaryResource
	}
	if document.Text != f.Resolved.Spec.InitData {
		document, _ = initdata.Parse(f.Resolved.Spec.InitData) // It was checked when it was the spec's.
	}
	return document, resource
}

// FetchAttempt tells a fetch that answers to the present spec from an earlier one.
func FetchAttempt(resource kbs.Resource, retry string) string {
	return names.Hash([]byte(string(resource) + " " + retry))
}

// probeFor returns nil for a plain class, and for a node that has other initdata than the target's.
func (p *Canaries) probeFor(report *result.Report, name string) *nodepod.Probe {
	if p.prober == nil || !p.classes[name].confidential {
		return nil
	}
	if report.Revision != p.prober.revision && !report.HasInitData(p.prober.digest) {
		return nil
	}
	probe := &nodepod.Probe{Resource: p.prober.resource, Broker: p.prober.broker, CommandLine: report.Class(name).CommandLine}
	switch delivery := report.Class(name).InitData; {
	case delivery == result.Undeliverable:
		return nil
	// CRI-O gives a next handler no default, because it may run another revision than its configuration is of.
	case !delivery.IsDefault(), delivery == result.ByCRIO && p.suffix != "":
		probe.InitData = p.prober.annotation
	}
	return probe
}

func fetches(probe *nodepod.Probe) bool { return probe != nil && probe.Resource != "" }

// fetchDueAt is when a proved class next needs a canary for the resource's sake; zero for never.
func (p *Canaries) fetchDueAt(probe *nodepod.Probe, earlier result.Proof) time.Time {
	switch fetch := earlier.Fetch; {
	case !fetches(probe):
	case fetch.Attempt != p.prober.attempt:
		return p.Now
	case fetch.Verdict != result.Proved:
		return time.Unix(earlier.At, 0).Add(min(p.retryInterval(fetch.Tries), longestFetchRetry))
	}
	return time.Time{}
}

// withProbe adds what the guest has shown to a new proof.
func (p *Canaries) withProbe(proof, earlier result.Proof, probe *nodepod.Probe, outcome nodepod.ProbeOutcome) result.Proof {
	// A guest that shares no files may tell it only when it is not the expected one, or the fetch fails, so an earlier answer is kept.
	proof.CommandLine = earlier.CommandLine
	if outcome.CommandLine != "" && len(outcome.CommandLine) <= longestCommandLine {
		proof.CommandLine = outcome.CommandLine
	}
	if !fetches(probe) {
		return proof
	}
	fetch := result.Fetch{Verdict: result.Disproved, Attempt: p.prober.attempt, Tries: 1}
	if earlier.Fetch.Attempt == fetch.Attempt {
		fetch.Tries += earlier.Fetch.Tries
	}
	switch {
	case proof.Verdict != result.Proved:
		fetch.Verdict, fetch.Message = result.NotProved, proof.Message
	case !outcome.Ended:
		fetch.Message = fmt.Sprintf("it had no answer within %s; if the node is only slow, raise spec.rollout.canary.timeoutSeconds", p.timeout)
	case outcome.Failure != "":
		fetch.Message = brief(outcome.Failure)
	default:
		fetch.Verdict, fetch.Tries = result.Proved, 0
	}
	if proof.Verdict == result.NotProved && earlier.Verdict == result.Proved {
		// This canary was only for the resource.
		proof = result.Proof{Class: proof.Class, Verdict: result.Proved, At: proof.At, CommandLine: proof.CommandLine}
	}
	proof.Fetch = fetch
	return proof
}
