package sequence

import (
	"slices"
	"strings"
	"testing"
)

var fourWorkers = []string{"worker-0", "worker-1", "worker-2", "worker-3"}

// on has the method install on so many workers.
func (m method) on(workers int) method {
	m.teams = slices.Repeat([]string{"a"}, workers)
	return m
}

// with has the method install another spec. Installs are saved by name, so each spec needs its own.
func (m method) with(name string, changes ...change) method {
	m.name, m.spec = m.name+" with "+name, slices.Concat(m.spec, changes)
	return m
}

// sharesPool is true if the MCO sets the pace, and we cannot stop it.
func (m method) sharesPool() bool { return strings.HasPrefix(m.name, workerRole.name) }

// spared lists those of four workers that an update must not reach if its canary fails on worker-0.
// In a shared pool the next node is rebooting by then.
func (m method) spared() []string {
	if m.sharesPool() {
		return fourWorkers[2:]
	}
	return fourWorkers[1:]
}

// installedWithTDX has four workers with the class qemu. All but worker-0 have TDX, and its class too.
func (m method) installedWithTDX(t *testing.T, more ...change) *scene {
	t.Helper()
	s := m.cluster(t, m.on(4).teams...)
	s.giveTDX(fourWorkers[1:]...)
	s.install(slices.Concat(m.spec, []change{classes(qemu, tdx)}, more)...)
	s.expectServing(qemu, fourWorkers...)
	s.expectServing(tdx, fourWorkers[1:]...)
	s.forgetChanges()
	return s
}
