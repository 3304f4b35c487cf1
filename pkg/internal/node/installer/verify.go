package installer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

func (s *session) verify(ctx context.Context) error {
	// Take the lock to wait for a running change. Unlike apply, verify does not finish an interrupted one.
	if err := s.runner.Lock(ctx); err != nil {
		return err
	}
	detectErr := s.detect(ctx)
	s.result.Undone = s.undone()
	if err := s.checkNothingIsUndone(); err != nil {
		s.reportUndone(ctx, refusal.From(err))
		return err
	}
	installed := s.runner.Record.Install
	if installed == nil {
		s.describeNode(s.runtimeStatus(ctx))
		return s.notInstalled("Kata is not installed")
	}
	s.result.Revision = installed.Revision
	if detectErr != nil {
		return detectErr
	}
	if len(installed.MissingFiles(s.host)) > 0 && !s.DryRun {
		if err := s.runner.UnmarkInstalled(); err != nil {
			return err
		}
	}
	isUnedited := func(f transaction.File) bool { return f.Condition(s.host) != transaction.Edited }
	if changed := slices.DeleteFunc(installed.FilesInService(), isUnedited); len(changed) > 0 {
		s.warn("%s was changed since it was installed; the next apply restores it", phrase.First(1, transaction.Paths(changed)))
	}
	err := s.report(ctx)
	if wanted := s.machineConfigRevision(); wanted != "" && wanted != installed.Revision {
		return s.notInstalled(fmt.Sprintf("the node has revision %s, not its MachineConfig's %s", installed.Revision, wanted))
	}
	if tx := s.runner.Record.Pending; tx != nil && tx.Phase != transaction.Committed {
		return s.notInstalled("a change was interrupted")
	}
	return err
}

func (s *session) notInstalled(state string) error {
	var causes []string
	if f := s.runner.Record.Failure; f != nil {
		causes = append(causes, f.Message)
	}
	// The boot script's error often only repeats the installer's.
	boot := s.bootFailure().Message
	isRepeat := len(causes) > 0 && strings.Contains(boot, causes[0])
	if boot != "" && !isRepeat {
		causes = append(causes, boot)
	}
	advice := "run apply"
	if s.hasMachineConfig() {
		advice = "see `journalctl -u ccruntime-install` on the node; a reboot tries again"
	}
	return refusal.New(result.NotInstalled, "%s", strings.Join(slices.Concat([]string{state}, causes, []string{advice}), ": "))
}

// runtimeStatus returns the runtime's status, or nil if it does not answer at once.
func (s *session) runtimeStatus(ctx context.Context) *cri.Status {
	if s.node.Socket == "" || s.NoRestart {
		return nil
	}
	status, err := cri.Ask(ctx, s.host, s.node.Socket)
	if err != nil {
		return nil
	}
	return &status
}

// report fills in the result from the install and the running runtime.
func (s *session) report(ctx context.Context) error {
	if s.NoRestart {
		return s.reportClasses(ctx, nil)
	}
	status, err := s.awaitRuntime(ctx)
	if err != nil {
		return fmt.Errorf("%w (%w)", s.reportClasses(ctx, nil), err)
	}
	return s.reportClasses(ctx, &status)
}

// reportClasses says which installed classes are ready, and returns what is wrong with the install as a whole.
func (s *session) reportClasses(ctx context.Context, status *cri.Status) error {
	in := s.runner.Record.Install
	s.describeNode(status)
	lost, needsRestart := in.MissingFiles(s.host), s.needsRestart(in, status) && !s.NoRestart
	unfit := s.checkKataCanRun(slices.ContainsFunc(in.Files, func(f transaction.File) bool { return f.Mode&0o111 != 0 }))
	// After a reload CRI-O lists handlers that pods cannot use.
	isStaleCRIO := needsRestart && s.node.Runtime == distro.CRIO
	var absent []string
	s.result.Classes, s.result.InitData = slices.Clone(in.Classes), in.InitData
	for i, class := range in.Classes {
		if !class.Ready {
			continue
		}
		isOffered := status != nil && status.Offers(class.Name) && !isStaleCRIO
		var problem *refusal.Error
		switch {
		case unfit != nil:
			problem = new(refusal.From(unfit))
		case len(lost) > 0:
			problem = &refusal.Error{Reason: result.HandlerMissing, Message: "installed files are missing"}
		case !s.NoRestart && !isOffered:
			absent, problem = append(absent, class.Name), &refusal.Error{Reason: result.HandlerMissing, Message: s.node.Name + " does not offer it"}
		default:
			class, problem = s.inspectClass(ctx, in, class, status)
		}
		s.result.Classes[i] = class
		if problem != nil {
			s.result.Classes[i] = class.Unavailable(problem.Reason, problem.Message)
		}
	}
	return cmp.Or(unfit, s.installProblem(lost, absent, needsRestart, status))
}

// inspectClass returns an installed class as the node has it now, or why no pod of it can start. status is nil with --no-restart.
func (s *session) inspectClass(ctx context.Context, in *transaction.Install, class result.Class, status *cri.Status) (result.Class, *refusal.Error) {
	if lacks := probe.MissingHardware(s.host, kata.ShimOf(class)); lacks != nil && s.NoRestart {
		s.warn("%s: %s", class.Name, lacks.Message)
	} else if lacks != nil {
		return class, lacks
	}
	class, problem := s.withOthersDropIns(in, class)
	if problem == nil && !s.NoRestart {
		problem = s.overlayMountProblem(class)
	}
	if problem == nil && status != nil {
		class.Features, problem = class.Features.With(status.Handlers[class.Name]), s.snapshotterProblem(ctx, in, class, status)
	}
	if problem == nil && in.InitData != nil {
		class, problem = s.withCRIODelivery(class, strings.Contains(s.host.Text(s.crioDropIn()), initdata.Annotation))
	}
	if problem == nil {
		s.warnOfClass(class, in.Setups[class.Name])
	}
	return class, problem
}

func (s *session) installProblem(lost, absent []string, needsRestart bool, status *cri.Status) error {
	switch {
	case len(lost) > 0:
		return s.notInstalled(phrase.First(1, lost) + " is missing")
	case needsRestart, len(absent) > 0 && s.result.Action == result.Apply && !s.hasServiceManager():
		return refusal.New(result.RestartRequired, "the files are in place, and %s must restart to read them: %s", s.node.Name, s.node.RestartHint())
	case len(absent) > 0 && status == nil:
		// That says nothing about the revision, so the reason must not be one that fails it.
		return refusal.New(result.HostError, "%s does not answer: if it is not restarting, %s", s.node.Name, s.node.RestartHint())
	case len(absent) > 0:
		return refusal.New(result.HandlerMissing, "%s does not offer %s: run apply again, or %s", s.node.Name, strings.Join(absent, ", "), s.node.RestartHint())
	case slices.ContainsFunc(s.result.Classes, func(c result.Class) bool { return c.Ready }):
		return nil
	}
	for _, class := range s.result.Classes {
		if class.Reason == result.RestartRequired {
			return refusal.New(class.Reason, "%s: %s", class.Name, class.Message)
		}
	}
	return noUsableClass(s.result.Classes)
}

func (s *session) describeNode(status *cri.Status) {
	s.result.Features = probe.Features(s.host, status)
	s.result.UnsafeSysctls = probe.UnsafeSysctls(s.host, s.node.KubeletArgs)
	if s.node.Runtime == distro.CRIO {
		if driver := s.crioStorage().Driver; driver != crio.Overlay {
			s.result.StorageDriver = driver
		}
	}
	if status != nil && status.CRIO != nil {
		s.result.Workloads, s.result.RuntimeAnnotations = status.CRIO.WorkloadList(), status.CRIO.DefaultAnnotations()
	}
}
