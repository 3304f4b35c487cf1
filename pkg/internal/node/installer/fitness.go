package installer

import (
	"errors"
	"path"
	"slices"
	"syscall"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// This file refuses a host on which a plan would fail half way, or would give classes that cannot run. So preflight and apply agree.

func (s *session) root() distro.Root { return distro.Root(s.host.Root()) }

// checkKataCanRun is told whether Kata's programs are, or will be, in /opt/kata.
func (s *session) checkKataCanRun(hasPrograms bool) error {
	if s.node.Obstacle != nil {
		return s.node.Obstacle
	}
	if hasPrograms && s.root().ForbidsPrograms(hostpath.Kata) {
		return noExec(hostpath.Kata)
	}
	return nil
}

func noExec(dir string) error {
	return refusal.New(result.UnsupportedHost, "%s is on a filesystem that is mounted noexec, and programs must run from there: "+
		"mount that directory with exec, or leave the node out with spec.ccNodeSelector", dir)
}

// checkCanChange checks the places that the transaction, as planned so far, writes to.
func (d *draft) checkCanChange() error {
	dirs := []string{hostpath.StateDir, transaction.WorkDir}
	for _, edit := range d.tx.Edits {
		dirs = append(dirs, path.Dir(edit.Path))
	}
	if !d.NoRestart && d.hasServiceManager() && d.tx.EditsRuntime() {
		// The service manager runs our copy there, and gets a service that recovers from a reboot.
		if d.root().ForbidsPrograms(hostpath.Installer) {
			return noExec(hostpath.StateDir)
		}
		dirs = append(dirs, transaction.RecoveryDir(d.node.Init))
	}
	for _, dir := range slices.Compact(dirs) {
		if err := d.root().CheckWritable(dir); errors.Is(err, syscall.EROFS) {
			return refusal.New(result.UnsupportedHost, "%s is on a read-only filesystem: make it writable, or leave the node out with spec.ccNodeSelector", dir)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// isHostRefusal reports whether a plan failed on this host's account, before the host had anything of its revision.
func (s *session) isHostRefusal(err error) bool {
	pending := s.runner.Record.Pending
	return !slices.Contains([]result.Reason{result.BadSpec, result.BadPayload, result.NoPayload, result.RolledBack, result.Locked}, refusal.From(err).Reason) &&
		(pending == nil || pending.Phase == transaction.Staging) && s.runner.Record.Install.OrEmpty().Revision != s.result.Revision
}
