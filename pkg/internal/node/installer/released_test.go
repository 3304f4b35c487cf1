package installer

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/startup"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// filesInUse describes a host, less the installer's own records and its copy of itself.
func (n *node) filesInUse() map[string]string {
	files := n.snapshot(hostpath.StateDir)
	delete(files, "/var"+transaction.WorkDir+"/record.json")
	return files
}

func wantSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// wantDaemonsLike requires a runtime that runs with the configuration on the disk, and nydus exactly if the other host runs it.
func (n *node) wantDaemonsLike(other *node) {
	n.t.Helper()
	config, err := n.runtimeConfig()
	must(n.t, err)
	if n.stop[n.service()] == nil {
		n.t.Fatalf("the runtime is down: %s", n.log)
	}
	wantSame(n.t, "the configuration that the runtime has loaded", config, n.loadedConfig)
	wantSame(n.t, "whether nydus runs", other.stop[nydusService] != nil, n.stop[nydusService] != nil)
}

// costOneRestart names the hosts on which an apply restarts the runtime once more than their release would.
// They run containerd, and keep a revision that a662d4f planned, whose handlers pass every Kata annotation to the shim.
// No host of 3dd39c2 belongs here.
var costOneRestart = []string{
	"a662d4f/at-rest", "a662d4f/upgraded",
	"a662d4f/proceed", "a662d4f/proceed-configured", "a662d4f/proceed-configured-restarted", "a662d4f/proceed-committed",
}

func (s savedHost) costsOneRestart() bool { return slices.Contains(costOneRestart, s.String()) }

func TestReleasedHostsEndAsTheirReleaseEndsThem(t *testing.T) {
	for _, saved := range savedHosts(t) {
		t.Run(saved.String(), func(t *testing.T) {
			run, n := saved.run, saved.restore(t)
			input := run.input(t)
			if saved.RuntimeDown { // No pod runs, so the host's service manager finishes.
				must(t, Finish(t.Context(), n.options()))
			}
			if r := n.run(run.Action, input); r.Reason != saved.RerunReason {
				t.Fatalf("got %s: %s; want the reason %q", r.Reason, r.Message, saved.RerunReason)
			}
			restarts := n.restartsOf(n.service())
			if saved.costsOneRestart() {
				wantSame(t, "the restarts", saved.RerunRestarts+1, restarts)
			} else if restarts > saved.RerunRestarts {
				t.Errorf("the runtime was restarted %d times, and the release needed %d", restarts, saved.RerunRestarts)
			}
			if n.has(hostpath.StateDir+"/proceed") || strings.Contains(n.read(transaction.RecordPath), `"pending"`) {
				t.Error("the transaction is still open")
			}
			if run.NoRestart {
				n.boot()
			}

			released := run.start(t, run.After)
			served := n.served()
			maps.DeleteFunc(served, func(handler string, _ servedHandler) bool { return strings.HasSuffix(handler, "-next") })
			wantSame(t, "what pods get", released.served(), served)
			n.wantDaemonsLike(released)

			// Where the release left no plan, today's installer decides where the files go.
			uninterrupted := released
			if slices.Contains(run.Unplanned, saved.name) {
				uninterrupted = run.start(t, run.Before)
			}
			if uninterrupted != released || saved.costsOneRestart() {
				uninterrupted.ok(run.Action, input)
			}
			wantSame(t, "the host's files", uninterrupted.filesInUse(), n.filesInUse())

			// A removal gives back what the install displaced only if it has read the whole record.
			n.ok(result.Remove)
			n.wantSnapshot(run.start(t, run.Removed).snapshot())
		})
	}
}

func TestReleasedHostsAtRestAreNotTouched(t *testing.T) {
	for _, saved := range savedHosts(t) {
		if saved.name != saved.run.After || saved.run.Action != result.Apply || saved.costsOneRestart() {
			continue
		}
		t.Run(saved.String(), func(t *testing.T) {
			n := saved.restore(t)
			n.fault = func(op, name string) error { t.Errorf("did %s %s", op, name); return nil }
			wantSame(t, "the reason", saved.RerunReason, n.run(result.Apply, saved.run.input(t)).Reason)
			if saved.run.NoRestart {
				n.boot()
			}
			handlers := n.served()
			for _, class := range n.ok(result.Verify).Classes {
				if !class.Ready || handlers[class.Name].Shim == "" {
					t.Errorf("the host does not serve %+v", class)
				}
			}
		})
	}
}

func TestAHostOfTheFirstReleaseIsRestartedOnceToFilterItsAnnotations(t *testing.T) {
	saved := loadHost(t, "a662d4f", "at-rest")
	n := saved.restore(t)
	n.fault = func(op, name string) error { t.Errorf("did %s %s", op, name); return nil }
	wantSame(t, "the class's snapshotter", "nydus", n.ok(result.Verify).Classes[0].Snapshotter)
	n.ok(result.Preflight, saved.run.input(t))

	n.fault = nil
	unitDropIn := hostpath.SystemdUnits + "/containerd.service.d/" + distro.UnitDropIn
	changes := n.ok(result.Apply, saved.run.input(t)).Changes
	wantSame(t, "the changes", []string{"/etc/containerd/conf.d/99-ccruntime.toml", unitDropIn}, changes)
	wantWords(t, n.loadedConfig, `pod_annotations = ["io.katacontainers.config.*", "io.katacontainers.container.*"]`)

	n.fault = func(op, name string) error { t.Errorf("the second apply did %s %s", op, name); return nil }
	n.ok(result.Apply, saved.run.input(t))
	n.wantRestarts(1)
}

func TestReleasedRecordsAreReadWhole(t *testing.T) {
	for _, saved := range savedHosts(t) {
		// Each record starts with its version.
		_, stored, found := strings.Cut(saved.content(transaction.RecordPath), ",")
		// The first release's open transactions are migrated, which package transaction tests.
		isMigrated := saved.run.release == "a662d4f" && saved.KilledAt != ""
		if !found || isMigrated {
			continue
		}
		t.Run(saved.String(), func(t *testing.T) {
			n := emptyNode(t, saved.run.Runtime)
			saved.writeTo(t, n.root, "FIRST-INSTANCE")
			s, err := newSession(n.options())
			must(t, err)
			must(t, s.runner.Load())
			read, err := json.Marshal(asReleased(s.runner.Record, saved.run.release))
			must(t, err)
			stored = nydusKey.ReplaceAllString(stored, `"snapshotters":{$0}`)
			var want, got any
			must(t, errors.Join(json.Unmarshal([]byte("{"+stored), &want), json.Unmarshal(read, &got)))
			wantSame(t, "the record", want, got)
		})
	}
}

// nydusKey matches the state of nydus, which both releases kept beside that of the other snapshotters.
var nydusKey = regexp.MustCompile(`"nydus":\{[^{}]*\}`)

// asReleased leaves out what the migration adds to a record of a662d4f. Package transaction tests that part.
func asReleased(record transaction.Record, release string) transaction.Record {
	if release == "a662d4f" {
		record.Install.Setups = nil
		for i := range record.Install.Classes {
			record.Install.Classes[i].Snapshotter = ""
		}
	}
	return record
}

// On the host "starting", a boot has rewritten containerd's configuration, and the release has just put the handlers back.
func TestReleasedStartRecordsAreFollowed(t *testing.T) {
	const startRecord = "/run/ccruntime-start.json"
	restore := func(name string) (*node, *host.Host) {
		n := emptyNode(t, onContainerd2)
		loadHost(t, "3dd39c2", name).writeTo(t, n.root, "")
		h, err := host.New(n.root, n.options().intercept)
		must(t, err)
		return n, h
	}
	t.Run("containerd starts", func(t *testing.T) {
		n, h := restore("starting")
		before := n.snapshot()
		must(t, startup.After(h))
		must(t, startup.Before(t.Context(), h, io.Discard))
		n.wantSnapshot(before)
		wantSame(t, "the start record", "", n.read(startRecord))
	})
	for _, name := range []string{"starting", "start-failed"} {
		t.Run("containerd is started again on "+name, func(t *testing.T) {
			n, h := restore(name)
			failed, _ := restore("start-failed")
			for range 2 {
				must(t, startup.Before(t.Context(), h, io.Discard))
				n.wantSnapshot(failed.snapshot())
			}
			wantSame(t, "the start record", failed.read(startRecord), n.read(startRecord))
		})
	}
}
