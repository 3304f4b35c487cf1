package task

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
	// Task is empty if the node has none.
	Task string
	// Pod is nil while the task has no live pod on the node.
	Pod     *fleet.Pod
	Outcome nodepod.Outcome
	// Report is what the node's annotation should say. It may be about an earlier task.
	Report *result.Report
	// Failure is nil unless the task went wrong.
	Failure *fleet.Notice
	// NeedsRerun is true if the installer should run again, because a handler has gone missing.
	NeedsRerun bool
	// Until is when the run would be judged otherwise with time alone.
	Until time.Time
}

// Stored returns a node's run as its annotation tells it, whatever the pod has said since.
func Stored(f *fleet.Fleet, m *fleet.Member) Run { return start(f, m).judged(f) }

// Latest returns a node's run with the pod's result as its report. A success
// counts only once the kubelet lists the handlers too.
func Latest(f *fleet.Fleet, m *fleet.Member) Run {
	run := start(f, m)
	fresh := run.Outcome.Result
	if fresh == nil {
		return run.judged(f)
	}
	if lost := lostHandlers(f, m, run.Outcome); fresh.OK && m.Online && len(lost) > 0 {
		return run.contradicted(f, lost).judged(f)
	}
	if !run.Answered() || m.Stored.Fingerprint != run.Outcome.Fingerprint {
		run.Report = run.freshReport(f)
	}
	return run.judged(f)
}

func start(f *fleet.Fleet, m *fleet.Member) Run {
	run := Run{Task: m.Task, Report: m.Report}
	if m.Task != "" {
		run.Pod = m.LivePod(nodepod.DaemonSetName(f.Owner, m.Task))
		run.Outcome = run.Pod.OutcomeOn(m.Node)
	}
	return run
}

func (r Run) freshReport(f *fleet.Fleet) *result.Report {
	return &result.Report{Result: r.Outcome.Result.Lasting(), Owner: f.Owner, Task: r.Task}
}

// contradicted deals with a result whose handlers the kubelet does not have.
func (r Run) contradicted(f *fleet.Fleet, lost []string) Run {
	finished := r.Outcome.FinishedAt
	patience := KubeletGrace
	if r.Answered() && r.Report.Reason == result.HandlerMissing {
		patience = repairInterval
	}
	// The pod is replaced only after the annotation has recorded why, so that the repair is counted in the wave.
	r.NeedsRerun = r.Answered() && r.Report.ContradictedRun == finished.Unix()
	onceAgreed := r.Answered() && r.Report.OK
	if !r.NeedsRerun && !onceAgreed && !f.HasPassed(finished.Add(patience)) {
		r.Until = finished.Add(patience)
		return r
	}
	report := r.freshReport(f)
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

// lostHandlers are those that a result claims and the kubelet denies: in its
// list of handlers or, as containerd 1.x gives none, by failing a pod since.
func lostHandlers(f *fleet.Fleet, m *fleet.Member, outcome nodepod.Outcome) (lost []string) {
	for i := range outcome.Result.Classes {
		class := &outcome.Result.Classes[i]
		denied := m.LacksHandler(class.Name)
		for _, failure := range f.SandboxFailures[m.Name] {
			denied = denied || (failure.Handler == class.Name && failure.At.After(outcome.FinishedAt))
		}
		if class.Ready && denied {
			lost = append(lost, class.Name)
		}
	}
	return lost
}

// judged fills in the failure.
func (r Run) judged(f *fleet.Fleet) Run {
	switch {
	case r.Task == "":
	case !r.Answered():
		r.Failure = f.PodTrouble(nodepod.DaemonSetName(f.Owner, r.Task), r.Pod)
	case !r.Report.OK:
		r.Failure = &fleet.Notice{Reason: conditionReason(r.Report.Reason), Message: r.Report.Message}
		if r.Report.Reason == result.RolledBack {
			r.Failure.Message += "; to try the same spec again, run " + f.AnnotateCommand(v1beta1.AnnotationRetry, "$(date +%s)")
		}
	}
	return r
}

// conditionReason keeps an installer's odd reason from making the whole status invalid.
func conditionReason(reason result.Reason) string {
	notLetter := func(r rune) bool { return (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') }
	if reason == "" || len(reason) > 64 || strings.ContainsFunc(string(reason), notLetter) {
		return v1beta1.ReasonPodFailed
	}
	return string(reason)
}

// Answered reports whether the report is about the present task.
func (r Run) Answered() bool { return r.Task != "" && r.Report != nil && r.Report.Task == r.Task }

// Removes reports whether the present task takes the runtime off the node.
func (r Run) Removes() bool { return nodepod.ActionOf(r.Task) == result.Remove }

// HasCleaned reports whether a remove task has succeeded.
func (r Run) HasCleaned() bool {
	return r.Outcome.Result != nil && r.Outcome.Result.Action == result.Remove && r.Outcome.Result.OK
}

// HasInstalled reports whether the node's last word is that it has a revision.
func (r Run) HasInstalled(revision string) bool {
	return r.Report != nil && r.Report.OK && r.Report.Revision == revision
}

// Handlers are those that pods on the node may be using.
func (r Run) Handlers() (handlers []string) {
	if r.Report != nil {
		for i := range r.Report.Classes {
			handlers = append(handlers, r.Report.Classes[i].Name)
		}
	}
	return handlers
}

// Dropped are the node's handlers that the spec no longer has.
func (r Run) Dropped(f *fleet.Fleet) []string { return slices.DeleteFunc(r.Handlers(), f.WantsClass) }

// ReadyClasses are the spec's classes that the report and the kubelet agree on.
func (r Run) ReadyClasses(f *fleet.Fleet, m *fleet.Member) (classes []string) {
	if r.Report == nil {
		return nil
	}
	for i := range r.Report.Classes {
		if class := &r.Report.Classes[i]; class.Ready && f.WantsClass(class.Name) && !m.LacksHandler(class.Name) {
			classes = append(classes, class.Name)
		}
	}
	return classes
}

// Obstacle says what keeps the runtime from being taken off a leaving node. It
// returns nil once the class labels have gone, so that no pod can arrive, and no pod is left.
func (r Run) Obstacle(f *fleet.Fleet, m *fleet.Member) *fleet.Condition {
	if m.HasClassLabel() {
		return &fleet.Closing
	}
	return f.PodsInTheWay(m.Node, r.Handlers())
}

// The conditions of a node on which the installer is at work.
var (
	Installing = fleet.Working.Because(v1beta1.ReasonInstalling, "the installer is running")
	Removing   = fleet.Working.Because(v1beta1.ReasonRemoving, "the installer is removing the runtime")
)
