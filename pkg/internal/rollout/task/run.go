package task

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	// KubeletGrace is how long a kubelet may take to list a new handler, or to return after a runtime restart.
	KubeletGrace = 90 * time.Second
	// repairInterval spaces out repairs that did not bring a handler back.
	repairInterval = 5 * time.Minute
)

// Run is a node's present task, and how far it has come.
type Run struct {
	// Task is the ID, and is empty if the node has none. FromTree is true if its pod does without the payload.
	Task     string
	FromTree bool
	// Real is true if the task has a DaemonSet. Anyone who can label a node can name one that has not.
	Real bool
	// Pod is nil while the task has no live pod on the node.
	Pod     *fleet.Pod
	Outcome nodepod.Outcome
	// Trouble says why the pod gives no result, if it cannot.
	Trouble *fleet.Notice
	// Report is what the node's annotation should say. It may be about an earlier task.
	Report *result.Report
	// Failure is nil unless the task went wrong.
	Failure *fleet.Notice
	// NeedsRepair is true if the installer should run again, because the kubelet has lost a handler.
	NeedsRepair bool
	// NeedsCheck is true if it should run again because an Event says so, which may be false.
	NeedsCheck bool
	// Until is when the run would be judged otherwise with time alone.
	Until time.Time

	// awaitsKubelet is true while the pod has succeeded, and the kubelet has yet to list its handlers.
	awaitsKubelet bool
}

// Stored returns a node's run as its annotation tells it, whatever the pod has said since.
func Stored(f *fleet.Fleet, m *fleet.Member) Run { return start(f, m).judged(f) }

// Latest returns a node's run with the pod's result as its report. A success
// counts only while the kubelet lists the handlers too.
func Latest(f *fleet.Fleet, m *fleet.Member) Run {
	run := start(f, m)
	fresh := run.Outcome.Result
	if fresh == nil {
		if run.Answered() && run.Report.OK && len(lostHandlers(m, &run.Report.Result)) > 0 {
			// The host has been wiped, and no pod has said what is on it now.
			run.Report = nil
		}
		return run.judged(f)
	}
	if lost := lostHandlers(m, fresh); fresh.OK && len(lost) > 0 {
		return run.contradicted(f, m, lost).judged(f)
	}
	if !run.Answered() || m.Stored.Fingerprint != run.Outcome.Fingerprint || run.Report.MachineID != m.MachineID {
		run.Report = run.freshReport(f, m)
	}
	return run.withHints(f, m).judged(f)
}

func start(f *fleet.Fleet, m *fleet.Member) Run {
	run := Run{Report: m.Report}
	run.Task, run.FromTree = nodepod.SplitLabel(m.Task)
	if m.Task != "" {
		daemonSet := nodepod.DaemonSetName(f.Owner, m.Task)
		run.Pod = m.LivePod(daemonSet)
		run.Real = run.Pod != nil || f.DaemonSet(daemonSet) != nil
		run.Outcome, run.Trouble = run.Pod.OutcomeOn(m.Node), f.PodTrouble(daemonSet, run.Pod)
	}
	return run
}

func (r Run) freshReport(f *fleet.Fleet, m *fleet.Member) *result.Report {
	return &result.Report{
		Result: r.Outcome.Result.Lasting(), Owner: f.Owner, Task: r.Task, MachineID: m.MachineID,
		Payload: r.payload(m), Proofs: r.keptProofs(m),
	}
}

// payload names the image that the node's files came from, if that is known.
func (r Run) payload(m *fleet.Member) string {
	switch fresh := r.Outcome.Result; {
	case fresh.Action != result.Apply:
		return ""
	case m.Trial.IsOf(fresh.Revision):
		return m.Trial.Staged.Payload
	case r.Report != nil && r.Report.OK && r.Report.Revision == fresh.Revision:
		return r.Report.Payload
	case r.FromTree:
		return ""
	default:
		return PulledPayload(r.Outcome)
	}
}

// keptProofs are the canaries' verdicts that still hold after the pod's result.
func (r Run) keptProofs(m *fleet.Member) *result.Proofs {
	fresh := r.Outcome.Result
	// An apply that failed has left the node as it was.
	unchanged := !fresh.OK && fresh.Action != result.Verify
	switch {
	case r.Report == nil && unchanged:
		return &result.Proofs{Version: result.ProofsVersion}
	case r.Report == nil:
		return &result.Proofs{Version: result.ProofsVersion, Revision: fresh.Revision}
	case !unchanged && m.Trial.IsOf(fresh.Revision):
		return r.proofsAfterTrial(m)
	case !unchanged && r.Report.Proofs.Revision != fresh.Revision:
		return r.Report.Proofs.ForNewRevision(fresh)
	case r.Answered():
		return r.Report.Proofs
	}
	// Another task for the same revision is a retry, so an earlier failure is no answer to it.
	return withoutFailures(r.Report.Proofs)
}

// proofsAfterTrial are the trial's, if the classes now run just what it tried: in the same boot, and with the same handlers.
func (r Run) proofsAfterTrial(m *fleet.Member) *result.Proofs {
	fresh, staged := r.Outcome.Result, &m.Trial.Staged
	proofs := withoutFailures(staged.Proofs)
	if m.Trial.SwitchRestarts || fresh.Restarted || m.Trial.BootID != m.BootID {
		proofs = r.Report.Proofs.ForNewRevision(fresh)
	}
	proofs.SilentInTrial = slices.ContainsFunc(staged.Proofs.Classes, func(proof result.Proof) bool { return proof.Verdict == result.NotProved })
	return proofs
}

func withoutFailures(proofs *result.Proofs) *result.Proofs {
	kept := *proofs
	kept.Classes = slices.DeleteFunc(slices.Clone(kept.Classes), func(proof result.Proof) bool { return proof.Verdict == result.Disproved })
	return &kept
}

// contradicted deals with a result whose handlers the kubelet does not have.
func (r Run) contradicted(f *fleet.Fleet, m *fleet.Member, lost []string) Run {
	finished := r.Outcome.FinishedAt
	patience := KubeletGrace
	if r.Answered() && r.Report.Reason == result.HandlerMissing {
		patience = repairInterval
	}
	// The pod is replaced only after the annotation has recorded why.
	r.NeedsRepair = r.Answered() && r.Report.ContradictedRun == finished.Unix()
	onceAgreed := r.Answered() && r.Report.OK
	if !r.NeedsRepair && !onceAgreed && !f.HasPassed(finished.Add(patience)) {
		r.Until, r.awaitsKubelet = finished.Add(patience), !r.Answered()
		return r
	}
	report := r.freshReport(f, m)
	report.OK, report.Reason, report.ContradictedRun = false, result.HandlerMissing, finished.Unix()
	report.Message = fmt.Sprintf("the kubelet says that the runtime lacks %s; the installer will run again. If this lasts, look for something that rewrites the runtime's configuration", phrase.Some(lost))
	report.Classes = slices.Clone(report.Classes)
	for i := range report.Classes {
		if class := &report.Classes[i]; slices.Contains(lost, class.Name) {
			class.Ready, class.Reason = false, result.HandlerMissing
		}
	}
	r.Report = report
	return r
}

// lostHandlers are those that a result claims and a running kubelet does not list.
func lostHandlers(m *fleet.Member, claimed *result.Result) (lost []string) {
	for i := range claimed.Classes {
		if class := &claimed.Classes[i]; class.Ready && m.Online && m.LacksHandler(class.Name) {
			lost = append(lost, class.Name)
		}
	}
	return lost
}

// withHints asks for another run if an Event has spoken against this one. containerd 1.x
// lists no handlers, and no runtime lists a missing shim, so an Event may be the only sign.
func (r Run) withHints(f *fleet.Fleet, m *fleet.Member) Run {
	if len(f.Hints[m.Name]) == 0 || !r.Report.OK || !m.Online {
		return r
	}
	for _, class := range r.ReadyClasses(f, m) {
		due := f.HintDue(m.Name, class, r.Outcome.FinishedAt)
		r.NeedsCheck, r.Until = r.NeedsCheck || (!due.IsZero() && f.HasPassed(due)), fleet.Earliest(r.Until, due)
	}
	return r
}

// judged fills in the failure.
func (r Run) judged(f *fleet.Fleet) Run {
	switch {
	case !r.Answered(), r.Report.Reason == result.NoPayload:
		r.Failure = r.Trouble
	case !r.Report.OK:
		r.Failure = &fleet.Notice{Reason: conditionReason(r.Report.Reason), Message: r.Report.Message}
		if r.Report.Reason == result.RolledBack {
			r.Failure.Message += RetryAdvice(f)
		}
	}
	return r
}

// RetryAdvice ends the message of a failure that does not heal by itself.
func RetryAdvice(f *fleet.Fleet) string {
	return "; to try the same spec again, run " + f.RetryCommand()
}

// CauseIn is a revision's failure as a clause, with no advice.
func CauseIn(f *fleet.Fleet, failure v1beta1.RevisionFailure) string {
	return strings.TrimSuffix(strings.TrimSuffix(failure.Message, RetryAdvice(f)), ".")
}

// conditionReason keeps an installer's odd reason from making the whole status invalid.
func conditionReason(reason result.Reason) string {
	notLetter := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) }
	if reason == "" || len(reason) > 64 || strings.ContainsFunc(string(reason), notLetter) {
		return v1beta1.ReasonPodFailed
	}
	return string(reason)
}

// Answered reports whether the report is about the present task.
func (r Run) Answered() bool { return r.Task != "" && r.Report != nil && r.Report.Task == r.Task }

// IsUnderWay reports whether the task's pod is at work, or about to be. That may be a second run of an answered task.
func (r Run) IsUnderWay() bool {
	awaitsResult := r.Real && r.Outcome.Result == nil && r.Trouble == nil
	return r.awaitsKubelet || awaitsResult
}

// NeedsPayload reports whether the task's pod has found that it cannot do without the payload.
func (r Run) NeedsPayload() bool {
	return r.FromTree && r.Answered() && r.Report.Reason == result.NoPayload
}

// Removes reports whether the present task takes the runtime off the node.
func (r Run) Removes() bool { return r.Real && nodepod.ActionOf(r.Task) == result.Remove }

// HasCleaned reports whether a remove task has succeeded.
func (r Run) HasCleaned() bool {
	return r.Outcome.Result != nil && r.Outcome.Result.Action == result.Remove && r.Outcome.Result.OK
}

// HasInstalled reports whether the node's last word is that it has a revision.
func (r Run) HasInstalled(revision string) bool {
	return r.Report != nil && r.Report.OK && r.Report.Revision == revision
}

// BlamesRevision reports whether the run failed in a way that would repeat on other nodes. A registry
// that is away, a full disk or a held lock is the node's own trouble, and may pass. A boot failure of unknown cause blames nothing.
func (r Run) BlamesRevision() bool {
	if r.Failure == nil || !r.Answered() {
		return false
	}
	switch r.Report.Reason {
	case result.RolledBack, result.BadSpec, result.BadPayload, result.HandlerMissing:
		return true
	case result.NotInstalled:
		return r.Report.BootFailure != "" && !slices.Contains(passingBootTrouble, r.Report.BootFailure)
	default:
		return false
	}
}

// BootCouldNotPull reports whether the node's boot script has failed for want of an image.
func (r Run) BootCouldNotPull() bool {
	return r.Answered() && r.Report.BootFailure == result.PullFailed
}

// passingBootTrouble are the failures after which the boot script's timer is likely to succeed.
var passingBootTrouble = []result.Reason{result.PullFailed, result.Stopped, result.NoSpace, result.Locked}

// The conditions of a node on which the installer is at work.
var (
	Installing = fleet.Working.Because(v1beta1.ReasonInstalling, "the installer is running")
	Removing   = fleet.Working.Because(v1beta1.ReasonRemoving, "the installer is removing the runtime")
)
