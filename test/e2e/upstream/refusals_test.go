//go:build e2e

package upstream

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// verdict is what the installer makes of a kataConfig.
type verdict string

const (
	accepted verdict = "accepted"
	warned   verdict = "accepted with a warning"
	refused  verdict = "refused"
)

// configJudge puts one kataConfig after another to the installer and to a shim.
type configJudge struct{ *kataHost }

func newConfigJudge(t *testing.T, shims ...string) configJudge {
	h := newKataHost(t)
	var spec v1beta1.CcRuntimeSpec
	for _, shim := range shims {
		spec.Config.RuntimeClasses = append(spec.Config.RuntimeClasses, v1beta1.RuntimeClass{Name: v1beta1.ClassName("kata-" + shim)})
	}
	h.install(onCRIO, spec)
	h.plantRecorders()
	return configJudge{h}
}

// ours asks the installer's preflight. The node spec is written here, because the CLI would refuse some of them first.
func (j configJudge) ours(shim, text string) verdict {
	report := j.withSpec("preflight", onCRIO, fmt.Sprintf(
		`{"version": 1, "payloadImage": "quay.io/kata-containers/kata-deploy:4.1.0", "classes": [{"name": "kata-%s", "guestPull": true, "kataConfig": %s}]}`,
		shim, must(json.Marshal(text))))
	switch {
	case report.Reason == "BadSpec" || report.Reason == "NoUsableClass":
		return refused
	case !report.OK:
		j.t.Fatalf("%s with %q: %+v", shim, text, report)
	case strings.Contains(strings.Join(report.Warnings, "\n"), "kataConfig"):
		return warned
	}
	return accepted
}

// theirs puts the text where the installer would have, and returns the shim's error, or "" if it loaded the text.
func (j configJudge) theirs(shim, text string) string {
	handler := j.handler(onCRIO, "kata-"+shim)
	// The shims look for drop-ins beside the file that the handler's link leads to.
	config := strings.TrimPrefix(must(filepath.EvalSymlinks(j.root+handler.config)), j.root)
	dropIn := filepath.Dir(config) + "/config.d/50-user-overrides.toml"
	j.write(dropIn, text)
	_, err := j.createSandbox(handler)
	check(j.t, os.Remove(j.root+dropIn))
	if err == nil || obstacle(shim) != nil && obstacle(shim).MatchString(err.Error()) {
		return ""
	}
	message, _, _ := strings.Cut(err.Error(), "Stack backtrace")
	return message
}

func TestTheShimsRefuseTheKataConfigsThatWeRefuse(t *testing.T) {
	const kernel, rust = "'/opt/kata/share/kata-containers/vmlinux.container'", "qemu-runtime-rs"
	j := newConfigJudge(t, "qemu", "qemu-snp", rust)
	for _, tt := range []struct {
		shim, text string
		ours       verdict
		// theirs is a pattern for the shim's error. It is empty if the shim loads the text.
		theirs string
	}{
		{"qemu", "[hypervisor.qemu", refused, "to end table name"},
		{"qemu", "hypervisor.qemu.file_mem_backend = ''", refused, `"file_mem_backend" not found`},
		{"qemu", "hypervisor.qemu.wholly_invented = 1", refused, `"wholly_invented" not found`},
		{"qemu", "hypervisor.qemu.default_memroy = 4096", refused, `"default_memroy" not found`},
		{"qemu", "hypervisor.qemu.Default_Memory = 4096", refused, `"Default_Memory" not found`},
		{"qemu", "hypervisor.qemu.shared_fs = 'virtiofs'", refused, "Invalid hypervisor shared file system"},
		{"qemu", "hypervisor.qemu.default_memory = -1", refused, "out of range"},
		{"qemu", "hypervisor.qemu.default_vcpus = '2'", refused, "incompatible types"},
		{"qemu", "hypervisor.qemu.enable_annotations = [1]", refused, "incompatible types"},
		{"qemu", "hypervisor.default_memory = 1", refused, "expected table"},
		{"qemu", "hypervisor.clh.default_vcpus = 2", refused, "does not exist"},
		{"qemu", "agent.kata.default_memory = 4096", refused, `"default_memory" not found`},
		{"qemu", "runtime = 1", refused, "expected table"},
		{"qemu", "hypervisor.qemu.kernel = '/opt/kata/absent'", refused, "absent does not exist"},
		{"qemu", "[hypervisor.qemu]\nimage = " + kernel + "\ninitrd = " + kernel, refused, "cannot be both set"},
		{"qemu", "hypervisor.qemu.initrd = " + kernel, refused, "cannot be both set"},
		{"qemu-snp", "hypervisor.qemu.initrd = " + kernel, refused, "cannot be both set"},
		{rust, "[hypervisor.qemu", refused, "TOML parse error"},
		{rust, "hypervisor.qemu.default_memory = -1", refused, "invalid value"},
		{rust, "hypervisor.qemu.default_vcpus = '2'", refused, "invalid type"},
		{rust, "hypervisor.qemu.enable_annotations = [1]", refused, "invalid type"},
		{rust, "hypervisor.default_memory = 1", refused, "expected struct Hypervisor"},
		{rust, "hypervisor.clh.default_vcpus = 2", refused, "CH binary path"},
		{rust, "runtime = 1", refused, "expected struct Runtime"},
		{rust, "hypervisor.qemu.kernel = '/opt/kata/absent'", refused, "absent is invalid"},
		{rust, "hypervisor.qemu.initrd = " + kernel, refused, "both initrd and image"},
		{rust, "[hypervisor.clh]", refused, "CH binary path"},

		// The shims ignore these.
		{"qemu", "runtime.enable_debgu = true", warned, ""},
		{"qemu", "default_memory = 4096", warned, ""},
		{"qemu", "agent.other.enable_debug = true", warned, ""},
		{"qemu", "[hypervisor.clh]", warned, ""},
		{rust, "default_memory = 4096", warned, ""},
		{rust, "agent.other.enable_debug = true", warned, ""},
		{rust, "hypervisor.qemu.default_memroy = 1", warned, ""},
		{rust, "runtime.experimental_force_guest_pull = true", warned, ""},

		{"qemu", "", accepted, ""},
		{"qemu", "hypervisor.qemu.default_memory = 1234", accepted, ""},
		{"qemu", "hypervisor.qemu = {default_memory = 1234}", accepted, ""},
		{"qemu", "[hypervisor.qemu]\nnet_rate_limiter_bw_max_rate = 1\ndefault_vcpus = 1.5", accepted, ""},
		{"qemu", "[hypervisor.qemu]\ndefault_vcpus = 1", accepted, ""},
		{"qemu", "[[hypervisor.qemu.guest_extension_images]]\nname = 'a'\nverity_params = ''\npath = " + kernel, accepted, ""},
		{"qemu", "[factory]\nenable_template = false", accepted, ""},
		{"qemu-snp", "hypervisor.qemu = {image = '', initrd = " + kernel + "}", accepted, ""},
		{rust, "", accepted, ""},
		{rust, "hypervisor.qemu = {image = '', initrd = " + kernel + "}", accepted, ""},
		{rust, "[hypervisor.qemu.factory]\nenable_template = false\n[[hypervisor.qemu.guest_extension_images]]\nname = 'a'\nverity_params = ''\npath = " + kernel, accepted, ""},

		// We do not judge a value whose fate depends on other settings or on the host.
		{"qemu", "hypervisor.qemu.machine_type = 'q36'", accepted, "unrecognised machinetype"},
		{"qemu", "hypervisor.qemu.virtio_fs_cache = 'some'", accepted, "Invalid virtio-fs cache mode"},
		{rust, "hypervisor.qemu.block_device_driver = 'virtio-blk'", accepted, "unsupported block device type"},
		{rust, "hypervisor.qemu.dbg_monitor_socket = 'hmp'", accepted, "duplicate field"},
	} {
		ours, theirs := j.ours(tt.shim, tt.text), j.theirs(tt.shim, tt.text)
		if ours != tt.ours || (theirs == "") != (tt.theirs == "") || !regexp.MustCompile(tt.theirs).MatchString(theirs) {
			t.Errorf("%s with %q: ours is %s, and the shim's error is %q; want %s and %q", tt.shim, tt.text, ours, theirs, tt.ours, tt.theirs)
		}
	}
}

func TestTheGoShimNeedsSyslog(t *testing.T) {
	j := newConfigJudge(t, "qemu", "qemu-runtime-rs")
	check(t, os.Remove(j.root+"/dev/log"))
	if ofGo, ofRust := j.theirs("qemu", ""), j.theirs("qemu-runtime-rs", ""); !strings.Contains(ofGo, "Unix syslog delivery error") || ofRust != "" {
		t.Errorf("the installer warns only of the Go shim, whose error is %q, and that of runtime-rs is %q", ofGo, ofRust)
	}
}
