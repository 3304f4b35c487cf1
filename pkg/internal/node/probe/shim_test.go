package probe

import (
	"maps"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host/hosttest"
)

func TestQEMUIsRefusedOnlyWhereTheKernelSurelyLacksVsock(t *testing.T) {
	const modules, others = "/lib/modules/6.1/modules.dep", "kernel/fs/fuse.ko:\n"
	for name, test := range map[string]struct {
		shim    string
		files   map[string]string
		refused bool
	}{
		"no such module":         {"qemu", map[string]string{modules: others}, true},
		"nor for runtime-rs":     {"qemu-runtime-rs", map[string]string{modules: others}, true},
		"another hypervisor":     {"clh", map[string]string{modules: others}, false},
		"a module not yet in":    {"qemu", map[string]string{modules: others + "kernel/drivers/vhost/vhost_vsock.ko.xz:\n"}, false},
		"built into the kernel":  {"qemu", map[string]string{modules: others, "/dev/vhost-vsock": ""}, false},
		"no list of the modules": {"qemu", nil, false},
	} {
		files := map[string]string{"/dev/kvm": "", "/proc/sys/kernel/osrelease": "6.1\n"}
		maps.Copy(files, test.files)
		if problem := MissingHardware(hosttest.With(t, files), kata.Lookup(test.shim)); (problem != nil) != test.refused {
			t.Errorf("%s: got %v", name, problem)
		}
	}
}
