//go:build e2e

package upstream

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/crio"
)

func (h *kataHost) shimsOfThePayload() (shims []string) {
	var manifest struct {
		Shims map[string]map[string]json.RawMessage
	}
	check(h.t, json.Unmarshal(must(os.ReadFile(h.payload+"/opt/kata-artifacts/shim-components.json")), &manifest))
	for shim, architectures := range manifest.Shims {
		if architectures["x86_64"] != nil {
			shims = append(shims, shim)
		}
	}
	slices.Sort(shims)
	return shims
}

// setUpContainerd lays out a host that can serve every class, so far as the installer can tell from its files.
func (h *kataHost) setUpContainerd() {
	h.write("/etc/containerd/config.toml", "version = 3\n[plugins.'io.containerd.snapshotter.v1.devmapper']\npool_name = 'pool'\n")
	h.write("/etc/systemd/system/containerd.service", "[Service]\nExecStart=/usr/bin/containerd\n")
	h.write("/proc/filesystems", "\terofs\n")
	h.write("/usr/bin/mkfs.erofs", "--mkfs-time")
	h.write("/usr/bin/mkfs.ext4", "")
	h.write("/usr/share/cloud-hypervisor/vmlinux.bin", "the kernel that Azure's hosts have")
}

// handler reads a class's shim and configuration from the files that the installer wrote for the container runtime.
func (h *kataHost) handler(runtime, class string) shimHandler {
	if runtime == onCRIO {
		config, _, err := crio.Load(h.root)
		check(h.t, err)
		return shimHandler{config.Runtimes[class].Path, config.Runtimes[class].ConfigPath}
	}
	type handler struct {
		Path    string `toml:"runtime_path"`
		Options struct{ ConfigPath string }
	}
	for _, name := range slices.Concat(must(filepath.Glob(h.root+"/etc/containerd/*.toml")), must(filepath.Glob(h.root+"/etc/containerd/*/*.toml"))) {
		var config struct {
			Plugins map[string]struct {
				Containerd struct{ Runtimes map[string]handler }
			}
		}
		check(h.t, toml.Unmarshal(must(os.ReadFile(name)), &config))
		if found, ok := config.Plugins["io.containerd.cri.v1.runtime"].Containerd.Runtimes[class]; ok {
			return shimHandler{found.Path, found.Options.ConfigPath}
		}
	}
	h.t.Fatalf("containerd has no handler %s", class)
	return shimHandler{}
}

// obstacle is the error of a shim that has loaded its configuration, and cannot get as far as starting a hypervisor here.
// It is nil for every other shim.
func obstacle(shim string) *regexp.Regexp {
	switch {
	case strings.HasSuffix(shim, "-snp") || strings.HasSuffix(shim, "-tdx"):
		return regexp.MustCompile(`This system doesn't support Confidential Computing`)
	case shim == "remote":
		return regexp.MustCompile(`failed to connect to remote hypervisor socket`)
	case shim == "dragonball":
		return regexp.MustCompile(`run vmm server.{0,12}No such file`) // It opens /dev/kvm there.
	}
	return nil
}

// shimSetting is one way to configure every class.
type shimSetting struct {
	name, runtime string
	spec          v1beta1.CcRuntimeSpec
	// class has the settings of the class for a shim.
	class func(shim string) v1beta1.RuntimeClass
	// words must be in QEMU's command line.
	words []string
}

func hypervisorOf(shim string) string {
	name, _, _ := strings.Cut(shim, "-")
	return strings.Replace(name, "fc", "firecracker", 1)
}

func shimSettings() []shimSetting {
	plain := func(shim string) v1beta1.RuntimeClass {
		return v1beta1.RuntimeClass{Name: v1beta1.ClassName("kata-" + shim)}
	}
	return []shimSetting{
		{name: "defaults on CRI-O", runtime: onCRIO, class: plain},
		{name: "defaults on containerd", runtime: onContainerd, class: plain},
		{
			name: "every drop-in under a custom name", runtime: onContainerd,
			spec: v1beta1.CcRuntimeSpec{Attestation: attestingTo("https://kbs.example.com"), Config: v1beta1.InstallConfig{
				Debug: true, EnvironmentVariables: []corev1.EnvVar{{Name: "AGENT_HTTPS_PROXY", Value: "http://proxy.example.com:3128"}},
			}},
			class: func(shim string) v1beta1.RuntimeClass {
				return v1beta1.RuntimeClass{
					Name: v1beta1.ClassName("kata-our-own-" + shim), Shim: shim, CreateTimeoutSeconds: 300, AllowedAnnotations: []string{"machine_type"},
					KataConfig: "[hypervisor." + hypervisorOf(shim) + "]\ndefault_memory = 1234\n",
				}
			},
			words: []string{"-m 1234M", "agent.log=debug", "agent.https_proxy=http://proxy.example.com:3128"},
		},
		{
			name: "forced guest pull", runtime: onContainerd, class: plain,
			spec: v1beta1.CcRuntimeSpec{Config: v1beta1.InstallConfig{
				EnvironmentVariables: []corev1.EnvVar{{Name: "EXPERIMENTAL_FORCE_GUEST_PULL", Value: "qemu,qemu-coco-dev,qemu-runtime-rs,qemu-coco-dev-runtime-rs"}},
			}},
		},
		{
			name: "our own kernel and initrd", runtime: onContainerd, class: plain,
			spec:  v1beta1.CcRuntimeSpec{Config: v1beta1.InstallConfig{GuestKernelImage: "example.com/kernel:1", GuestInitrdImage: "example.com/initrd:1"}},
			words: []string{"-initrd /opt/kata/"},
		},
	}
}

// needEROFS are the shims whose guests get an image in no other way.
var needEROFS = []string{"qemu-nvidia-cpu-runtime-rs", "qemu-nvidia-gpu-runtime-rs"}

// needBuildFeatures are the shims whose hypervisors a build of runtime-rs may leave out. Kata's releases have both.
var needBuildFeatures = []string{"dragonball", "openvmm-azure-runtime-rs"}

func TestTheShimsLoadTheClassesThatWeCallReady(t *testing.T) {
	loadReadyClasses(t, func(shim string) bool { return !slices.Contains(needBuildFeatures, shim) })
}

func TestRuntimeRSLoadsTheClassesOfItsOptionalHypervisors(t *testing.T) {
	loadReadyClasses(t, func(shim string) bool { return slices.Contains(needBuildFeatures, shim) })
}

func loadReadyClasses(t *testing.T, isWanted func(shim string) bool) {
	for _, setting := range shimSettings() {
		t.Run(setting.name, func(t *testing.T) {
			h := newKataHost(t)
			for class, shim := range setting.installEveryShim(h) {
				if isWanted(shim) {
					t.Run(class, func(t *testing.T) {
						setting.checkLaunch(t, h.expectLoaded(t, h.handler(setting.runtime, class), shim))
					})
				}
			}
		})
	}
}

// installEveryShim returns the shim of each class that the installer calls ready.
func (s shimSetting) installEveryShim(h *kataHost) map[string]string {
	if s.runtime == onContainerd {
		h.setUpContainerd()
	}
	shims := map[string]string{}
	for _, shim := range h.shimsOfThePayload() {
		class := s.class(shim)
		if s.runtime == onContainerd && slices.Contains(needEROFS, shim) {
			class.Snapshotter = "erofs"
		}
		shims[string(class.Name)], s.spec.Config.RuntimeClasses = shim, append(s.spec.Config.RuntimeClasses, class)
	}
	report := h.install(s.runtime, s.spec)
	h.plantRecorders()
	for _, class := range report.Classes {
		if !class.Ready {
			delete(shims, class.Name)
		}
	}
	// The host with CRI-O lacks the kernel of two classes for Azure, and the snapshotters of three more.
	if want := map[string]int{onContainerd: 24, onCRIO: 19}[s.runtime]; len(shims) != want {
		h.t.Errorf("%d classes are ready, want %d: %+v", len(shims), want, report.Classes)
	}
	return shims
}

func (h *kataHost) expectLoaded(t *testing.T, handler shimHandler, shim string) launch {
	t.Helper()
	if shim == "dragonball" {
		// That hypervisor is part of the shim, and would crash it on the placeholder for KVM.
		check(t, os.Rename(h.root+"/dev/kvm", h.root+"/dev/no-kvm"))
		defer func() { check(t, os.Rename(h.root+"/dev/no-kvm", h.root+"/dev/kvm")) }()
	}
	got, err := h.createSandbox(handler)
	if err != nil && slices.Contains(needBuildFeatures, shim) && strings.Contains(err.Error(), "Can not find plugin for hypervisor") {
		t.Fatalf("UPSTREAM's runtime-rs was built without the feature %s: use that of a Kata release", hypervisorOf(shim))
	}
	if expected := obstacle(shim); err != nil && (expected == nil || !expected.MatchString(err.Error())) {
		t.Errorf("the shim started no hypervisor: %.700v", err)
	}
	return got
}

func (s shimSetting) checkLaunch(t *testing.T, got launch) {
	for _, word := range s.words {
		if strings.Contains(got.command, "qemu-system") && !strings.Contains(got.command, word) {
			t.Errorf("QEMU's command line lacks %q: %s", word, got.command)
		}
	}
}
