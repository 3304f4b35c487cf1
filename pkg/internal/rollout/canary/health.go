package canary

import (
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// This file decides when a class that works is tried again.

const (
	// After other pods' failures, a class is tried again at doubling intervals from firstRecheck to longestRecheck.
	firstRecheck, longestRecheck = 20 * time.Second, 30 * time.Minute
	// refreshInterval is how often one node of each class fetches canaryResource again.
	refreshInterval = time.Hour
)

// recheckDueAt is when a class needs a canary because other pods of it do not start; zero for never.
func (p *Canaries) recheckDueAt(m *fleet.Member, earlier result.Proof) time.Time {
	reached := time.Unix(earlier.At, 0)
	doubted := fleet.Earliest(p.HintDue(m.Name, earlier.Class, reached), p.KeepsFailingSince(m.Name, earlier.Class+p.suffix, reached))
	rested := reached.Add(fleet.Doubled(firstRecheck, earlier.Rechecks+earlier.Tries, longestRecheck))
	if !doubted.IsZero() && doubted.Before(rested) {
		return rested
	}
	return doubted
}

// rechecksAfter counts a recheck that has just passed. The count starts again after a quiet time.
func (p *Canaries) rechecksAfter(m *fleet.Member, earlier result.Proof) int {
	isQuiet := p.HasPassed(time.Unix(earlier.At, 0).Add(2 * longestRecheck))
	if earlier.Verdict != result.Proved || isQuiet || p.recheckDueAt(m, earlier).IsZero() {
		return 0
	}
	return earlier.Rechecks + 1
}

// refresh is the next fetch of canaryResource for one class. It is zero if there is none.
type refresh struct {
	node string
	due  time.Time
}

// nextRefresh picks the node whose last fetch is the oldest, an hour after the newest on any node.
// There is none while some node is refused, because that one keeps trying and the status shows it already.
func (p *Canaries) nextRefresh(class string) refresh {
	var next refresh
	var oldest, newest int64
	for i := range p.Members {
		m := &p.Members[i]
		if m.Report == nil || !m.Selected || m.Abandoned || !m.Online || !m.Offers(class) || !p.wants(m, class) {
			continue
		}
		proof := m.Report.Proofs.Of(class)
		switch fetch := proof.Fetch; {
		case fetch.Attempt != p.prober.attempt || !m.Report.HasInitData(p.prober.digest):
		case fetch.Verdict == result.Disproved:
			return refresh{}
		case fetch.Verdict == result.Proved:
			newest = max(newest, proof.At)
			if next.node == "" || proof.At < oldest {
				next.node, oldest = m.Name, proof.At
			}
		case fetch.Tries == 1:
			// That node's canary could not run. The next node's turn comes after an hour all the same.
			newest = max(newest, proof.At)
		}
	}
	next.due = time.Unix(newest, 0).Add(refreshInterval)
	return next
}

// refreshDueAt is zero unless it is the node's turn.
func (p *Canaries) refreshDueAt(m *fleet.Member, class string) time.Time {
	if next := p.refreshes[class]; next.node == m.Name {
		return next.due
	}
	return time.Time{}
}

func (p *Canaries) nextRefreshes() map[string]refresh {
	if p.prober == nil || p.prober.resource == "" || p.Suspended() {
		return nil
	}
	refreshes := map[string]refresh{}
	for name, c := range p.classes {
		if c.confidential {
			refreshes[name] = p.nextRefresh(name)
		}
	}
	return refreshes
}
