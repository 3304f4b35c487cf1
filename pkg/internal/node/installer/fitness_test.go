package installer

import (
	"testing"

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
