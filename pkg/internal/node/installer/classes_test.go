package installer

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	criostandin "github.com/ccruntime/ccruntime/test/standin/crio"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

// everyShim is the input of a spec with these classes, and a miniature that has all the shims.
func everyShim(t *testing.T, classes ...v1beta1.RuntimeClass) func(*Options) {
	return given(t, resolved(t, classes...), standin.New(standin.Options{Nydus: true}))
}

// checkKataConfigs takes the option that names a payload.
func checkKataConfigs(t *testing.T, payload func(*Options)) {
	for text, words := range map[string][]string{
		"[hypervisor.qemu]\ndefault_memroy = 4096":            {`"default_memroy"`, "did you mean default_memory?"},
		"[hypervisor.qemu]\ndefault_vcpus = \"2\"":            {"default_vcpus", "a number, with no quotes"},
		"[hypervisor.qemu]\ninitrd = '/opt/kata/bin/VERSION'": {"both initrd and image"},
		"[hypervisor.clh]\ndefault_vcpus = 2":                 {`"clh"`, "use [hypervisor.qemu]"},
		"[agent.kata]\ndefault_memory = 4096":                 {"move it to the hypervisor table"},
		// No shipped file for QEMU mentions this key, which the shim reads.
		"[hypervisor.qemu]\nnet_rate_limiter_bw_max_rate = 1\ndefault_vcpus = 1.5": nil,
	} {
		n, spec := equippedNode(t, onContainerd2), specOf("qemu", "clh")
		before := n.snapshot()
		spec.Classes[0].KataConfig = text
		if words == nil {
			wantClasses(t, n.ok(result.Preflight, given(t, spec, nil), payload), classes{"kata-qemu": "", "kata-clh": ""})
			continue
		}
		for _, action := range []result.Action{result.Preflight, result.Apply} {
			n.refused(result.BadSpec, append(words, "kataConfig of kata-qemu"), action, given(t, spec, nil), payload)
		}
		n.wantSnapshot(before)
		n.wantRestarts(0)
	}
}

func TestAKataConfigThatWouldFailEveryPodIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, miniature(standin.Options{}).WriteDir(dir))
	checkKataConfigs(t, func(o *Options) { o.Payload = dir })
}

func TestABadKataConfigAtBootCostsOnlyItsClass(t *testing.T) {
	n, spec := stoppedNode(t, onCRIO), specOf("clh", "qemu")
	spec.Classes[1].KataConfig = "hypervisor.qemu.default_memroy = 1"
	n.write(hostpath.NodeSpec, string(spec.Encode()))
	r := n.ok(result.Apply, given(t, spec, miniature(standin.Options{})), noRestart)
	wantClasses(t, r, classes{"kata-clh": "", "kata-qemu": result.BadKataConfig})
}

func TestWarningsOfAKataConfigOutliveTheInstall(t *testing.T) {
	n := equippedNode(t, onCRIO)
	n.ok(result.Apply, everyShim(t, v1beta1.RuntimeClass{Name: "kata-qemu", AllowedAnnotations: []string{"default_vcpu5"},
		KataConfig: "hypervisor.qemu.kernel_params = 'cgroup_no_v1=none'"}))
	wantWords(t, strings.Join(n.ok(result.Verify).Warnings, "\n"), "drops systemd.unified_cgroup_hierarchy=1:", "the nearest is default_vcpus")
}

func TestSeveralClassesOfOneShimKeepTheirOwnSettings(t *testing.T) {
	for _, runtime := range []string{onCRIO, onContainerd2} {
		n := equippedNode(t, runtime)
		r := n.ok(result.Apply, everyShim(t,
			v1beta1.RuntimeClass{Name: "kata-a-debug", Shim: "qemu-tdx", Debug: true},
			v1beta1.RuntimeClass{Name: "kata-big", Shim: "qemu-tdx", KataConfig: "hypervisor.qemu.default_memory = 8192"},
			v1beta1.RuntimeClass{Name: "kata-qemu-tdx"}))
		wantClasses(t, r, classes{"kata-a-debug": "", "kata-big": "", "kata-qemu-tdx": ""})
		wantWords(t, n.dropInsOf("kata-a-debug"), "debug_console_enabled = true", "agent.log=debug")
		if big := n.dropInsOf("kata-big"); n.dropInsOf("kata-qemu-tdx") != "" || strings.Contains(big, "debug") || !strings.Contains(big, "8192") {
			t.Errorf("a class has another's settings:\n%s\n%s", n.dropInsOf("kata-qemu-tdx"), big)
		}
		must(t, os.Remove(n.root+"/sys/module/kvm_intel/parameters/tdx"))
		wantClasses(t, n.run(result.Verify), classes{"kata-a-debug": result.NoTEE, "kata-big": result.NoTEE, "kata-qemu-tdx": result.NoTEE})
	}
}

func TestForcedGuestPullSuitsEachShim(t *testing.T) {
	n, spec := equippedNode(t, "cri-o://1.28.3"), specOf("qemu-tdx", "qemu-tdx-runtime-rs")
	spec.Classes[1].KataConfig = "runtime.experimental = ['other']"
	r := n.ok(result.Apply, given(t, spec, standin.New(standin.Options{})))
	if r.Classes[0].RootFS != result.ForcedGuestPull || r.Classes[1].RootFS != result.ForcedGuestPull {
		t.Errorf("got %+v", r.Classes)
	}
	wantWords(t, n.dropInsOf("kata-qemu-tdx"), "experimental_force_guest_pull = true")
	wantWords(t, n.dropInsOf("kata-qemu-tdx-runtime-rs"), "60-guest-pull.toml", "experimental = ['other', 'force_guest_pull']")
}

func TestTheRootFSFollowsTheEffectiveConfigurationAndTheRuntime(t *testing.T) {
	const pool = "[plugins.'io.containerd.snapshotter.v1.devmapper']\npool_name = 'kata'\n"
	const ownNydus = "[plugins.'io.containerd.grpc.v1.cri'.containerd]\nsnapshotter = 'nydus'\n[proxy_plugins.nydus]\ntype = 'snapshot'\n"
	for name, tt := range map[string]struct {
		class          nodespec.Class
		config         string
		hasPool, files bool
		want           fate
	}{
		"a plain class that shares nothing": {class: nodespec.Class{Name: "kata-qemu", KataConfig: "hypervisor.qemu.shared_fs = 'none'"},
			want: fate{reason: result.NoRootFS, fix: "erofs"}},
		"a TEE class that shares files": {class: nodespec.Class{Name: "kata-qemu-tdx", KataConfig: "hypervisor.qemu.shared_fs = 'virtio-9p'"},
			want: shares},
		"a TEE class of a version 1 spec": {class: nodespec.Class{Name: "kata-qemu-tdx", GuestPull: true},
			want: fate{reason: result.NoRootFS, fix: "nydus"}},
		"nydus as the host's default": {class: nodespec.Class{Name: "kata-qemu-tdx"}, config: ownNydus, want: pulls},
		"a pull that kataConfig forces": {class: nodespec.Class{Name: "kata-qemu-tdx", KataConfig: "runtime.experimental_force_guest_pull = true"},
			want: fate{way: result.ForcedGuestPull}},
		"devmapper with its pool": {class: nodespec.Class{Name: "kata-fc", Snapshotter: "devmapper"},
			config: pool, hasPool: true, want: fate{way: result.BlockDevice}},
		"devmapper that did not load": {class: nodespec.Class{Name: "kata-fc", Snapshotter: "devmapper"}, config: pool, want: firecracker[0]},
		"devmapper, going by the files": {class: nodespec.Class{Name: "kata-fc", Snapshotter: "devmapper"},
			config: pool, files: true, want: fate{way: result.BlockDevice}},
		"no devmapper, going by the files": {class: nodespec.Class{Name: "kata-fc", Snapshotter: "devmapper"}, files: true, want: firecracker[0]},
		"a snapshotter that nobody provides": {class: nodespec.Class{Name: "kata-qemu", Snapshotter: "soci"},
			want: fate{reason: result.NoSnapshotter, fix: "soci"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := equippedNode(t, onContainerd2)
			n.write(containerdConfig, adminsConfig+tt.config)
			n.hasPool = tt.hasPool
			n.start("containerd")
			spec := nodespec.Spec{Version: 1, Classes: []nodespec.Class{tt.class}}
			class := n.run(result.Apply, given(t, spec, standin.New(standin.Options{})), func(o *Options) { o.NoRestart = tt.files }).Classes[0]
			if class.RootFS != tt.want.way || class.Reason != tt.want.reason || !strings.Contains(class.Message, tt.want.fix) {
				t.Errorf("got %+v, want %+v", class, tt.want)
			}
			if !class.Ready {
				n.wantRestarts(0)
			} else if tt.hasPool {
				n.hasPool = false
				n.start("containerd")
				wantClasses(t, n.run(result.Verify), classes{"kata-fc": result.NoSnapshotter})
			}
		})
	}
}

func TestEROFSIsSetUpWhereTheHostCan(t *testing.T) {
	input := everyShim(t, v1beta1.RuntimeClass{Name: "kata-clh"}, v1beta1.RuntimeClass{Name: "kata-qemu-runtime-rs", Snapshotter: "erofs"})
	program := func(n *node, name, text string) {
		n.write("/usr/sbin/"+name, text)
		must(t, os.Chmod(n.root+"/usr/sbin/"+name, 0o755))
	}
	n := equippedNode(t, onContainerd2)
	for _, step := range []struct {
		lacks   string
		provide func()
	}{
		{"no EROFS", func() { n.write("/proc/filesystems", "nodev\tproc\n\terofs\n") }},
		{"needs mkfs.erofs", func() { program(n, "mkfs.erofs", "--tar") }},
		{"too old", func() { program(n, "mkfs.erofs", "--tar --mkfs-time") }},
		{"mkfs.ext4", func() { program(n, "mkfs.ext4", "") }},
	} {
		r := n.ok(result.Preflight, input)
		wantClasses(t, r, classes{"kata-clh": "", "kata-qemu-runtime-rs": result.NoSnapshotter})
		wantWords(t, r.Classes[1].Message, step.lacks)
		step.provide()
	}
	wantWords(t, n.ok(result.Preflight, input, noRestart, func(o *Options) { o.Runtime = onContainerd1 }).Classes[1].Message, "2.2 or later")

	n.write(containerdConfig, adminsConfig+"[plugins.'io.containerd.snapshotter.v1.erofs']\ndefault_size = '1G'\n")
	before := n.snapshot()
	if class := n.ok(result.Apply, input).Classes[1]; class.RootFS != result.BlockDevice {
		t.Errorf("got %+v", class)
	}
	config, _ := n.runtimeConfig()
	wantWords(t, config, `default = ["erofs", "walking"]`, "--mkfs-time")
	if strings.Contains(config, "10G") {
		t.Errorf("the admin's size was replaced:\n%s", config)
	}
	n.ok(result.Remove)
	n.wantSnapshot(before)
}

func TestAGPUClassNeedsAnIOMMU(t *testing.T) {
	n, input := bootedNode(t, onContainerd2), everyShim(t, named("qemu", "qemu-nvidia-gpu")...)
	must(t, os.MkdirAll(n.root+"/sys/kernel/iommu_groups", 0o755))
	r := n.ok(result.Apply, input)
	wantClasses(t, r, classes{"kata-qemu": "", "kata-qemu-nvidia-gpu": result.NoIOMMU})
	n.write("/sys/kernel/iommu_groups/0/type", "DMA")
	again := n.ok(result.Apply, input)
	wantClasses(t, again, classes{"kata-qemu": "", "kata-qemu-nvidia-gpu": ""})
	if r.Features.Of(result.IOMMU) != result.Unsupported || again.Features.Of(result.IOMMU) != result.Supported {
		t.Errorf("the features were %v, and then %v", r.Features, again.Features)
	}
	// The miniature's shim does not ask the kubelet for devices.
	wantWords(t, n.containerdTable("kata-qemu-nvidia-gpu"), "cdi.k8s.io/*")
	if n.ok(result.Apply, input).Changed {
		t.Error("a rerun changed the host")
	}
}

func TestCRIOWaitsAsLongAsKata(t *testing.T) {
	n := equippedNode(t, onCRIO)
	r := n.ok(result.Apply, everyShim(t, v1beta1.RuntimeClass{Name: "kata-qemu-nvidia-gpu"},
		v1beta1.RuntimeClass{Name: "kata-qemu", CreateTimeoutSeconds: 90, CRIOAnnotations: []string{"io.kubernetes.cri-o.Devices"}},
		v1beta1.RuntimeClass{Name: "kata-qemu-runtime-rs", CreateTimeoutSeconds: 100}))
	loaded, _, err := criostandin.Load(n.root)
	must(t, err)
	qemu, gpu := loaded.Runtimes["kata-qemu"], loaded.Runtimes["kata-qemu-nvidia-gpu"]
	allowsOne := len(qemu.AllowedAnnotations) == 1 && slices.Equal(qemu.AllowedAnnotations, r.Classes[0].CRIOAnnotations)
	if qemu.CreateTimeout != 90 || gpu.CreateTimeout != 1200 || !allowsOne {
		t.Errorf("got %+v", loaded.Runtimes)
	}
	wantWords(t, n.dropInsOf("kata-qemu"), "[runtime]\ncreate_container_timeout = 90")
	wantWords(t, n.dropInsOf("kata-qemu-runtime-rs"), "[agent.kata]\ncreate_container_timeout = 100")
	wantWords(t, strings.Join(r.Warnings, "\n"), "kata-qemu-nvidia-gpu: CRI-O before 1.35")
}

func TestAKubeletThatGivesUpBeforeAGuestPullDrawsAWarning(t *testing.T) {
	for config, warns := range map[string]bool{"": true, "runtimeRequestTimeout: 0s": true,
		"runtimeRequestTimeout: 5m": true, "runtimeRequestTimeout: 10m0s": false} {
		n := equippedNode(t, onContainerd2)
		n.write("/proc/42/cmdline", "/usr/bin/kubelet\x00--config=/etc/kubelet.yaml\x00")
		n.write("/proc/42/comm", "kubelet\n")
		// With the default thresholds, preflight would fail on a machine whose own disk is 85% full.
		n.write("/etc/kubelet.yaml", "evictionHard: {memory.available: 100Mi}\n"+config)
		warnings := strings.Join(n.ok(result.Preflight, everyShim(t, named("qemu", "qemu-tdx")...)).Warnings, "\n")
		if strings.Contains(warnings, "kata-qemu-tdx: the kubelet") != warns || strings.Contains(warnings, "kata-qemu:") {
			t.Errorf("with %q the warnings are %q", config, warnings)
		}
	}
}

func TestAPodCannotNameAConfigurationThatNoClassHas(t *testing.T) {
	for _, layout := range standin.Layouts {
		n := equippedNode(t, onContainerd2)
		spec := resolved(t, v1beta1.RuntimeClass{Name: "kata-a", Shim: "clh", Debug: true}, v1beta1.RuntimeClass{Name: "kata-b", Shim: "clh"})
		n.ok(result.Apply, given(t, spec, miniature(standin.Options{Layout: layout})))
		configs, err := filepath.Glob(n.root + kata.DefaultsDir + "/*.toml")
		must(t, err)
		for i, name := range configs {
			target, err := filepath.EvalSymlinks(name)
			configs[i] = path.Base(name)
			if err != nil || !strings.HasSuffix(target, hostpath.In(hostpath.Tree(spec.Revision()), spec.ConfigPath(spec.Classes[1]))) {
				t.Errorf("%s leads to %s (%v), not to the class that has no debugging", name, target, err)
			}
		}
		// kata-runtime reads the second.
		if !slices.Equal(configs, []string{"configuration-clh.toml", "configuration.toml"}) {
			t.Errorf("%s: the configurations are %q", layout, configs)
		}
		passes := func(annotation string) bool {
			patterns := regexp.MustCompile(`pod_annotations = \["(.*)"\]`).FindStringSubmatch(n.containerdTable("kata-b"))[1]
			return slices.ContainsFunc(strings.Split(patterns, `", "`), func(pattern string) bool {
				matches, _ := path.Match(pattern, annotation) // as containerd does
				return matches
			})
		}
		passesSettings := passes("io.katacontainers.config.hypervisor.cc_init_data") && passes("io.katacontainers.container.resource.swappiness")
		if passes("io.katacontainers.config_path") || !passesSettings {
			t.Errorf("wrong annotations reach the shim:\n%s", n.containerdTable("kata-b"))
		}
	}
}

func TestCRIOWithAnotherStorageDriverGetsNoOptionOfOverlay(t *testing.T) {
	for file, text := range map[string]string{"/etc/containers/storage.conf": "[storage]\r\ndriver = 'btrfs'\r\n",
		"/etc/crio/crio.conf.d/10-storage": "[crio]\nstorage_driver = 'btrfs'"} {
		n := bootedNode(t, onCRIO)
		n.write(file, text)
		if r := n.ok(result.Apply, stock(t, "qemu")); r.StorageDriver != "btrfs" {
			t.Errorf("the driver is reported as %q", r.StorageDriver)
		}
	}
	n := bootedNode(t, onCRIO)
	n.ok(result.Apply, stock(t, "qemu"))
	wantWords(t, n.read(hostpath.CRIODropIn), "overlay.skip_mount_home=true")
}

func TestCRIOForgetsFinishedPodsBeforeTheirHandlerGoes(t *testing.T) {
	const finished, running = runtimeapi.PodSandboxState_SANDBOX_NOTREADY, runtimeapi.PodSandboxState_SANDBOX_READY
	n := bootedNode(t, onCRIO)
	n.ok(result.Apply, stock(t, "clh", "qemu"))
	n.sandboxes.Add("clh-finished", "kata-clh", finished)
	n.sandboxes.Add("clh-running", "kata-clh", running)
	n.sandboxes.Add("qemu-finished", "kata-qemu", finished)
	n.sandboxes.Add("runc-finished", "", finished)
	for _, step := range []struct {
		action result.Action
		option func(*Options)
		left   string
	}{
		{result.Preflight, func(*Options) {}, "clh-finished clh-running qemu-finished runc-finished"},
		{result.Apply, dryRun, "clh-finished clh-running qemu-finished runc-finished"},
		{result.Apply, func(*Options) {}, "clh-running qemu-finished runc-finished"},
		{result.Remove, func(*Options) {}, "clh-running runc-finished"},
	} {
		n.ok(step.action, stock(t, "qemu"), step.option)
		if left := strings.Join(n.sandboxes.IDs(), " "); left != step.left {
			t.Errorf("after %s CRI-O has %s, want %s", step.action, left, step.left)
		}
	}
}
