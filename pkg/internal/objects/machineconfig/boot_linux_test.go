package machineconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// These stand-ins log their calls, and fail while a file of the right name exists.
// The VM suite runs the script with the real podman, systemd and installer.
var standIns = map[string]string{
	"bin/podman": `image=${*: -1}; stored=$ROOT/stored/${image//\//_}
case "$1 $2" in
"image exists") [ -e "$stored" ] ;;
"image mount") echo "$ROOT/image" ;;
pull*) if [ -e "$ROOT/registry-down" ]; then echo "connection refused" >&2; exit 125; fi; touch "$stored" ;;
esac`,
	"bin/systemctl": `dir=$(sed -n 's/^Environment=CONTAINER_CONFIG_DIR=//p' "$ROOT/loaded-unit" 2>/dev/null)
dir=${dir:-$ROOT/etc/crio/crio.conf.d}
case "$1 ${*: -1}" in
daemon-reload*) cat "$ROOT` + hostpath.CRIOFallback + `" >"$ROOT/loaded-unit" 2>/dev/null || true ;;
*"start crio.service")
  cat "$dir"/* >"$ROOT/crio-read"
  # A hang ends only if the caller has a deadline.
  if grep -q "CRI-O hangs" "$ROOT/crio-read"; then [ "$(<"/proc/$PPID/comm")" = timeout ] || kill -KILL "$PPID"; exit 124; fi
  ! rm "$ROOT/crio-fails-once" 2>/dev/null && [ ! -e "$ROOT/crio-fails" ] && ! grep -q "CRI-O refuses" "$ROOT/crio-read" ;;
"start kubelet.service") ! grep -qs "the kubelet refuses" "$ROOT/crio-read" ;;
"is-active kubelet.service" | "is-enabled kubelet.service") [ ! -e "$ROOT/kubelet-is-off" ] ;;
esac`,
	"bin/journalctl": `echo "the last words of ${*: -1}"`,
	"bin/chcon":      ``,
	"bin/mount":      ``,
	"bin/sleep":      ``,
	"image" + hostpath.ImageInstaller: `if [ -e "$ROOT/installer-refuses" ]; then echo "no space left" >&2; exit 1; fi
if [ -e "$ROOT/script-is-stopped" ]; then kill -TERM "$PPID"; exit 1; fi
if [ -e "$ROOT/failed-result" ]; then cat "$ROOT/failed-result"; echo "error: it cannot pull its weight" >&2; exit 1; fi
if [ -e "$ROOT/trees-will-not-do" ] && [ $# = 4 ]; then exit 1; fi
ls "$ROOT/run/ccruntime-boot/images/overrides" >>"$ROOT/calls"
sha256sum <"$4" | cut -c1-16 >"$ROOT` + hostpath.InstalledRevision + `"`,
}

const othersDropIn = "/etc/crio/crio.conf.d/00-default"

// bootHost is a directory that the boot script takes for a node.
type bootHost struct {
	*testing.T
	root string
}

func newBootHost(t *testing.T, spec nodespec.Spec) bootHost {
	h := bootHost{t, t.TempDir()}
	for name, body := range standIns {
		h.write(name, "#!/bin/bash\necho \"${0##*/} $*\" >>\"$ROOT/calls\"\n"+body)
	}
	h.write("stored/.keep", "")
	h.write(othersDropIn, "# the cluster's own\n")
	h.write("sys/fs/selinux/enforce", "1")
	files := contents(t, build(t, spec, Options{InstallerImage: "r.example/installer:1"}))
	for path, text := range files {
		h.write(path, text)
	}
	h.write(bootScriptPath, strings.NewReplacer("=/", "="+h.root+"/", "/sys/", h.root+"/sys/").Replace(files[bootScriptPath]))
	return h
}

func (h bootHost) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h bootHost) write(name, text string) {
	path := filepath.Join(h.root, name)
	h.must(os.MkdirAll(filepath.Dir(path), 0o755))
	h.must(os.WriteFile(path, []byte(text), 0o755))
}

func (h bootHost) remove(name string) { h.must(os.Remove(filepath.Join(h.root, name))) }

// read gives "" for a file that is absent.
func (h bootHost) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(h.root, name))
	return strings.ReplaceAll(string(data), h.root, "")
}

// run returns the calls that the script made.
func (h bootHost) run(mode string, wantSuccess bool) string {
	h.Helper()
	h.write("calls", "")
	script := exec.Command("/bin/bash", h.root+bootScriptPath, mode)
	script.Env = []string{"ROOT=" + h.root, "PATH=" + h.root + "/bin:/usr/bin:/bin"}
	if out, err := script.CombinedOutput(); (err == nil) != wantSuccess {
		h.Fatalf("%s: %v\n%s", mode, err, out)
	}
	return h.read("calls")
}

func (h bootHost) expect(text string, has, lacks []string) {
	h.Helper()
	for _, part := range has {
		if !strings.Contains(text, part) {
			h.Errorf("want %q in:\n%s", part, text)
		}
	}
	for _, part := range lacks {
		if strings.Contains(text, part) {
			h.Errorf("want no %q in:\n%s", part, text)
		}
	}
}

func TestABootInstallsOnceAndRestartsNothing(t *testing.T) {
	h := newBootHost(t, everything())
	h.write("var/lib/kubelet/config.json", "{}")
	h.write("stored/r.example_payload:1", "")
	h.expect(h.run("boot", true), []string{
		"podman pull --quiet --authfile /var/lib/kubelet/config.json -- r.example/own:1",
		"chcon -t bin_t /var/lib/ccruntime/boot/ccruntime-node",
		"ccruntime-node apply --no-restart --spec " + hostpath.NodeSpec +
			" --payload /run/ccruntime-boot/images/payload/ --overrides /run/ccruntime-boot/images/overrides\nkernel\n",
		"podman image unmount -- r.example/payload:1",
		"mount --make-shared /var/lib/containers/storage/overlay",
	}, []string{"systemctl", "config.json -- r.example/payload"})
	if got := h.read(hostpath.InstalledRevision); got != everything().Revision()+"\n" {
		t.Errorf("revision %q", got)
	}
	if calls := h.run("boot", true); calls != "" {
		t.Errorf("a boot with nothing to do ran:\n%s", calls)
	}
	h.write(hostpath.NodeSpec, string(plain.Encode()))
	h.expect(h.run("boot", true), []string{"ccruntime-node apply"}, []string{"podman pull"})
}

func TestOSNativeNeedsNoPayloadAndNoPullSecret(t *testing.T) {
	h := newBootHost(t, nodespec.Spec{Version: 1, OSNative: true})
	h.expect(h.run("boot", true), []string{"ccruntime-node apply"}, []string{"--payload", "--overrides", "--authfile"})
}

func TestTheRetryRestartsCRIOOnlyOnceItHasInstalled(t *testing.T) {
	h := newBootHost(t, plain)
	h.write("registry-down", "")
	h.run("boot", false)
	h.expect(h.read(hostpath.BootError), []string{"cannot pull r.example/installer:1: connection refused"}, nil)
	h.expect(h.run("retry", false), []string{"podman pull"}, []string{"systemctl"})

	h.remove("registry-down")
	h.expect(h.run("retry", true), []string{"systemctl try-restart crio.service", "stop --no-block ccruntime-retry.timer"}, nil)
	if cause := h.read(hostpath.BootError); cause != "" {
		t.Errorf("the cause outlived the failure: %s", cause)
	}
	h.expect(h.run("retry", true), []string{"ccruntime-retry.timer"}, []string{"crio", "podman"})
}

func TestARefusalIsPassedOnAndRetriedSlowly(t *testing.T) {
	h := newBootHost(t, plain)
	h.write("installer-refuses", "")
	h.expect(h.run("boot", false), []string{"podman image unmount"}, []string{"systemctl"})
	h.remove("installer-refuses")
	if calls := h.run("retry", true); calls != "" {
		t.Errorf("retried at once:\n%s", calls)
	}
	h.expect(h.read(hostpath.BootError), []string{"no space left"}, nil)

	earlier := time.Now().Add(-time.Hour)
	h.must(os.Chtimes(h.root+"/run/ccruntime-boot/installer-ran", earlier, earlier))
	h.expect(h.run("retry", true), []string{"try-restart crio.service"}, nil)
}

func TestAFailureIsRecordedWithItsReason(t *testing.T) {
	refusal := result.Result{
		Version: result.Version, Action: result.Apply, Reason: result.NoUsableClass, Message: `a text with "reason":"Locked" in it`,
		Classes: []result.Class{{Name: "kata-qemu", Reason: result.NotInPayload}},
	}
	const refused = "cannot install Kata: error: it cannot pull its weight"
	for name, test := range map[string]struct {
		file, content string
		reason        result.Reason
		message       string
	}{
		"a pull":      {"registry-down", "", result.PullFailed, "cannot pull r.example/installer:1: connection refused"},
		"a stop":      {"script-is-stopped", "", result.Stopped, "the install was stopped or ran out of time"},
		"a full disk": {"installer-refuses", "", result.NoSpace, "cannot install Kata: no space left"},
		"a refusal":   {"failed-result", string(refusal.Encode()), result.NoUsableClass, refused},
		"no result":   {"failed-result", "", result.HostError, refused},
	} {
		t.Run(name, func(t *testing.T) {
			h := newBootHost(t, plain)
			h.write(test.file, test.content)
			h.run("boot", false)
			want := "version: 2\nreason: " + string(test.reason) + "\nmessage: " + test.message + "\n"
			if got := h.read(hostpath.BootError); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// verify may open the file at any moment. If a retry emptied it to write it again, the status would give no cause.
func TestARetryLeavesTheLastCauseWholeForItsReaders(t *testing.T) {
	h := newBootHost(t, plain)
	h.write("registry-down", "")
	h.run("boot", false)
	h.must(os.Link(h.root+hostpath.BootError, h.root+"/opened-by-verify"))

	h.remove("registry-down")
	h.write("installer-refuses", "")
	h.run("retry", false)
	h.expect(h.read("opened-by-verify"), []string{"connection refused"}, nil)
	h.expect(h.read(hostpath.BootError), []string{"no space left"}, []string{"connection refused"})
}

func TestARetryKilledBeforeItsRestartStillRestarts(t *testing.T) {
	h := newBootHost(t, plain)
	h.write("registry-down", "")
	h.run("retry", false)
	h.write(hostpath.InstalledRevision, plain.Revision()+"\n")
	h.expect(h.run("retry", true), []string{"try-restart crio.service"}, []string{"podman"})
}

func TestTheKubeletIsStartedOnceCRIOIsBack(t *testing.T) {
	h := newBootHost(t, plain)
	h.write("crio-fails", "")
	h.run("retry", false)
	h.expect(h.read(hostpath.BootError), []string{"reason: HostError", "did not start again"}, nil)
	h.expect(h.run("retry", false), nil, []string{"restart"})
	h.remove("crio-fails")
	h.expect(h.run("retry", true), []string{"systemctl start crio.service", "systemctl start kubelet.service"}, []string{"try-restart"})
}

func TestAKubeletThatWasOffStaysOff(t *testing.T) {
	h := newBootHost(t, plain)
	h.write("kubelet-is-off", "")
	h.expect(h.run("retry", true), []string{"try-restart crio.service"}, []string{"start kubelet"})
}

func TestAnUpdateRestartsCRIOOnceForEachChange(t *testing.T) {
	h := newBootHost(t, plain)
	h.run("boot", true)
	h.write(hostpath.NodeSpec, string(everything().Encode()))
	h.write(hostpath.CRIODropIn, "# other handlers")
	h.write("installer-refuses", "")
	h.expect(h.run("update", false), []string{"ccruntime-node apply"}, []string{"systemctl"})
	h.remove("installer-refuses")
	h.expect(h.run("update", true), []string{"ccruntime-node apply", "try-restart crio.service"}, nil)
	// The MCO runs the unit once for each file that has changed.
	h.expect(h.run("update", true), nil, []string{"ccruntime-node", "crio"})

	// CRI-O has skipped the handler of a class whose files were missing.
	h.write(hostpath.Current+"/classes/kata-clh/configuration.toml", "")
	h.expect(h.run("update", true), []string{"try-restart crio.service"}, []string{"ccruntime-node"})
}

func TestAnUpdateToAStagedRevisionNeedsNoPayloadAndNoRestart(t *testing.T) {
	h := newBootHost(t, plain)
	h.run("boot", true)
	h.write(hostpath.Revisions+"/.keep", "")
	h.write(hostpath.NodeSpec, string(everything().Encode()))
	h.write(imagesPath, "installer r.example/installer:1\npayload r.example/payload:2\n")
	// The MCO writes every file again, changed or not.
	h.write(hostpath.CRIODropIn, h.read(hostpath.CRIODropIn))
	h.expect(h.run("update", true), []string{"ccruntime-node apply"}, []string{"payload", "try-restart"})

	h.write(hostpath.NodeSpec, string(plain.Encode()))
	h.write("trees-will-not-do", "")
	h.expect(h.run("update", true), []string{"podman pull --quiet -- r.example/payload:2", "--payload"}, nil)
}

func TestAnUpdateThatCannotPullIsRetriedAtOnce(t *testing.T) {
	h := newBootHost(t, plain)
	h.run("boot", true)
	h.write(hostpath.NodeSpec, string(everything().Encode()))
	h.write(imagesPath, "installer r.example/installer:2\n")
	h.write("registry-down", "")
	h.run("update", false)
	h.remove("registry-down")
	h.expect(h.run("retry", true), []string{"ccruntime-node apply"}, nil)
}
