package resolve

import (
	"fmt"
	"strings"
	"testing"
)

func TestAClassGetsWhatItsShimNeeds(t *testing.T) {
	for fields, want := range map[string]string{
		"name: kata-qemu":                     `"" false 0`,
		"name: kata-qemu-tdx":                 `"nydus" true 0`,
		"name: kata-qemu-coco-dev":            `"nydus" true 0`,
		"name: kata-qemu-coco-dev-runtime-rs": `"nydus" true 0`,
		"name: kata-remote":                   `"nydus" true 600`,
		"name: kata-qemu-nvidia-gpu":          `"" false 1200`,
		"name: kata-fc":                       `"devmapper" false 0`,
		"name: kata-mine, shim: qemu-snp":     `"nydus" true 0`,
		"name: kata-qemu, shim: qemu":         `"" false 0`,

		"name: kata-qemu, pulltype: guest-pull":            `"nydus" true 0`,
		"name: kata-qemu, snapshotter: nydus-for-kata-tee": `"nydus-for-kata-tee" true 0`,
		"name: kata-qemu-tdx, snapshotter: erofs":          `"erofs" true 0`,
		"name: kata-fc, snapshotter: blockfile":            `"blockfile" false 0`,

		`name: kata-qemu-coco-dev, kataConfig: 'hypervisor.qemu.shared_fs = "virtio-9p"'`:                  `"" false 0`,
		`name: kata-qemu-tdx, kataConfig: 'runtime.experimental_force_guest_pull = true'`:                  `"" false 0`,
		`name: kata-qemu-tdx-runtime-rs, kataConfig: 'runtime.experimental = ["force_guest_pull"]'`:        `"" false 0`,
		`name: kata-qemu, snapshotter: nydus, kataConfig: 'hypervisor.qemu.shared_fs = "virtio-fs-nydus"'`: `"nydus" false 0`,

		"name: kata-qemu, createTimeoutSeconds: 90":                                           `"" false 90`,
		"name: kata-qemu, kataConfig: 'runtime.create_container_timeout = 900'":               `"" false 900`,
		"name: kata-qemu, kataConfig: 'runtime.create_container_timeout = 90'":                `"" false 0`,
		"name: kata-qemu-runtime-rs, kataConfig: 'agent.kata.create_container_timeout = 900'": `"" false 900`,
	} {
		spec := clean(t, config("runtimeClasses: [{"+fields+"}]")).Spec
		if c := spec.Classes[0]; fmt.Sprintf("%q %t %d", c.Snapshotter, c.GuestPull, c.CRIOCreateTimeout) != want {
			t.Errorf("%s: got %+v, want %s", fields, c, want)
		}
	}
}

func TestAGPUClassSelectsAsNVIDIADoes(t *testing.T) {
	for fields, want := range map[string]string{
		"name: kata-qemu-nvidia-gpu":                                                 "map[nvidia.com/cc.ready.state:false]",
		"name: kata-gpu, shim: qemu-nvidia-gpu-tdx":                                  "map[intel.feature.node.kubernetes.io/tdx:true nvidia.com/cc.ready.state:true]",
		"name: kata-qemu-nvidia-gpu-snp-runtime-rs":                                  "map[amd.feature.node.kubernetes.io/snp:true nvidia.com/cc.ready.state:true]",
		"name: kata-qemu-nvidia-cpu":                                                 "map[]",
		"name: kata-qemu-nvidia-gpu, nodeSelector: {nvidia.com/gpu.present: 'true'}": "map[]",
	} {
		if got := fmt.Sprint(clean(t, config("runtimeClasses: [{"+fields+"}]")).Classes[0].GPUSelector); got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestTheStockHookSuppliesNydusToAPayloadThatMayLackIt(t *testing.T) {
	const hook, nydus = "quay.io/confidential-containers/reqs-payload:0123abc", "{name: kata-qemu-coco-dev}"
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct {
		payload, class, more string
		want                 bool
	}{
		{"quay.io/kata-containers/kata-deploy:3.17.0", nydus, "", true},
		{"example.com/kata-deploy:3.21.0" + digest, nydus, "", true},
		{"quay.io/kata-containers/kata-deploy" + digest, nydus, "", true},
		{"quay.io/kata-containers/kata-deploy:3.22.0", nydus, "", false},
		{"mirror.example.com/kata-deploy" + digest, nydus, "", false},
		{"quay.io/kata-containers/kata-deploy:3.17.0", "{name: kata-qemu}", "", false},
		{"quay.io/kata-containers/kata-deploy:3.17.0", nydus, ", environmentVariables: [{name: INSTALL_NYDUS_SNAPSHOTTER, value: 'false'}]", false},
	} {
		r := clean(t, config(fmt.Sprintf("payloadImage: '%s', runtimeClasses: [%s], preInstall: {image: '%s'%s}", c.payload, c.class, hook, c.more)))
		if (r.Spec.NydusImage == hook) != c.want {
			t.Errorf("%+v: got %s", c, r.Spec.Encode())
		}
	}
}
