package installer

import (
	"os"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

func TestVerifyGivesTheReasonOfAFailedBoot(t *testing.T) {
	const (
		lockHeld   = "cannot install Kata: error: another installer holds the lock on the host's root directory"
		badPayload = "cannot install Kata: reading the payload\nerror: the payload must be a kata-deploy image"
	)
	for name, test := range map[string]struct {
		header, message string
		// refused is set if the installer has refused the payload, at this try or an earlier one.
		refused bool
		want    result.Reason
	}{
		"a pull":                        {"version: 2\nreason: PullFailed\nmessage: ", "cannot pull a: 503\ntry later", false, result.PullFailed},
		"a message with others' words":  {"version: 2\nreason: BadSpec\nmessage: ", "cannot pull a: no space\nreason: Locked", false, result.BadSpec},
		"a pull after a refusal":        {"version: 2\nreason: PullFailed\nmessage: ", "cannot pull a: 503", true, result.PullFailed},
		"a newer format":                {"version: 3\nreason: PullFailed\nmessage: ", "cannot pull a: 503", false, ""},
		"no file":                       {"", "", false, result.NotRecorded},
		"no file after a refusal":       {"", "", true, result.BadPayload},
		"version 1: a pull":             {"", "cannot pull a: timed out", true, result.PullFailed},
		"version 1: stopped":            {"", "the install was stopped or ran out of time", false, result.Stopped},
		"version 1: a full disk":        {"", "cannot mount a: No space left on device", false, result.NoSpace},
		"version 1: a held lock":        {"", lockHeld, true, result.Locked},
		"version 1: a refusal":          {"", badPayload, true, result.BadPayload},
		"version 1: a crash":            {"", "cannot install Kata: Exec format error", false, result.HostError},
		"version 1: another step fails": {"", "cannot label the installer: Permission denied", true, result.HostError},
	} {
		t.Run(name, func(t *testing.T) {
			n := stoppedNode(t, onCRIO)
			n.giveMachineConfig(specOf("qemu"))
			if test.refused {
				n.refused(result.BadPayload, nil, result.Apply, noRestart, given(t, specOf("qemu"), nil))
			}
			if test.message != "" {
				n.write(hostpath.BootError, test.header+test.message+"\n")
			}
			n.boot()
			r := n.refused(result.NotInstalled, strings.Split(test.message, "\n"), result.Verify)
			wantSame(t, "the boot's failure", test.want, r.BootFailure)
			if strings.Contains(r.Message, "version: 2") {
				t.Errorf("the message has the file's header: %s", r.Message)
			}

			n.ok(result.Apply, noRestart, stock(t, "qemu"))
			n.start("crio")
			wantSame(t, "the boot's failure, once installed", "", n.ok(result.Verify).BootFailure)
		})
	}
}

func TestVerifyBlamesAnUndoneUpdateOnItsRevisionAlone(t *testing.T) {
	const cause = "crio.service did not start with the new drop-in: it said\nno"
	good, bad := specOf("qemu"), specOf("clh", "qemu")
	undone := &result.Undone{Revision: bad.Revision(), Message: cause}
	n := stoppedNode(t, onCRIO)
	n.giveMachineConfig(good)
	n.ok(result.Apply, noRestart, stock(t, "qemu"))
	n.boot()

	n.giveMachineConfig(bad)
	n.ok(result.Apply, noRestart, stock(t, "clh", "qemu"))
	n.write(hostpath.Undone, "version: 1\nrevision: "+bad.Revision()+"\nfiles: 0abc\nmessage: "+cause+"\n")
	n.write(hostpath.CRIOFallback, "")
	n.start("crio")
	r := n.refused(result.RolledBack, []string{"did not start with the new drop-in"}, result.Verify)
	wantSame(t, "what was undone", undone, r.Undone)
	wantClasses(t, r, classes{"kata-clh": result.RolledBack, "kata-qemu": result.RolledBack})

	// The MCO puts the old files back, and the timer has yet to install them.
	n.giveMachineConfig(good)
	r = n.refused(result.RestartRequired, []string{"returning to revision " + good.Revision()}, result.Verify)
	wantSame(t, "what was undone", undone, r.Undone)

	n.ok(result.Apply, noRestart, stock(t, "qemu"))
	must(t, os.Remove(n.root+hostpath.CRIOFallback))
	n.start("crio")
	wantSame(t, "what was undone", undone, n.ok(result.Verify).Undone)
}
