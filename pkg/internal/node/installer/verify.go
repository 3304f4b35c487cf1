package installer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/probe"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

func (s *session) verify(ctx context.Context) error {
	// The lock makes it wait for a change that is under way, but it finishes none.
	if err := s.lock(ctx); err != nil {
		return err
	}
	undetected := s.detect(ctx)
	installed := s.record.Install
	if installed == nil {
		s.describeNode(s.peek(ctx))
		return s.notInstalled("Kata is not installed")
	}
	s.result.Revision = installed.Revision
	if undetected != nil {
		return undetected
	}
	if len(s.missingFiles(installed)) > 0 && !s.DryRun {
		if err := s.write(hostpath.InstalledRevision, nil); err != nil {
			return err
		}
	}
	if changed := slices.DeleteFunc(slices.Clone(installed.Files), func(f file) bool { return s.conditionOf(f) != edited }); len(changed) > 0 {
		s.warn("%s was changed since it was installed; the next apply restores it", phrase.First(1, pathsOf(changed)))
	}
	err := s.report(ctx)
	if wanted := s.managedRevision(); wanted != "" && wanted != installed.Revision {
		return s.notInstalled(fmt.Sprintf("the node has revision %s, not its MachineConfig's %s", installed.Revision, wanted))
	}
	if tx := s.record.Pending; tx != nil && !tx.Committed {
		return s.notInstalled("a change was interrupted")
	}
	return err
}

func (s *session) notInstalled(state string) error {
	var causes []string
	if f := s.record.Failure; f != nil {
		causes = append(causes, f.Message)
	}
	// The boot script's error often only repeats the installer's.
	if boot := s.host.Text(hostpath.BootError); boot != "" && (causes == nil || !strings.Contains(boot, causes[0])) {
		causes = append(causes, boot)
	}
	advice := "run apply"
	if s.managed() {
		advice = "see `journalctl -u ccruntime-install` on the node; a reboot tries again"
	}
	return refuse(result.NotInstalled, "%s", strings.Join(slices.Concat([]string{state}, causes, []string{advice}), ": "))
}

func (s *session) missingFiles(in *install) (names []string) {
	for _, f := range in.Files {
		if s.conditionOf(f) == missing {
			names = append(names, f.Path)
		}
	}
	for _, owned := range in.Owned {
		if there, _ := s.host.Occupied(owned.Path); !there && !owned.SetAside {
			names = append(names, owned.Path)
		}
	}
	return names
}

// peek returns the runtime's status, or nil if it gives none just now.
func (s *session) peek(ctx context.Context) *cri.Status {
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
		return s.survey(ctx, nil)
	}
	status, err := s.awaitRuntime(ctx)
	if err != nil {
		return fmt.Errorf("%w (%w)", s.survey(ctx, nil), err)
	}
	return s.survey(ctx, &status)
}

// survey says which installed classes are ready, and returns what is wrong with the install as a whole.
func (s *session) survey(ctx context.Context, status *cri.Status) error {
	in := s.record.Install
	s.describeNode(status)
	lost, stale := s.missingFiles(in), s.isStale(in) && !s.NoRestart
	var absent []string
	s.result.Classes = slices.Clone(in.Classes)
	for i, class := range in.Classes {
		if !class.Ready {
			continue
		}
		lack := s.hardwareFor(class.Name)
		switch {
		case len(lost) > 0:
			lack = &refusal{result.HandlerMissing, "installed files are missing"}
		case s.NoRestart:
			if lack != nil {
				s.warn("%s: %s", class.Name, lack.Message)
			}
			continue
		// After a reload CRI-O lists handlers that pods cannot use.
		case status == nil || !status.Offers(class.Name) || stale && s.node.Runtime == distro.CRIO:
			absent, lack = append(absent, class.Name), &refusal{result.HandlerMissing, s.node.Name + " does not offer it"}
		case lack == nil && in.Nydus != nil && slices.Contains(in.Nydus.Classes, class.Name) && !cri.Listening(ctx, s.host, in.Nydus.Socket):
			lack = &refusal{result.NoSnapshotter, "the nydus snapshotter does not answer: see `journalctl -u " + nydusService + "` on the node"}
		}
		if lack != nil {
			s.result.Classes[i] = result.Class{Name: class.Name, Reason: lack.Reason, Message: lack.Message}
		} else {
			s.result.Classes[i].Features = class.Features.With(status.Handlers[class.Name])
		}
	}
	return s.verdict(lost, absent, stale)
}

func (s *session) verdict(lost, absent []string, stale bool) error {
	switch {
	case len(lost) > 0:
		return s.notInstalled(phrase.First(1, lost) + " is missing")
	case stale, len(absent) > 0 && s.result.Action == result.Apply && !s.hasServiceManager():
		return refuse(result.RestartRequired, "the files are in place, and %s must restart to read them: %s", s.node.Name, s.node.RestartHint())
	case len(absent) > 0:
		return refuse(result.HandlerMissing, "%s does not offer %s: run apply again, or %s", s.node.Name, strings.Join(absent, ", "), s.node.RestartHint())
	case !slices.ContainsFunc(s.result.Classes, func(c result.Class) bool { return c.Ready }):
		return noUsableClass(s.result.Classes)
	}
	return nil
}

func (s *session) describeNode(status *cri.Status) {
	s.result.Features = probe.Features(s.host, status)
	s.result.UnsafeSysctls = probe.UnsafeSysctls(s.host, s.node.KubeletArgs)
	if status != nil && status.CRIO != nil {
		s.result.Workloads, s.result.RuntimeAnnotations = status.CRIO.WorkloadList(), status.CRIO.DefaultAnnotations()
	}
}
