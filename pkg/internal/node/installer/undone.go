package installer

import (
	"context"
	"regexp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// This file passes on what the boot script did about a MachineConfig with which CRI-O or the kubelet did not start.

var undoneFormat = regexp.MustCompile(`(?s)^version: 1\nrevision: ([0-9a-f]{16})\nfiles: \w+\nmessage: (.*)$`)

// undone returns nil unless the script has taken a revision back in this boot.
func (s *session) undone() *result.Undone {
	fields := undoneFormat.FindStringSubmatch(s.host.Text(hostpath.Undone))
	if fields == nil {
		return nil
	}
	return &result.Undone{Revision: fields[1], Message: fields[2]}
}

// checkNothingIsUndone fails until the node runs a MachineConfig's revision again.
func (s *session) checkNothingIsUndone() error {
	undone, wanted := s.result.Undone, s.machineConfigRevision()
	switch {
	case undone == nil || !s.host.Exists(hostpath.CRIOFallback):
		return nil
	case wanted == undone.Revision:
		return refusal.New(result.RolledBack, "%s. The node runs without that drop-in", undone.Message)
	case s.host.Exists(hostpath.BootError):
		// The way back has a trouble of its own, which the other checks report.
		return nil
	}
	// That says nothing about the wanted revision, so the reason must not be one that fails it.
	return refusal.New(result.RestartRequired, "the node is returning to revision %s, because %s failed on it; this needs no action", wanted, undone.Revision)
}

// reportUndone closes every class, because CRI-O's handlers and the files behind them may be of two revisions.
func (s *session) reportUndone(ctx context.Context, cause refusal.Error) {
	s.result.Revision = s.machineConfigRevision()
	s.describeNode(s.runtimeStatus(ctx))
	for _, class := range s.runner.Record.Install.OrEmpty().Classes {
		s.result.Classes = append(s.result.Classes, class.Unavailable(cause.Reason, "CRI-O runs without the MachineConfig's drop-in"))
	}
}
