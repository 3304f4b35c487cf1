package caveat

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host/hosttest"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

func TestANydusClassNeedsTheHostsFUSEHelper(t *testing.T) {
	for _, test := range []struct {
		snapshotter, program string
		warns                bool
	}{{nodespec.Nydus, "/usr/sbin/mount", true}, {nodespec.Nydus, "/usr/sbin/mount.fuse", false}, {"", "/usr/sbin/mount", false}} {
		node := Node{Host: hosttest.With(t, map[string]string{"/dev/null": "", test.program: ""})}
		warnings := node.Warnings(result.Class{Name: "kata-qemu-coco-dev", Snapshotter: test.snapshotter}, transaction.Setup{})
		if strings.Contains(strings.Join(warnings, "\n"), "mount.fuse") != test.warns {
			t.Errorf("%+v: got %q", test, warnings)
		}
	}
}
