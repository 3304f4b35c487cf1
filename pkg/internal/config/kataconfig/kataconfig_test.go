package kataconfig

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

const shipped = `[hypervisor.qemu]
path = "/opt/kata/bin/qemu"
image = "/opt/kata/image"
# initrd = "/opt/kata/initrd"
firmware = ""
virtio_fs_daemon = "/opt/kata/libexec/virtiofsd"
kernel_params = "quiet"
enable_annotations = ["kernel_params"]
disable_guest_selinux = true
[runtime]
disable_guest_seccomp = true
# kubelet_root_dir = "/var/lib/kubelet"
`

func build(t *testing.T, in Input) (config Config, dropIns map[string]string) {
	t.Helper()
	in.Class.Name, in.Shipped = "kata-qemu", []byte(shipped)
	in.Path = in.Class.UsualConfigPath()
	config, err := Build(in)
	if err != nil {
		t.Fatal(err)
	}
	dropIns = map[string]string{}
	for name, content := range config.Files {
		if path.Base(path.Dir(name)) == "config.d" {
			dropIns[path.Base(name)] = strings.Join(strings.Fields(strings.TrimPrefix(string(content), header)), " ")
		}
	}
	return config, dropIns
}

func TestStockClassIsAPlainCopy(t *testing.T) {
	got, _ := build(t, Input{})
	want := Config{
		Files:    map[string][]byte{"/opt/kata/share/defaults/kata-containers/runtimes/qemu/configuration-qemu.toml": []byte(shipped)},
		Required: []string{"/opt/kata/bin/qemu", "/opt/kata/image", "/opt/kata/libexec/virtiofsd"},
		Effect: Effect{Annotations: []string{"kernel_params"},
			Features: result.Features{result.Seccomp: result.Unsupported, result.SELinux: result.Unsupported}},
	}
	want.KernelParams = "quiet"
	if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(Guest{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEachSettingHasItsDropIn(t *testing.T) {
	config, got := build(t, Input{Debug: true, Initrd: "/opt/kata/mine", KubeletRoot: "/var/lib/k0s/kubelet", Class: nodespec.Class{
		HTTPSProxy: "http://it's:3128", NoProxy: ".svc", ForceGuestPull: true, AllowedAnnotations: []string{"default_memory", "kernel_params"},
	}})
	want := map[string]string{
		"20-debug.toml": "[hypervisor] [hypervisor.qemu] enable_debug = true [agent] [agent.kata] " +
			"enable_debug = true debug_console_enabled = true [runtime] enable_debug = true",
		"22-kubelet-root.toml": "[runtime] kubelet_root_dir = '/var/lib/k0s/kubelet'",
		"25-guest-pull.toml":   "[runtime] experimental_force_guest_pull = true",
		"30-annotations.toml":  "[hypervisor] [hypervisor.qemu] enable_annotations = ['kernel_params', 'default_memory']",
		"30-kernel-params.toml": `[hypervisor] [hypervisor.qemu] kernel_params = "quiet ` +
			`agent.https_proxy=http://it's:3128 agent.no_proxy=.svc agent.log=debug initcall_debug"`,
		"40-guest-files.toml": "[hypervisor] [hypervisor.qemu] image = '' initrd = '/opt/kata/mine'",
	}
	if diff := cmp.Diff(want, got); diff != "" || slices.Contains(config.Required, "/opt/kata/image") {
		t.Errorf("requires %q; drop-ins (-want +got):\n%s", config.Required, diff)
	}
}

func TestUsersTOMLWinsAndIsExtended(t *testing.T) {
	config, got := build(t, Input{ShippedDropIns: map[string][]byte{"10-vendor.toml": []byte("[hypervisor.qemu]\nkernel = '/boot/vendor'\n")},
		Class: nodespec.Class{
			NoProxy: ".svc", AllowedAnnotations: []string{"b"},
			KataConfig: "[hypervisor.qemu]\nkernel_params = 'mine'\nenable_annotations = ['a']\nshared_fs = 'none'\n[runtime]\ndisable_guest_seccomp = false\n",
		}})
	order := []string{"10-vendor.toml", userDropIn, "60-annotations.toml", "60-kernel-params.toml"}
	if !slices.Equal(slices.Sorted(maps.Keys(got)), order) || !strings.HasSuffix(got[order[3]], "'mine agent.no_proxy=.svc'") {
		t.Errorf("got %q", got)
	}
	if !slices.Equal(config.Annotations, []string{"a", "b"}) || config.Features.Of(result.Seccomp) != result.Supported ||
		!slices.Equal(config.Required, []string{"/opt/kata/bin/qemu", "/boot/vendor", "/opt/kata/image"}) {
		t.Errorf("got %+v", config)
	}
}

func TestUnusableConfigurations(t *testing.T) {
	tdx := "[hypervisor.qemu]\npath = '" + qemuPlaceholder + "'\n"
	for _, test := range []struct{ shipped, user, system, want string }{
		{"[runtime]\n", "", "", "no [hypervisor.*] table"},
		{"[hypervisor", "", "", "configuration-qemu.toml in the payload"},
		{shipped, "[hypervisor.qemu]\nkernel = 5\n", "", "kernel in [hypervisor.qemu] has the wrong type"},
		{tdx, "", "ID=ubuntu\nVERSION_ID=\"22.04\"", "none is known for ubuntu 22.04"},
		{tdx, "[hypervisor.qemu]\npath = '/usr/local/bin/qemu'\n", "", ""},
		{tdx, "", `ID="rhcos"`, ""},
	} {
		_, err := Build(Input{Class: nodespec.Class{Name: "kata-qemu", KataConfig: test.user}, Shipped: []byte(test.shipped), OSRelease: test.system})
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
