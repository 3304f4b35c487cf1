package machineconfig

import (
	"os"
	"testing"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

const goodDropIn = "# the good handlers\n"

func runningHost(t *testing.T) bootHost {
	h := newBootHost(t, plain)
	h.write(hostpath.CRIODropIn, goodDropIn)
	h.run("boot", true)
	h.run("watch", true)
	return h
}

// give writes what the MCO would for one of two revisions.
func (h bootHost) give(dropIn string) {
	spec := everything()
	if dropIn == goodDropIn {
		spec = plain
	}
	h.write(hostpath.NodeSpec, string(spec.Encode()))
	h.write(hostpath.CRIODropIn, dropIn)
}

func (h bootHost) expectUndone(want bool) {
	h.Helper()
	if note := h.read(hostpath.Undone); (note != "") != want {
		h.Fatalf("the note of an undone revision is %q", note)
	}
}

func (h bootHost) expectCRIOHas(dropIn string) {
	h.Helper()
	if got, want := h.read("crio-read"), h.read(othersDropIn)+dropIn; got != want {
		h.Errorf("CRI-O last read %q, want %q", got, want)
	}
}

func TestAnUpdateThatStopsTheNodeIsUndone(t *testing.T) {
	for bad, unit := range map[string]string{"# CRI-O refuses": "crio", "# CRI-O hangs": "crio", "# the kubelet refuses": "kubelet"} {
		t.Run(bad, func(t *testing.T) {
			t.Parallel()
			h := runningHost(t)
			h.give(bad)
			h.expect(h.run("update", true), []string{"systemctl start kubelet.service"}, []string{"stop --no-block"})
			h.expectCRIOHas(goodDropIn)
			h.expect(h.read(hostpath.Undone), []string{
				"version: 1\nrevision: " + everything().Revision() + "\nfiles: ", "\nmessage: " + unit + ".service did not start", "the last words of _SYSTEMD_UNIT=" + unit,
			}, nil)
			if got := h.read(hostpath.CRIODropIn); got != bad {
				t.Errorf("the MCO's file now reads %q, so it would take no further update", got)
			}

			// The MCO puts the old files back, and tries the new ones again each minute.
			h.expect(h.run("update", true), nil, []string{"crio", "ccruntime-node"})
			h.give(goodDropIn)
			h.expect(h.run("retry", true), []string{"ccruntime-node apply", "try-restart crio.service", "stop --no-block ccruntime-retry.timer"}, nil)
			h.expect(h.read("loaded-unit"), nil, []string{"CONTAINER_CONFIG_DIR"})
			h.give(bad)
			h.expect(h.run("update", true)+h.run("retry", true), nil, []string{"crio", "ccruntime-node"})
			h.expectUndone(true)
		})
	}
}

func TestAnUndoneUpdateIsTriedAgainOnlyWithCause(t *testing.T) {
	const bad = "# CRI-O refuses"
	for name, cause := range map[string]func(bootHost){
		"another drop-in":          func(h bootHost) { h.give(bad + " this too") },
		"a change to other's file": func(h bootHost) { h.write(othersDropIn, "# corrected\n") },
		"the MCO had stopped trying": func(h bootHost) {
			earlier := time.Now().Add(-10 * time.Minute)
			h.must(os.Chtimes(h.root+hostpath.Undone, earlier, earlier))
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := runningHost(t)
			h.give(bad)
			h.run("update", true)
			cause(h)
			h.expect(h.run("update", true), []string{"try-restart crio.service"}, nil)
			h.expectCRIOHas(goodDropIn)

			h.give("# better handlers")
			h.run("update", true)
			h.expectCRIOHas("# better handlers")
			h.expectUndone(false)
		})
	}
}

func TestOneFailedStartUndoesNothing(t *testing.T) {
	h := runningHost(t)
	h.write("crio-fails-once", "")
	h.run("watch", true)
	h.give("# other handlers")
	h.write("crio-fails-once", "")
	h.run("update", true)
	h.expectCRIOHas("# other handlers")
	h.expectUndone(false)
}

// So it is when the admin has made a class CRI-O's default, and the update takes its files away.
func TestAnUpdateFailsEvenIfTheEarlierDropInDoesNotHelp(t *testing.T) {
	h := runningHost(t)
	h.give("# other handlers")
	h.write("crio-fails", "")
	h.run("update", false)
	h.expectUndone(true)
	h.expect(h.read("loaded-unit"), nil, []string{"CONTAINER_CONFIG_DIR"})

	h.give(goodDropIn)
	h.remove("crio-fails")
	h.expect(h.run("retry", true), []string{"ccruntime-node apply", "start kubelet.service"}, nil)
	h.expectCRIOHas(goodDropIn)
}

// A new OS brings a new CRI-O, so this can happen to a drop-in that has worked for long.
func TestABootGoesOnWithoutADropInThatCRIORefuses(t *testing.T) {
	h := newBootHost(t, plain)
	h.write(hostpath.CRIODropIn, "# CRI-O refuses")
	h.run("boot", true)
	h.expect(h.run("watch", false), []string{"systemctl start kubelet.service"}, nil)
	h.expectCRIOHas("")
	h.expectUndone(true)
	h.expect(h.run("retry", true), nil, []string{"crio", "ccruntime-retry.timer"})

	h.give(goodDropIn)
	h.run("update", true)
	h.expectCRIOHas(goodDropIn)
	h.expectUndone(false)
}

func TestABootBlamesNoRevisionForAFaultOfTheNode(t *testing.T) {
	h := newBootHost(t, plain)
	h.run("boot", true)
	h.write("crio-fails", "")
	h.run("watch", false)
	h.expectUndone(false)
	h.remove("crio-fails")
	h.expect(h.run("retry", true), []string{"start kubelet.service"}, []string{"restart"})
	h.expectCRIOHas(h.read(hostpath.CRIODropIn))
}

func TestABootStartsNoKubeletThatIsDisabled(t *testing.T) {
	h := newBootHost(t, plain)
	h.write("kubelet-is-off", "")
	h.expect(h.run("watch", true), nil, []string{"start"})
}
