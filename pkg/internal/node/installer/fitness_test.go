package installer

import (
	"os"
	"path"
	"strings"
	"syscall"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

func TestOnlyTheHostsOwnRefusalIsMarkedSo(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(*node)
		input func(*Options)
		want  bool
	}{
		"a broken configuration": {func(n *node) { n.write(containerdConfig, "[") }, stock(t, "qemu"), true},
		"a damaged record":       {func(n *node) { n.write(transaction.RecordPath, "{") }, stock(t, "qemu"), true},
		"a directory in the way": {func(n *node) { n.write("/opt/kata/VERSION/file", "") }, stock(t, "qemu"), true},
		"a bad payload":          {func(*node) {}, given(t, specOf("qemu"), nil), false},
		"a rollback":             {func(n *node) { n.breaks = breaksOn("kata-qemu") }, stock(t, "qemu"), false},
	} {
		n := bootedNode(t, onContainerd2)
		test.spoil(n)
		if r := n.run(result.Apply, test.input); r.OK || r.HostRefused != test.want {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}

func TestWithNoRoomForOurCopyTheRemovalRestartsTheRuntimeItself(t *testing.T) {
	n := bootedNode(t, onContainerd2)
	before := n.snapshot()
	n.ok(result.Apply, stock(t, "qemu", "qemu-coco-dev"))
	// An installer larger than the free space. The file is sparse.
	var disk syscall.Statfs_t
	must(t, syscall.Statfs(n.root, &disk))
	must(t, os.Truncate(n.self, int64(disk.Bavail)*disk.Bsize+64<<30))
	full := true
	n.fault = func(op, name string) error {
		full = full && (op != "remove" || name != kata.Lookup("qemu").Binary())
		hasNoRoom := full || path.Dir(name) == path.Dir(hostpath.Installer)
		if op == "launch" || op == "create" && hasNoRoom {
			return syscall.ENOSPC
		}
		return nil
	}
	wantWords(t, strings.Join(n.ok(result.Remove).Warnings, ""), "the disk was full")
	n.wantRestarts(2)
	n.wantSnapshot(before)
}
