package installer

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

// A fault strikes at one of the changes that it concerns and, if it lasts, at all later ones.
type fault struct {
	name     string
	err      error
	lasts    bool
	concerns func(op string) bool
}

func isServiceOp(op string) bool {
	return slices.Contains([]string{"launch", "restart", "start", "stop", "reload"}, op)
}

// To the host, a process whose every change fails is a dead one. Dying at a sync is dying at the next change.
var killed = fault{"kill", errors.New("killed"), true, func(op string) bool { return op != host.OpSync }}

var faults = []fault{
	killed,
	{"full disk", syscall.ENOSPC, true, func(op string) bool { return slices.Contains([]string{"create", "write", "mkdir", "link"}, op) }},
	{"read-only", syscall.EROFS, true, func(op string) bool { return !isServiceOp(op) && op != host.OpSync }},
	{"IO error", syscall.EIO, false, func(string) bool { return true }},
}

// inject arms a fault. The function that it returns lifts it, and says where it struck, if it did.
func (n *node) inject(f fault, point int) (lift func() string) {
	var mutex sync.Mutex
	var seen int
	var struck string
	n.fault = func(op, name string) error {
		mutex.Lock()
		defer mutex.Unlock()
		if !f.concerns(op) {
			return nil
		}
		seen++
		if seen == point {
			struck = op + " " + name
		} else if seen < point || !f.lasts {
			return nil
		}
		return f.err
	}
	return func() string {
		n.workers.Wait()
		n.fault = nil
		return struck
	}
}

// small has one of each kind of entry, and differs by version in content and in which files it has.
func small(t *testing.T, layout standin.Layout, version string, shims ...string) func(*Options) {
	p := standin.New(standin.Options{Layout: layout, Version: version, Shims: []string{"remote"}, Nydus: true})
	kernel := "kernel-" + version
	p.Components["shim-v2-go"] = []standin.Entry{
		standin.Program("bin/containerd-shim-kata-v2", []byte(version)),
		standin.File("share/"+kernel, version), standin.Symlink("share/kernel", kernel),
	}
	spec := specOf(shims...)
	spec.PayloadImage += version
	for _, shim := range shims {
		p.Shims[shim] = []string{"shim-v2-go"}
		config := standin.File("share/defaults/kata-containers/configuration-"+shim+".toml", "[hypervisor.qemu]\nkernel = '/opt/kata/share/kernel'\n")
		p.Components["shim-v2-go"] = append(p.Components["shim-v2-go"], config)
	}
	return given(t, spec, p)
}

type scenario struct {
	name, runtime string
	// from is installed first. With no to, the action is removal.
	from, to func(*Options)
	// staged, if set, is staged after that. With stages, the action is to stage to.
	staged func(*Options)
	stages bool
	// staysUp is set if the action restarts nothing.
	staysUp bool
	// takesOver is set if the host starts with kata-deploy, whose file containerd imports.
	takesOver bool
}

func (s scenario) start(t *testing.T) *node {
	n := stoppedNode(t, s.runtime)
	if s.takesOver {
		n.runKataDeploy(pathlessHandler)
	}
	n.boot()
	n.write("/opt/kata/share/kernel", "another's")
	if s.from != nil {
		n.ok(result.Apply, s.from, func(o *Options) { o.Adopt = s.takesOver })
		clear(n.restarts)
	}
	if s.staged != nil {
		n.ok(result.Stage, s.staged)
	}
	return n
}

func (s scenario) act(n *node) result.Result {
	switch {
	case s.to == nil:
		return n.run(result.Remove)
	case s.stages:
		return n.run(result.Stage, s.to)
	default:
		return n.run(result.Apply, s.to)
	}
}

func scenarios(t *testing.T) []scenario {
	tree, nextTree := small(t, standin.Tree, "1", "qemu"), small(t, standin.Tree, "2", "clh")
	tarballs, nextTarballs := small(t, standin.Tarballs, "1", "qemu-coco-dev"), small(t, standin.Tarballs, "2", "qemu")
	second, third := small(t, standin.Tarballs, "2", "qemu"), small(t, standin.Tarballs, "3", "qemu")
	secondAlone := func(o *Options) {
		second(o)
		o.Payload = ""
	}
	return []scenario{
		{name: "staging over a staged revision", runtime: onCRIO, from: tree, staged: second, to: third, stages: true, staysUp: true},
		{name: "a switch with no payload", runtime: onContainerd2, from: tree, staged: second, to: secondAlone, staysUp: true},
		{name: "install on CRI-O", runtime: onCRIO, to: tree},
		{name: "upgrade on CRI-O", runtime: onCRIO, from: tree, to: nextTree},
		{name: "removal on CRI-O", runtime: onCRIO, from: tree},
		{name: "install on containerd", runtime: onContainerd2, to: tarballs},
		{name: "upgrade on containerd", runtime: onContainerd2, from: tarballs, to: nextTarballs},
		{name: "removal on containerd", runtime: onContainerd2, from: tarballs},
		{name: "removal after a takeover", runtime: onContainerd1, from: tree, takesOver: true},
	}
}

var stride = flag.Int("stride", 97, "try every Nth fault point; make faults tries them all")

// eachPoint calls try with later and later points until the fault no longer strikes, and logs the count.
func eachPoint(t *testing.T, try func(t *testing.T, point int) (struck bool)) {
	t.Parallel()
	tried := 0
	// Each sweep starts elsewhere, so that together they leave few gaps.
	for point, struck := 1+len(t.Name())%min(*stride, 10), true; struck; point += *stride {
		if !t.Run(fmt.Sprint(point), func(t *testing.T) { struck = try(t, point) }) {
			return
		}
		if struck {
			tried++
		}
	}
	t.Logf("%d points", tried)
	if tried == 0 {
		t.Error("the fault never struck")
	}
}

func TestEveryFaultAtEveryPointConverges(t *testing.T) {
	for _, s := range scenarios(t) {
		clean := s.start(t)
		before := clean.snapshot(hostpath.StateDir)
		if r := s.act(clean); !r.OK {
			t.Fatalf("%s: %+v", s.name, r)
		}
		want, after := clean.snapshot(), clean.snapshot(hostpath.StateDir)
		for _, f := range faults {
			t.Run(s.name+"/"+f.name, func(t *testing.T) {
				eachPoint(t, func(t *testing.T, point int) bool {
					n := s.start(t)
					lift := n.inject(f, point)
					r := s.act(n)
					struck := lift()
					t.Logf("at %q: %s: %s", struck, r.Reason, r.Message)
					if _, err := n.runtimeConfig(); err != nil || n.stop[n.service()] == nil {
						t.Fatalf("the runtime is down, or would not start again: %v", err)
					}
					now := n.snapshot(hostpath.StateDir)
					if settled := !strings.Contains(n.read(transaction.RecordPath), `"pending"`); settled && !maps.Equal(now, after) && !r.OK {
						n.wantSnapshot(before, hostpath.StateDir)
					} else if r.OK {
						n.wantSnapshot(after, hostpath.StateDir)
					}
					if r := s.act(n); !r.OK {
						t.Fatalf("the rerun failed: %s: %s", r.Reason, r.Message)
					}
					n.wantSnapshot(want)
					if s.staysUp {
						n.wantRestarts(0)
					} else {
						n.wantRestarts(1)
					}
					return struck != ""
				})
			})
		}
	}
}

func TestKillAtEveryPointOfARollback(t *testing.T) {
	s := scenario{runtime: onContainerd1, from: small(t, standin.Tree, "1", "qemu"), to: small(t, standin.Tree, "2", "clh")}
	eachPoint(t, func(t *testing.T, point int) bool {
		n := s.start(t)
		before := n.snapshot(hostpath.StateDir)
		n.breaks = breaksOn("kata-clh")
		lift := n.inject(killed, point)
		// A dead process would not wait for the restart that it could not ask for.
		n.run(result.Apply, s.to, func(o *Options) { o.timeouts.Recovery = 100 * time.Millisecond })
		struck := lift()
		// With the runtime down no pod runs. The service manager restarts the transaction, or a boot does.
		if n.stop[n.service()] == nil {
			if !n.has(recoveryUnit) {
				t.Fatalf("at %q the runtime is down, and a reboot would not fix that", struck)
			}
			must(t, Finish(t.Context(), n.options()))
		}
		r := n.refused(result.RolledBack, []string{"no such plugin"}, result.Apply, s.to)
		wantClasses(t, r, classes{"kata-qemu": ""})
		n.wantSnapshot(before, hostpath.StateDir)
		return struck != ""
	})
}

func TestRemovalAfterAKillAtEveryPointOfAnInstall(t *testing.T) {
	s := scenario{runtime: onContainerd1, to: small(t, standin.Tarballs, "1", "qemu-coco-dev")}
	eachPoint(t, func(t *testing.T, point int) bool {
		n := s.start(t)
		before := n.snapshot()
		lift := n.inject(killed, point)
		s.act(n)
		struck := lift()
		n.ok(result.Remove)
		n.wantSnapshot(before)
		return struck != ""
	})
}

func TestInstallersAtOnceMakeOneChange(t *testing.T) {
	input := stock(t, "qemu", "qemu-coco-dev")
	clean, n := bootedNode(t, onContainerd2), bootedNode(t, onContainerd2)
	clean.ok(result.Apply, input)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if r := n.run(result.Apply, input); !r.OK {
				t.Errorf("%s: %s", r.Reason, r.Message)
			}
		})
	}
	all.Wait()
	n.wantSnapshot(clean.snapshot())
	n.wantRestarts(1)
}

func TestInstallersWithDifferentSpecsLeaveOneWhole(t *testing.T) {
	inputs := map[string]func(*Options){"qemu": stock(t, "qemu"), "clh": stock(t, "clh")}
	n := bootedNode(t, onCRIO)
	var all sync.WaitGroup
	for _, input := range inputs {
		all.Go(func() {
			if r := n.run(result.Apply, input); !r.OK && r.Reason != result.Locked {
				t.Errorf("%s: %s", r.Reason, r.Message)
			}
		})
	}
	all.Wait()
	clean := bootedNode(t, onCRIO)
	clean.ok(result.Apply, inputs[strings.TrimPrefix(n.ok(result.Verify).Classes[0].Name, "kata-")])
	wantSame(t, "the host", clean.inService(), n.inService())
}

func TestAHeldLockIsReported(t *testing.T) {
	n := bootedNode(t, onCRIO)
	h, err := host.New(n.root, nil)
	must(t, err)
	unlock, err := h.Lock(t.Context())
	must(t, err)
	defer unlock()
	before := n.snapshot()
	n.refused(result.Locked, []string{"another installer"}, result.Apply, stock(t, "qemu"), func(o *Options) { o.timeouts.Lock = 1 })
	n.wantSnapshot(before)
}
