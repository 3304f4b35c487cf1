//go:build e2e

package upstream

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/crio"
)

const (
	initDataAnnotation = "io.katacontainers.config.hypervisor.cc_init_data"
	shmAnnotation      = "io.kubernetes.cri-o.ShmSize"
)

// everyCRIOAnnotation lists those that a CcRuntime may name, in the order of the installer's result.
var everyCRIOAnnotation = slices.Sorted(strings.FieldsSeq(`io.kubernetes.cri-o.userns-mode io.kubernetes.cri-o.Devices io.kubernetes.cri-o.ShmSize
	io.kubernetes.cri-o.UnifiedCgroup io.kubernetes.cri-o.cgroup2-mount-hierarchy-rw io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel
	io.containers.trace-syscall cpu-load-balancing.crio.io cpu-quota.crio.io irq-load-balancing.crio.io`))

func attestingTo(url string) *v1beta1.Attestation {
	return &v1beta1.Attestation{KBS: &v1beta1.KeyBroker{URL: url}}
}

// richSpec uses every key that our CRI-O drop-in can have.
func richSpec() (spec v1beta1.CcRuntimeSpec) {
	spec.Attestation = attestingTo("https://kbs.example.com")
	spec.CRIO.Workloads = []v1beta1.Workload{{Name: "tuned", ActivationAnnotation: "example.com/tuned", AllowedAnnotations: everyCRIOAnnotation}}
	spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{
		{Name: "kata-qemu"},
		{Name: "kata-qemu-coco-dev", CreateTimeoutSeconds: 600},
		{Name: "kata-qemu-coco-dev-runtime-rs"},
		{Name: "kata-qemu-runtime-rs"},
		{Name: "kata-tuned", Shim: "qemu", CRIOAnnotations: everyCRIOAnnotation},
	}
	return spec
}

func TestVerifyReadsOurHandlersFromCRIO(t *testing.T) {
	h, spec := newKataHost(t), richSpec()
	h.setUpCRIO()
	before := h.startCRIO()
	h.install(onCRIO, spec)
	if stale := h.installer("verify"); stale.OK || stale.Reason != "RestartRequired" {
		t.Errorf("CRI-O started before the install, and verify gave %+v", stale)
	}
	before.stop()

	daemon := h.startCRIO()
	report := h.installer("verify")
	if !report.OK || report.Runtime != onCRIO || len(report.Classes) != len(spec.Config.RuntimeClasses) {
		t.Fatalf("verify gave %+v", report)
	}
	deliveries := map[string]string{"kata-qemu-coco-dev": "cri-o", "kata-qemu-coco-dev-runtime-rs": "shim"}
	for _, class := range report.Classes {
		if !class.Ready || class.InitData != deliveries[class.Name] || (len(class.CRIOAnnotations) == len(everyCRIOAnnotation)) != (class.Name == "kata-tuned") {
			t.Errorf("verify gave %+v", class)
		}
	}
	if diff := cmp.Diff(spec.CRIO.Workloads, report.Workloads); diff != "" {
		t.Errorf("workloads (-want +got):\n%s", diff)
	}

	// CI relies on the stand-in, so it must read the same files in the same way.
	standIn, _, err := crio.Load(h.root)
	check(t, err)
	loaded := daemon.config()
	for _, class := range report.Classes {
		if diff := cmp.Diff(standIn.Runtimes[class.Name], loaded.Runtimes[class.Name]); diff != "" {
			t.Errorf("%s (-stand-in +CRI-O):\n%s", class.Name, diff)
		}
	}
	if !loaded.Runtimes["kata-qemu-coco-dev"].PullImage || loaded.Runtimes["kata-qemu"].PullImage {
		t.Errorf("only the confidential class should pull in its guest: %+v", loaded.Runtimes)
	}
	for _, handler := range must(daemon.client.Status(t.Context(), &cri.StatusRequest{})).GetRuntimeHandlers() {
		if features := handler.GetFeatures(); standIn.Runtimes[handler.GetName()].Type == "vm" && (features.GetUserNamespaces() || features.GetRecursiveReadOnlyMounts()) {
			t.Errorf("the stand-in gives a Kata handler no features, and CRI-O says: %v", handler)
		}
	}
}

func TestPreflightRefusesWhatCRIOWouldNotStartWith(t *testing.T) {
	h := newKataHost(t)
	h.setUpCRIO()
	h.copyInstaller(richSpec())
	// The first entry into the host makes /run/mount.
	h.runToEnd("true")
	const adminsFile = "/etc/crio/crio.conf.d/90-admin"
	for _, tt := range []struct{ admins, complaint string }{
		{"", ""},
		{"[crio.runtime.runtimes.absent]\nruntime_path = '/absent'\n", ""},
		{"[crio.runtime.workloads.w]\nactivation_annotation = 'a'\nallowed_annotations = ['b']\n", "invalid allowed_annotation"},
		{"[crio.runtime.runtimes.other]\nruntime_pull_image = 'yes'\n", "configuration " + adminsFile},
		{"[crio.runtime]\ndefault_runtime = 'absent'\n", "default_runtime"},
	} {
		h.write(adminsFile, tt.admins)
		before := h.listFiles()
		report := h.runInstaller("preflight --no-restart --spec /tmp/spec.json --payload /tmp/payload")
		if report.OK != (tt.complaint == "") || !strings.Contains(report.Message, tt.complaint) || strings.Contains(strings.Join(report.Warnings, ""), "crio config") {
			t.Errorf("with %q, preflight gave %+v", tt.admins, report)
		}
		if diff := cmp.Diff(before, h.listFiles()); diff != "" {
			t.Errorf("with %q, preflight changed the host (-before +after):\n%s", tt.admins, diff)
		}
		if _, err := crio.Check(crio.Options{Root: h.root}); (err == nil) != report.OK {
			t.Errorf("with %q, the stand-in says %v", tt.admins, err)
		}
	}
}

// The boot script relies on this to start CRI-O without a drop-in that the MCO owns.
func TestCRIOTakesItsDropInsFromTheEnvironment(t *testing.T) {
	h := newKataHost(t)
	h.setUpCRIO()
	h.write("/run/copy/10-host.conf", h.read("/etc/crio/crio.conf.d/10-host.conf"))
	h.write("/etc/crio/crio.conf.d/50-ccruntime.conf", "[crio")
	h.startCRIOBy("CONTAINER_CONFIG_DIR=/run/copy crio")
}

func TestApplyLetsAShimSeeTheMountsOfACRIOThatRanBefore(t *testing.T) {
	h := newKataHost(t)
	h.setUpCRIO()
	h.copyInstaller(v1beta1.CcRuntimeSpec{})
	// CRI-O is killed, because it leaves its mount after a clean stop only if it has containers.
	// sees takes a mount namespace as Kata's shims do, before the mount that it looks for is made.
	h.runToEnd(`
		serve() { rm -f /run/crio/crio.sock; crio 2>/dev/null & until crio status info >/dev/null 2>&1; do sleep 0.1; done; }
		sees() {
			dir=/var/lib/containers/storage/overlay/$1; mkdir $dir
			unshare --mount --propagation slave sh -c "touch /tmp/$1; until [ -e /tmp/$1.made ]; do sleep 0.1; done; ls $dir" >/tmp/$1.seen &
			until [ -e /tmp/$1 ]; do sleep 0.1; done
			mount -t tmpfs tmpfs $dir; touch $dir/rootfs /tmp/$1.made; wait $!
		}
		serve
		ccruntime-node apply --no-restart --spec /tmp/spec.json --payload /tmp/payload >/tmp/files-only
		kill -KILL $!; serve
		sees before
		ccruntime-node verify >/tmp/verified || true
		ccruntime-node apply --spec /tmp/spec.json >/tmp/applied
		sees after`)
	for file, want := range map[string]string{"files-only": "needs one reboot", "verified": `"reason":"RestartRequired"`, "applied": `"ready":true`, "after.seen": "rootfs"} {
		if got := h.read("/tmp/" + file); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q: %s", file, want, got)
		}
	}
	if seen := h.read("/tmp/before.seen"); seen != "" {
		t.Errorf("a restart of CRI-O was enough: the shim saw %q", seen)
	}
}

func TestCRIOBringsOurInitDataToTheHypervisor(t *testing.T) {
	h, spec, other := newKataHost(t), richSpec(), richSpec()
	other.Attestation = attestingTo("https://other.example.com")
	h.setUpCRIO()
	h.install(onCRIO, spec)
	h.plantRecorders()
	daemon := h.startCRIO()
	encoded := func(spec v1beta1.CcRuntimeSpec) string {
		return strings.TrimSpace(h.cli(spec, "initdata", "-o", "annotation"))
	}
	ours, own := h.cli(spec, "initdata"), map[string]string{initDataAnnotation: encoded(other)}
	for _, tt := range []struct {
		name, class          string
		pod                  map[string]string
		annotation, document string
	}{
		{"the default", "kata-qemu-coco-dev", nil, encoded(spec), ours},
		{"a pod's own", "kata-qemu-coco-dev", own, encoded(other), h.cli(other, "initdata")},
		{"the default after a pod's own", "kata-qemu-coco-dev", nil, encoded(spec), ours},
		{"the default in runtime-rs's configuration", "kata-qemu-coco-dev-runtime-rs", nil, "", ours},
		{"a pod's own with runtime-rs", "kata-qemu-coco-dev-runtime-rs", own, encoded(other), h.cli(other, "initdata")},
		{"a plain class", "kata-qemu", nil, "", ""},
		{"a plain class of runtime-rs", "kata-qemu-runtime-rs", nil, "", ""},
	} {
		got, annotations := daemon.runPod(tt.class, tt.pod)
		if annotations[initDataAnnotation] != tt.annotation {
			t.Errorf("%s: the shim got the annotation %q, want %q", tt.name, annotations[initDataAnnotation], tt.annotation)
		}
		if diff := cmp.Diff(tt.document, got.initData); diff != "" {
			t.Errorf("%s: the hypervisor's initdata disk (-want +got):\n%s", tt.name, diff)
		}
	}
}

func TestCRIOPassesAnAnnotationOnlyWhereWeAllowIt(t *testing.T) {
	h := newKataHost(t)
	h.setUpCRIO()
	h.install(onCRIO, richSpec())
	h.plantRecorders()
	daemon := h.startCRIO()
	for _, tt := range []struct {
		class string
		pod   map[string]string
		want  string
	}{
		{"kata-qemu", map[string]string{shmAnnotation: "128Mi"}, ""},
		{"kata-tuned", map[string]string{shmAnnotation: "128Mi"}, "128Mi"},
		{"kata-qemu", map[string]string{shmAnnotation: "128Mi", "example.com/tuned": ""}, "128Mi"},
	} {
		if _, got := daemon.runPod(tt.class, tt.pod); got[shmAnnotation] != tt.want {
			t.Errorf("%+v: the shim got %q", tt, slices.Sorted(maps.Keys(got)))
		}
	}
}
