package podcheck

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

const (
	mode    = "io.kubernetes.cri-o.userns-mode"
	builder = "io.openshift.builder: ''"
	inKata  = "runtimeClassName: kata"

	kataPrefix       = "io.katacontainers."
	hypervisorPrefix = kataPrefix + "config.hypervisor."
)

var classes = []nodev1.RuntimeClass{
	ownClass("kata", "kata-qemu"),
	ownClass("kata-qemu-tdx", "kata-qemu-tdx"),
	{ObjectMeta: metav1.ObjectMeta{Name: "gvisor"}, Handler: "runsc"},
	{ObjectMeta: metav1.ObjectMeta{Name: "zoned"}, Handler: "runc", Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{"zone": "a"}}},
}

func ownClass(name, handler string) nodev1.RuntimeClass {
	return nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Handler: handler, Scheduling: &nodev1.Scheduling{
		NodeSelector: map[string]string{v1beta1.LabelPrefixClass + handler: "true"},
		Tolerations:  []corev1.Toleration{{Key: "kata", Operator: corev1.TolerationOpExists}},
	}}
}

// change turns the default node, an installed one with CRI-O 1.29, into another.
type change func(*corev1.Node, *result.Report)

func node(name string, changes ...change) corev1.Node {
	n := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1beta1.LabelPrefixClass + "kata-qemu": "true"}}}
	n.Status.NodeInfo = corev1.NodeSystemInfo{ContainerRuntimeVersion: "cri-o://1.29.5", KubeletVersion: "v1.29.5+29c95f3"}
	report := result.Report{Result: result.Result{
		Version: 1, Action: result.Verify, OK: true,
		Features: result.Features{result.Seccomp: result.Supported, result.SELinux: result.Supported,
			result.AppArmor: result.Unsupported, result.Sysctls: result.Supported},
		Classes: []result.Class{
			{Name: "kata-qemu", Ready: true, Annotations: []string{"enable_iommu", "default_.*"},
				Features: result.Features{result.Seccomp: result.Unsupported}},
			{Name: "kata-qemu-tdx", Reason: result.NoTEE, Message: "enable TDX"},
		},
		UnsafeSysctls:      &[]string{"kernel.msg*"},
		RuntimeAnnotations: []string{"io.containers.trace-syscall"},
		Workloads: []result.Workload{
			{Name: "management", ActivationAnnotation: "managed"},
			{Name: "openshift-builder", ActivationAnnotation: "io.openshift.builder", AllowedAnnotations: []string{mode, "io.kubernetes.cri-o.UnifiedCgroup"}},
		},
	}}
	for _, apply := range changes {
		apply(&n, &report)
	}
	n.Annotations = map[string]string{v1beta1.AnnotationReport: report.Encode()}
	return n
}

func asIs(*corev1.Node, *result.Report)           {}
func unreported(n *corev1.Node, r *result.Report) { *r, n.Labels = result.Report{}, nil }
func containerd16(n *corev1.Node, _ *result.Report) {
	n.Status.NodeInfo.ContainerRuntimeVersion = "containerd://1.6.20"
}

func truncated(_ *corev1.Node, r *result.Report) {
	r.Truncated, r.Workloads, r.UnsafeSysctls, r.Classes[0].Annotations = true, nil, nil, nil
}

// listing is a kubelet that lists its handlers, of which only the default has features.
func listing(kubelet string) change {
	return func(n *corev1.Node, _ *result.Report) {
		n.Status.NodeInfo.KubeletVersion = kubelet
		for name, has := range map[string]bool{"": true, "kata-qemu": false} {
			n.Status.RuntimeHandlers = append(n.Status.RuntimeHandlers, corev1.NodeRuntimeHandler{
				Name: name, Features: &corev1.NodeRuntimeHandlerFeatures{UserNamespaces: &has, RecursiveReadOnlyMounts: &has},
			})
		}
	}
}

func withNydus(containerd string) change {
	return func(n *corev1.Node, r *result.Report) {
		n.Status.NodeInfo.ContainerRuntimeVersion, r.Classes[0].Snapshotter = "containerd://"+containerd, "nydus"
	}
}

func madeFrom(shim string) change {
	return func(_ *corev1.Node, r *result.Report) { r.Classes[0].Shim = shim }
}

func tainted(key string) change {
	return func(n *corev1.Node, _ *result.Report) {
		n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	}
}

func read(t *testing.T, text string) input.Pod {
	t.Helper()
	pods, err := input.Pods([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return pods[0]
}

func job(t *testing.T, annotations, spec string) input.Pod {
	t.Helper()
	if !strings.Contains(spec, "containers:") {
		spec = "containers: [{name: main}], " + spec
	}
	return read(t, fmt.Sprintf("{kind: Job, metadata: {name: build}, spec: {template: {metadata: {annotations: {%s}}, spec: {%s}}}}", annotations, spec))
}

func sysctls(name string) string {
	return "securityContext: {sysctls: [{name: " + name + ", value: '1'}]}"
}

func TestAnswers(t *testing.T) {
	const seccomp = "securityContext: {seccompProfile: {type: RuntimeDefault}}"
	const readOnly = "containers: [{volumeMounts: [{recursiveReadOnly: Enabled}]}]"
	for _, tt := range []struct {
		name, annotations, spec string
		node                    change
		want                    Answer
		because                 string
	}{
		{"a plain pod needs no report", "", "", unreported, Yes, ""},
		{"a verified class", "", inKata, asIs, Yes, ""},
		{"no such class", "", "runtimeClassName: kata-qemu-tbx", asIs, No, "did you mean kata-qemu-tdx?"},
		{"the host's network in Kata", "", "hostNetwork: true, " + inKata, asIs, No, "cannot use the host's network"},
		{"the host's network elsewhere", "", "hostNetwork: true", asIs, Yes, ""},
		{"another configuration", kataPrefix + "config_path: /a", inKata, asIs, No, "make a class"},
		{"a guest pull that containerd 1.7 does on the host", "", inKata, withNydus("1.7.27"), No, "containerd will pull the images on the host"},
		{"a guest pull that containerd 2.1 does on the host", podrules.HandlerAnnotation + ": kata", inKata, withNydus("2.1.4-k3s1"), No, "set it to kata-qemu"},
		{"a guest pull that containerd 2.2 may do on the host", "", inKata, withNydus("2.2.1"), Unknown, "may pull"},
		{"a guest pull with the annotation", podrules.HandlerAnnotation + ": kata-qemu", inKata, withNydus("1.7.27"), Yes, ""},
		{"a container's GPU in a VM", "",
			"containers: [{resources: {limits: {nvidia.com/gpu: 1}}}], " + inKata, madeFrom("qemu-nvidia-gpu"), No, "nvidia.com/pgpu"},
		{"a peer pod with no adaptor", "", inKata,
			func(n *corev1.Node, r *result.Report) { n.Labels, r.Classes[0].Shim = nil, "remote" }, No, "peer-pods adaptor"},
		{"an annotation that the class allows", "io.kubernetes.cri-o.Devices: a", inKata, func(_ *corev1.Node, r *result.Report) {
			r.Classes[0].CRIOAnnotations = []string{"io.kubernetes.cri-o.Devices"}
		}, Yes, ""},
		{"a class without its hardware", "", "runtimeClassName: kata-qemu-tdx", asIs, No, "NoTEE: enable TDX"},
		{"a node that is not installed", "", inKata, unreported, No, "not verified for kata"},
		{"a class's own label", "", "runtimeClassName: zoned", asIs, No, "label zone=a"},
		{"a handler that nothing lists", "", "runtimeClassName: gvisor", containerd16, Unknown, "handler runsc"},
		{"a handler that the kubelet lacks", "", "runtimeClassName: gvisor", listing("v1.31.0"), No, "no handler runsc"},
		{"the kubelet overrules an old report", "", inKata, func(n *corev1.Node, _ *result.Report) {
			n.Status.RuntimeHandlers = []corev1.NodeRuntimeHandler{{Name: "runc"}}
		}, No, "no handler kata-qemu"},
		{"preflight proves no handler", "", inKata, func(_ *corev1.Node, r *result.Report) { r.Action = result.Preflight }, Unknown, "does not say"},

		{"a selector", "", "nodeSelector: {a: b}", asIs, No, "does not match"},
		{"another node by name", "", "nodeName: other", asIs, No, "another node"},
		{"a taint", "", "", tainted("kata"), No, "kata:NoSchedule"},
		{"a taint that the class tolerates", "", inKata, tainted("kata"), Yes, ""},
		{"a cordon", "", "", func(n *corev1.Node, _ *result.Report) { n.Spec.Unschedulable = true }, No, "unschedulable"},
		{"a node that is down", "", "", func(n *corev1.Node, _ *result.Report) {
			n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		}, No, "not Ready"},

		{"hostUsers where nothing says", "", "hostUsers: false", containerd16, Unknown, "user namespaces"},
		{"hostUsers by the kubelet", "", "hostUsers: false", listing("v1.33.0"), Yes, ""},
		{"hostUsers by the report", "", "hostUsers: false",
			func(_ *corev1.Node, r *result.Report) { r.Features[result.UserNamespaces] = result.Supported }, Yes, ""},
		{"hostUsers goes by the handler", "", "hostUsers: false, " + inKata, listing("v1.33.0"), No, "kata-qemu does not support user namespaces"},
		{"hostUsers with a host namespace", "", "hostUsers: false, hostPID: true", listing("v1.33.0"), No, "hostPID"},
		{"read-only mounts", "", readOnly, listing("v1.33.0"), Yes, ""},
		{"read-only mounts in Kata", "", readOnly + ", " + inKata, listing("v1.33.0"), No, "recursive read-only"},

		{"seccomp", "", seccomp, asIs, Yes, ""},
		{"seccomp with no report", "", seccomp, unreported, Unknown, "supports seccomp"},
		{"seccomp that Kata drops", "", seccomp + ", " + inKata, asIs, No, "disable_guest_seccomp = false"},
		{"seccomp that the container opts out of", "",
			seccomp + ", containers: [{securityContext: {seccompProfile: {type: Unconfined}}}]", unreported, Yes, ""},
		{"a profile on the node", "", "securityContext: {seccompProfile: {type: Localhost, localhostProfile: a.json}}", asIs, Unknown, "a.json"},
		{"SELinux in a guest", "", "securityContext: {seLinuxOptions: {type: a_t}}, " + inKata, asIs, Unknown, "disable_guest_selinux"},
		{"AppArmor of an init container", "", "initContainers: [{securityContext: {appArmorProfile: {type: RuntimeDefault}}}]",
			asIs, No, "AppArmor turned off"},
		{"AppArmor by annotation, in Kata", "container.apparmor.security.beta.kubernetes.io/main: runtime/default", inKata,
			func(_ *corev1.Node, r *result.Report) { r.Features[result.AppArmor] = result.Supported }, No, "Kata guest"},

		{"a safe sysctl", "", sysctls("net/ipv4/tcp_keepalive_time"), asIs, Yes, ""},
		{"a sysctl that only later kubelets call safe", "", sysctls("net.ipv4.tcp_rmem"), asIs, No, "allowedUnsafeSysctls"},
		{"an allowed unsafe sysctl", "", sysctls("kernel.msgmax"), asIs, Yes, ""},
		{"an unsafe sysctl and a cut report", "", sysctls("kernel.msgmax"), truncated, Unknown, "allowedUnsafeSysctls"},
		{"a node's sysctl", "", sysctls("vm.swappiness"), asIs, No, "whole node"},
		{"a network sysctl on the host's network", "", "hostNetwork: true, " + sysctls("net.ipv4.tcp_syncookies"), asIs, No, "hostNetwork"},

		{"an enabled Kata annotation", hypervisorPrefix + "default_memory: '1'", inKata, asIs, Yes, ""},
		{"an unguarded Kata annotation", kataPrefix + "config.agent.policy: a", inKata, asIs, Yes, ""},
		{"a Kata annotation that is not enabled", hypervisorPrefix + "kernel: a", inKata, asIs, No, "allowedAnnotations"},
		{"a Kata annotation and a cut report", hypervisorPrefix + "kernel: a", inKata, truncated, Unknown, "which hypervisor settings"},
		{"a Kata annotation without Kata", hypervisorPrefix + "kernel: a", "", asIs, No, "only Kata reads it"},

		{"an activated workload", mode + ": auto, " + builder, "", asIs, Yes, ""},
		{"an annotation for one container", "io.kubernetes.cri-o.UnifiedCgroup.main: a, " + builder, "", asIs, Yes, ""},
		{"an annotation that the handler allows", "io.containers.trace-syscall: a", "", asIs, Yes, ""},
		{"but Kata's handler does not", "io.containers.trace-syscall: a", inKata, asIs, No, "spec.crio.workloads"},
		{"a foreign handler may", "cpu-quota.crio.io: disable", "runtimeClassName: gvisor", asIs, Unknown, "may drop"},
		{"two workloads", mode + ": auto, managed: '', " + builder, "", asIs, Unknown, "at random"},
		{"a misspelt CRI-O annotation", "io.kubernetes.cri-o.usernsmode: auto, " + builder, "", asIs, No, "did you mean " + mode},
		{"workloads with no report", mode + ": auto", "", unreported, Unknown, "io.openshift.builder"},
		{"workloads and a cut report", mode + ": auto", "", truncated, Unknown, "which workloads"},
		{"a CRI-O annotation on containerd", mode + ": auto", "", containerd16, No, "runs containerd"},
		{"a kubelet that overrides the mode", mode + ": auto, " + builder, "", listing("v1.33.2"), Unknown, "UserNamespacesSupport"},
		{"a bad mode", mode + ": automatic, " + builder, "", asIs, No, "not a usable mode"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			verdict := Check(job(t, tt.annotations, tt.spec), Cluster{Nodes: []corev1.Node{node("n", tt.node)}, Classes: classes})
			if verdict.Fits != tt.want || verdict.Nodes[0].Fits != tt.want || !strings.Contains(verdict.Text(), tt.because) {
				t.Errorf("want %s because of %q, got:\n%s", tt.want, tt.because, verdict.Text())
			}
		})
	}
}

func TestModes(t *testing.T) {
	for mode, want := range map[string]string{
		"auto":                             "",
		"auto:size=65536;map-to-root=true": "",
		"private:uidmapping=0:100000:65536,65536:300000:1;gidmapping=0:100000:65536": "",
		"":                                   "use auto",
		"auto:":                              "name=value",
		"auto:size=65536;":                   "name=value",
		"auto:size=65536,keep-id=true":       "number of IDs",
		"auto:keep-id=yes":                   "true or false",
		"auto:keepid=true":                   "not keepid",
		"auto:keep-id=true;map-to-root=true": "exclude each other",
		"private":                            "needs uidmapping",
		"private:size=1":                     "not size",
		"private:uidmapping=0:100000":        "container:host:count",
	} {
		if err := checkMode(mode, true); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: want %q, got %v", mode, want, err)
		}
	}
	if err := checkMode("private:uidmapping=0:100000:65536", false); err == nil || !strings.Contains(err.Error(), "runAsUser") {
		t.Errorf("with no user: %v", err)
	}
}

func TestAJobWithoutItsActivationAnnotation(t *testing.T) {
	nodes := []corev1.Node{node("new", listing("v1.31.0")), node("master", tainted("master"))}
	for i := range 7 {
		nodes = append(nodes, node(fmt.Sprint("old-", i)))
	}
	pod := job(t, mode+": 'auto:size=65536'", "securityContext: {runAsNonRoot: true}, containers: [{securityContext: {allowPrivilegeEscalation: false}}]")
	want := `Job/build fits 0 of 9 nodes

no       master
         - tolerations: the pod does not tolerate the taint master:NoSchedule

no       new, old-0, old-1, old-2, old-3 and 3 more
         - io.kubernetes.cri-o.userns-mode: CRI-O drops it, because the pod activates no workload that allows it: add the annotation io.openshift.builder (workload openshift-builder)

Note: Setuid programs such as sudo need privilege escalation, in a user namespace too. Set allowPrivilegeEscalation: true, and use an SCC that allows it: nonroot does, nonroot-v2 and restricted-v2 do not.

Note: The userns-mode annotation is deprecated. hostUsers: false needs no workload, and is offered by new.
`
	if diff := cmp.Diff(want, Check(pod, Cluster{Nodes: nodes, Classes: classes}).Text()); diff != "" {
		t.Error(diff)
	}
}

func TestAnAnnotationOnTheWorkloadReachesNoPod(t *testing.T) {
	pod := read(t, "{kind: Job, metadata: {annotations: {"+mode+": auto}}, spec: {template: {spec: {containers: [{}]}}}}")
	if verdict := Check(pod, Cluster{Nodes: []corev1.Node{node("n")}}); verdict.Fits != No || !strings.Contains(verdict.Text(), "move it to the pod template") {
		t.Error(verdict.Text())
	}
}

func TestThePodsAnswerIsThatOfItsBestNode(t *testing.T) {
	pod := job(t, "", "hostUsers: false")
	nodes := []corev1.Node{node("a", tainted("t")), node("b"), node("c", listing("v1.33.0"))}
	for count, want := range []Answer{No, No, Unknown, Yes} {
		if got := Check(pod, Cluster{Nodes: nodes[:count]}).Fits; got != want {
			t.Errorf("with %d nodes: got %s, want %s", count, got, want)
		}
	}
}

func TestAHintNeverLeadsFromAConfidentialClassToAnother(t *testing.T) {
	offered := []nodev1.RuntimeClass{ownClass("kata-clh", "kata-clh"), ownClass("kata-qemu", "kata-qemu"),
		ownClass("kata-qemu-snp", "kata-qemu-snp"), ownClass("kata-tdy", "kata-qemu")}
	for name, hint := range map[string]string{
		"kata-tdx": "add it", "kata-qemu-tdx": "add it", "kata-qemu-se": "add it", "kata-cc": "add it",
		"kata-qemu-spn": "did you mean kata-qemu-snp?", "kata-qmeu": "did you mean kata-qemu?",
	} {
		verdict := Check(job(t, "", "runtimeClassName: "+name), Cluster{Nodes: []corev1.Node{node("a")}, Classes: offered})
		if got := verdict.Problems[0].Message; !strings.Contains(got, hint) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAnAnnotationThatThePodPolicyRefusesIsANo(t *testing.T) {
	const seccomp, netns = kataPrefix + "config.runtime.disable_guest_seccomp", kataPrefix + "config.runtime.disable_new_netns"
	covered := podpolicy.Classes{"kata": {Allowed: []string{seccomp}}, "kata-clh": {Allowed: []string{netns}}}
	policies := []admissionv1.ValidatingAdmissionPolicy{{}, *podpolicy.Refusals("kata", covered).Policy}
	for name, tt := range map[string]struct {
		annotation string
		cluster    Cluster
		want       Answer
	}{
		"allowed by name":          {seccomp, Cluster{Policies: policies}, Yes},
		"allowed by another class": {netns, Cluster{Policies: policies}, No},
		"harmless":                 {kataPrefix + "config.runtime.create_container_timeout", Cluster{Policies: policies}, Yes},
		"no policy":                {netns, Cluster{}, Yes},
		"no right to the policies": {netns, Cluster{PoliciesAreHidden: true}, Unknown},
	} {
		tt.cluster.Nodes, tt.cluster.Classes = []corev1.Node{node("a")}, classes
		if verdict := Check(job(t, tt.annotation+": 'true'", inKata), tt.cluster); verdict.Fits != tt.want {
			t.Errorf("%s: want %s, have %s", name, tt.want, verdict.Text())
		}
	}
}
