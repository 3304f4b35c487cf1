package installer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

// savedHost is a containerd host as the installer of commit a662d4f left it,
// when it finished or when it was killed. Each file in testdata/version1 is
// named after the flags in its record, and "proceed" if it has the marker file.
type savedHost struct {
	// Action is install, upgrade, removal, or rollback for an upgrade that breaks the runtime.
	Action                                      string
	RuntimeRestarted, RuntimeDown, NydusRunning bool
	// RerunReason and RerunRestarts are what that installer did when it was run again.
	RerunReason   result.Reason
	RerunRestarts int
	Files         []struct {
		Path, Content string
		Mode          fs.FileMode
	}
}

func savedHosts(t testing.TB) map[string]savedHost {
	names, err := filepath.Glob("testdata/version1/*.json")
	if err != nil || len(names) == 0 {
		t.Fatalf("found no saved hosts: %v", err)
	}
	all := map[string]savedHost{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		must(t, err)
		var saved savedHost
		must(t, json.Unmarshal(data, &saved))
		all[strings.TrimSuffix(filepath.Base(name), ".json")] = saved
	}
	return all
}

func (s savedHost) record() string {
	for _, f := range s.Files {
		if f.Path == transaction.RecordPath {
			return f.Content
		}
	}
	return ""
}

// scenario gives the specs and payloads that the host was saved with.
func (s savedHost) scenario(t *testing.T) scenario {
	first, second := small(t, standin.Tarballs, "1", "qemu-coco-dev"), small(t, standin.Tarballs, "2", "qemu")
	switch s.Action {
	case "install":
		return scenario{runtime: onContainerd2, to: first}
	case "removal":
		return scenario{runtime: onContainerd2, from: first}
	}
	return scenario{runtime: onContainerd2, from: first, to: second}
}

// start returns the host as it was before the action.
func (s savedHost) start(t *testing.T, run scenario) *node {
	n := run.start(t)
	if s.Action == "rollback" {
		n.breaks = breaksOn("runtimes/qemu/")
	}
	return n
}

// restore replaces a node's files with the saved ones, and starts or stops its daemons to match.
func (s savedHost) restore(t *testing.T, n *node) {
	h, err := host.New(n.root, nil)
	must(t, err)
	instance := cri.Instance(h, containerdSocket)
	for name := range n.snapshot() {
		if path.Dir(name) == "/" {
			must(t, os.RemoveAll(n.root+name))
		}
	}
	for _, f := range s.Files {
		switch name := n.root + f.Path; {
		case f.Mode.IsDir():
			must(t, errors.Join(os.Mkdir(name, f.Mode), os.Chmod(name, f.Mode)))
		case f.Mode.IsRegular():
			n.write(f.Path, strings.ReplaceAll(f.Content, "FIRST-INSTANCE", instance))
			must(t, errors.Join(os.Chmod(name, f.Mode), os.Chtimes(name, transaction.FileTime, transaction.FileTime)))
		default:
			n.link(f.Path, f.Content)
		}
	}
	if s.RuntimeDown {
		n.halt("containerd")
	} else if s.RuntimeRestarted {
		n.start("containerd")
	}
	if !s.NydusRunning {
		n.halt(nydusService)
	} else if n.stop[nydusService] == nil {
		n.start(nydusService)
	}
}

const unitDropInDir = hostpath.SystemdUnits + "/containerd.service.d"

// asEitherRelease describes a host, less what depends on the release that staged its
// files: the links at the payload's configurations, which annotations reach the shim,
// the unit's drop-in and the spare record.
func asEitherRelease(n *node) map[string]string {
	files := n.snapshot(hostpath.StateDir, unitDropInDir)
	delete(files, "/var"+transaction.WorkDir+"/record.json")
	for name, content := range files {
		files[name] = strings.ReplaceAll(content, `"io.katacontainers.config.*", "io.katacontainers.container.*"`, `"io.katacontainers.*"`)
		if kata.IsShippedConfig(strings.TrimPrefix(name, "/var")) {
			delete(files, name)
		}
	}
	return files
}

func TestVersion1HostsEndAsTheReleasedInstallerEndsThem(t *testing.T) {
	for name, saved := range savedHosts(t) {
		t.Run(name, func(t *testing.T) {
			run := saved.scenario(t)
			clean, n := saved.start(t, run), saved.start(t, run)
			run.act(clean)
			saved.restore(t, n)
			if saved.RuntimeDown { // No pod runs, so the host's service manager finishes.
				must(t, Finish(t.Context(), n.options()))
			}
			if r := run.act(n); r.Reason != saved.RerunReason {
				t.Fatalf("got %s: %s; want the reason %q", r.Reason, r.Message, saved.RerunReason)
			}
			n.wantRestarts(saved.RerunRestarts)
			if diff := cmp.Diff(asEitherRelease(clean), asEitherRelease(n)); diff != "" {
				t.Fatalf("the host differs (-want +got):\n%s", diff)
			}
			if n.has(hostpath.StateDir+"/proceed") || strings.Contains(n.read(transaction.RecordPath), `"pending"`) {
				t.Error("the transaction is still open")
			}
			if (n.stop[nydusService] == nil) != (clean.stop[nydusService] == nil) {
				t.Error("nydus must run exactly if the install uses it")
			}
		})
	}
}

func TestVersion1HostAtRestIsNotTouchedUntilRemoval(t *testing.T) {
	saved := savedHosts(t)["at-rest"]
	run := saved.scenario(t)
	n := saved.start(t, run)
	before := n.snapshot()
	saved.restore(t, n)
	n.self = writeTemp(t, "a newer installer")
	n.fault = func(op, name string) error { t.Errorf("did %s %s", op, name); return nil }
	wantClasses(t, n.ok(result.Apply, run.to), classes{"kata-qemu-coco-dev": ""})
	wantClasses(t, n.ok(result.Verify), classes{"kata-qemu-coco-dev": ""})
	n.fault = nil
	n.ok(result.Remove)
	n.wantSnapshot(before)
}

func TestRecordAtRestIsOneThatTheReleasedInstallerReads(t *testing.T) {
	saved := savedHosts(t)["at-rest"]
	run := saved.scenario(t)
	n := saved.start(t, run)
	n.ok(result.Apply, run.to)
	// The released installer ignores keys that it does not know.
	type fields = map[string]any
	var got, want fields
	must(t, errors.Join(json.Unmarshal([]byte(n.read(transaction.RecordPath)), &got), json.Unmarshal([]byte(saved.record()), &want)))
	for _, record := range []fields{got, want} {
		install := record["install"].(fields)
		delete(install, "setups")
		delete(install, "containerd")
		isOfUnit := func(entry any) bool { return strings.Contains(fmt.Sprint(entry), unitDropInDir) }
		record["dirs"], install["owned"] = slices.DeleteFunc(record["dirs"].([]any), isOfUnit), slices.DeleteFunc(install["owned"].([]any), isOfUnit)
		for _, class := range install["classes"].([]any) {
			delete(class.(fields), "rootfs")
			delete(class.(fields), "snapshotter")
		}
		install["files"] = slices.DeleteFunc(install["files"].([]any), func(file any) bool { return kata.IsShippedConfig(file.(fields)["path"].(string)) })
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-released +now):\n%s", diff)
	}
}
