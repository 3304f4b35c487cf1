package installer

import (
	"context"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// stage puts a revision behind the next handlers. It makes all of apply's checks, and changes nothing that a class uses.
func (s *session) stage(ctx context.Context) error {
	d, err := s.newDraft(ctx)
	if err == nil {
		err = d.planStage(ctx)
	}
	if err != nil {
		s.result.HostRefused = ctx.Err() == nil && s.isHostRefusal(err)
		return err
	}
	s.describeNode(s.runtimeStatus(ctx))
	if s.readOnly() {
		s.result.Changes = d.tx.Changes()
		return nil
	}
	return d.applyPlan(ctx)
}

func (d *draft) planStage(ctx context.Context) error {
	if d.previous.CurrentTree() == "" {
		return refusal.New(result.NotInstalled, "the node has no next handlers to stage a revision behind: "+
			"run apply, which makes them at a first install, and at the first update of an older one")
	}
	st, err := d.newStager()
	if err != nil {
		return err
	}
	var files []*payload.File
	d.next = d.previous
	if d.tx.Key != d.previous.CurrentTree() {
		files, err = d.planTree(ctx, st)
		if err != nil {
			return err
		}
	}
	d.reportPlannedClasses()
	d.warnOfClassesThatCannotBeTried()

	// Of the whole plan, only the files take effect now.
	d.next = new(*d.previous)
	d.tx = &transaction.Transaction{Key: d.tx.Key, Retry: d.Retry, Socket: d.node.Socket, Next: d.next}
	if err := d.newLayout(st).planStage(files); err != nil {
		return err
	}
	d.planDrops()
	return nil
}

// warnOfClassesThatCannotBeTried names those that no loaded handler leads to.
func (d *draft) warnOfClassesThatCannotBeTried() {
	for _, class := range d.usable() {
		switch {
		case !slices.Contains(d.previous.Handlers(), class.Name):
			d.warn("%s is new on this node, so no pod can try it before apply", class.Name)
		case d.previous.Setups[class.Name].Next == "":
			d.warn("%s has no next handler, because that name is too long or is another class's, so no pod can try it before apply", class.Name)
		}
	}
}
