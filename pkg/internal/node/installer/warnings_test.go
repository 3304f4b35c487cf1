package installer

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
		s := &session{host: hosttest.With(t, map[string]string{"/dev/null": "", test.program: ""})}
		s.warnOfClass(result.Class{Name: "kata-qemu-coco-dev", Snapshotter: test.snapshotter}, transaction.Setup{})
		warnings := s.result.Warnings
		if strings.Contains(strings.Join(warnings, "\n"), "mount.fuse") != test.warns {
			t.Errorf("%+v: got %q", test, warnings)
		}
	}
}
