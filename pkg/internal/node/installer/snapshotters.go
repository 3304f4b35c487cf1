package installer

import (
	"context"
	"iter"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// snapshottersOf yields the snapshotters that an install has set up, with their state.
func (s *session) snapshottersOf(in *transaction.Install) iter.Seq2[snapshotter.Snapshotter, snapshotter.State] {
	return func(yield func(snapshotter.Snapshotter, snapshotter.State) bool) {
		for _, one := range s.snapshotters {
			if state := in.Snapshotter(one.Name()); state != nil && !yield(one, *state) {
				return
			}
		}
	}
}

// classesUsing names the usable classes that ask for a snapshotter.
func (d *draft) classesUsing(name string) (names []string) {
	for _, class := range d.usable() {
		if class.Snapshotter == name {
			names = append(names, class.Name)
		}
	}
	return names
}

func (d *draft) nodeFor(s snapshotter.Snapshotter) snapshotter.Node {
	return snapshotter.Node{
		Host: d.host, Distro: d.node, Spec: d.spec, Adopt: d.Adopt, NoRestart: d.NoRestart,
		Classes: d.classesUsing(s.Name()), Installed: d.previous.Snapshotter(s.Name()), Loaded: d.loadedSnapshotters,
	}
}

// planSnapshotters plans each snapshotter that a class asks for. If the node cannot have one, its classes are excluded.
func (d *draft) planSnapshotters(source *payload.Payload) error {
	for _, s := range d.snapshotters {
		node := d.nodeFor(s)
		if d.node.Runtime != distro.Containerd || len(node.Classes) == 0 {
			continue
		}
		hasPrograms := true
		for name, inImage := range s.Programs() {
			hasPrograms = source.AddProgram(name, inImage) && hasPrograms
		}
		state, err := s.Plan(node, hasPrograms)
		if err == nil {
			d.next.SetSnapshotter(s.Name(), state)
			continue
		}
		cause := refusal.From(err)
		if cause.Reason != result.NoSnapshotter {
			return err
		}
		for _, class := range node.Classes {
			d.exclude(class, cause.Reason, cause.Message)
		}
	}
	return nil
}

// dropUnusedSnapshotters updates each snapshotter's list of classes, and drops a snapshotter that has none left.
func (d *draft) dropUnusedSnapshotters() {
	for s, state := range d.snapshottersOf(d.next) {
		state.Classes = d.classesUsing(s.Name())
		if len(state.Classes) == 0 {
			d.next.SetSnapshotter(s.Name(), nil)
		} else {
			d.next.SetSnapshotter(s.Name(), &state)
		}
	}
}

// planSnapshotterHostFiles returns the snapshotters' small files, and plans to take over an earlier installer's.
func (d *draft) planSnapshotterHostFiles() ([]wantedFile, error) {
	var wanted []wantedFile
	for _, s := range d.snapshotters {
		needs := s.HostFiles(d.nodeFor(s), d.next.Snapshotter(s.Name()))
		d.modules = append(d.modules, needs.Modules...)
		for _, warning := range needs.Warnings {
			d.warn("%s", warning)
		}
		for _, f := range needs.Files {
			content, err := d.contentOf(f)
			if err != nil {
				return nil, err
			}
			wanted = append(wanted, wantedFile{path: f.Path, content: content})
		}
		if err := d.adoptSnapshotter(needs.Takeover); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

func (d *draft) contentOf(f snapshotter.File) (*transaction.Content, error) {
	switch {
	case f.Keep:
		return transaction.ReadContent(d.host, f.Path)
	case f.Link != "":
		return &transaction.Content{Link: f.Link}, nil
	}
	return transaction.Text(f.Data), nil
}

func (d *draft) adoptSnapshotter(takeover snapshotter.Takeover) error {
	d.adopt(takeover.Files...)
	for _, name := range takeover.Trees {
		if err := d.adoptTree(name); err != nil {
			return err
		}
	}
	for _, name := range takeover.Delete {
		deletion, err := transaction.EditFor(d.host, name, nil, false)
		if err != nil {
			return err
		}
		d.tx.Edits = append(d.tx.Edits, deletion...)
	}
	return d.adoptDirs(takeover.Dirs...)
}

// snapshottersToRestart names those whose service is down, or whose files the transaction changes.
func (d *draft) snapshottersToRestart(ctx context.Context) (names []string) {
	for _, s := range d.snapshotters {
		daemon, next := s.Service(), d.next.Snapshotter(s.Name())
		if daemon == nil || next == nil && d.previous.Snapshotter(s.Name()) == nil {
			continue
		}
		if next != nil && s.Check(ctx, d.host, *next) != nil || slices.ContainsFunc(d.tx.Changes(), daemon.Uses) {
			names = append(names, s.Name())
		}
	}
	return names
}

// snapshottersToStop names those of an install that have a service.
func (s *session) snapshottersToStop(in *transaction.Install) (names []string) {
	for one := range s.snapshottersOf(in) {
		if one.Service() != nil {
			names = append(names, one.Name())
		}
	}
	return names
}

// snapshotterProblem says why a class's snapshotter cannot serve it, or returns nil.
func (s *session) snapshotterProblem(ctx context.Context, in *transaction.Install, class result.Class, status *cri.Status) *refusal.Error {
	for one, state := range s.snapshottersOf(in) {
		if !slices.Contains(state.Classes, class.Name) {
			continue
		}
		if err := one.Check(ctx, s.host, state); err != nil {
			return &refusal.Error{Reason: result.NoSnapshotter, Message: err.Error()}
		}
	}
	if class.Snapshotter != "" && status.Snapshotters != nil && !slices.Contains(status.Snapshotters, class.Snapshotter) {
		return snapshotterNotLoaded(class.Snapshotter)
	}
	return nil
}
