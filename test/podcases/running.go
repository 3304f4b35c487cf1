package podcases

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

func sizing() []Case {
	asking := func(class, resources string) pod {
		return pod{class: class, container: "resources: {" + resources + "}"}
	}
	const threeHalves = "resources: {requests: {memory: 1536Mi}}"
	annotated := func(annotation, resources string) pod {
		p := asking(plain, resources)
		p.annotations = hypervisor + annotation
		return p
	}
	return []Case{
		asking(plain, "requests: {memory: 2Gi, cpu: 1}").is(yes, "requests of just the default size", ""),
		asking(plain, "requests: {memory: 3e9}").is(no, "memory with an exponent", "set resources.limits.memory"),
		asking(plain, "requests: {cpu: 4}").is(no, "processors with no limit", "asks for 4000m and its VM gets 1 vCPU"),
		asking(plain, "requests: {cpu: 4}, limits: {cpu: 4}").is(yes, "processors with a limit", ""),
		asking(rust, "requests: {cpu: 2}, limits: {memory: 1Gi}").is(no, "processors with only a memory limit", "resources.limits.cpu"),
		asking(rust, "limits: {cpu: 2}").is(no, "a CPU limit alone under runtime-rs", "a VM of 32 MiB"),
		asking("kata-tuned", "requests: {memory: 6Gi, cpu: 4}").is(yes, "a class with a larger default", ""),
		asking("kata-remote", "requests: {memory: 6Gi}").is(yes, "a peer pod", ""),
		annotated("default_memory: '8192'", "requests: {memory: 6Gi}").is(yes, "memory by annotation", ""),
		annotated("default_memory: '512'", "requests: {memory: 1Gi}").is(no, "less memory by annotation", "gets 512 MiB"),
		annotated("default_vcpus: '4'", "requests: {cpu: 4}").is(yes, "processors by annotation", ""),
		pod{class: plain, container: threeHalves, others: other("b", threeHalves)}.is(no, "two requests that add up", "3072 MiB"),
		pod{class: plain, container: threeHalves, spec: "initContainers: [" + other("b", threeHalves) + "]"}.is(yes, "an init container, which does not", ""),
		pod{class: plain, container: threeHalves, spec: "initContainers: [" + other("b", "restartPolicy: Always, "+threeHalves) + "]"}.
			is(no, "a sidecar, which does", "3072 MiB"),
		pod{class: plain, spec: "initContainers: [" + other("b", "resources: {requests: {memory: 4Gi}}") + "]"}.is(no, "a large init container", "4096 MiB"),
		pod{class: rust, container: threeHalves, others: other("b", "resources: {limits: {memory: 128Mi}}")}.
			is(no, "a limit on one container, which takes the default away", "gets 160 MiB"),
		pod{class: plain, spec: "resources: {requests: {memory: 6Gi}}"}.is(no, "a request of the whole pod", "6144 MiB"),
		pod{class: rust, container: "resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]"}.is(yes, "a resize", "keeps the size"),
		asking("kata-qemu-nvidia-gpu", "limits: {nvidia.com/gpu: 1}").is(no, "a container's GPU in a GPU class", "ask for nvidia.com/pgpu"),
		asking(plain, "limits: {nvidia.com/gpu: 1}").is(no, "a container's GPU in another", "kata-qemu-nvidia-gpu"),
	}
}

func host() []Case {
	const ambient = "istio.io/dataplane-mode: ambient"
	inMesh := func(c Case) Case {
		c.Manifest = "{apiVersion: v1, kind: Namespace, metadata: {name: meshed, labels: {" + ambient + "}}}\n---\n" +
			strings.Replace(c.Manifest, "name: app,", "name: app, namespace: meshed,", 1)
		return c
	}
	return []Case{
		pod{class: plain, spec: "hostNetwork: true"}.is(no, "the host's network", "hostNetwork"),
		pod{class: plain, spec: "hostIPC: true"}.is(no, "the host's IPC", "hostIPC"),
		pod{class: plain, spec: "hostPID: false, shareProcessNamespace: true"}.is(yes, "the pod's own processes", ""),
		inMesh(pod{class: plain}.is(no, "ambient mode by the namespace", "ambient mode")),
		inMesh(pod{class: plain, labels: "istio.io/dataplane-mode: none"}.is(yes, "a pod that leaves it", "")),
		pod{class: "kata-tuned", labels: ambient}.is(unknown, "ambient mode with l3forwarding", "experiment"),
		pod{class: plain, spec: "initContainers: [" + other("istio-validation", "") + "]"}.is(unknown, "a mesh's CNI plugin", "istio-validation"),
		pod{class: plain, container: "securityContext: {capabilities: {add: [SYS_MODULE]}}"}.is(yes, "kernel modules", "only in the guest"),
		pod{class: plain, annotations: "blockio.resources.beta.kubernetes.io/pod: slow"}.is(unknown, "a block I/O class", "block I/O"),
	}
}

func guest() []Case {
	const (
		probe     = "readinessProbe: {exec: {command: [ready]}}"
		secret    = "imagePullSecrets: [{name: team}]"
		params    = hypervisor + "kernel_params"
		denyExec  = "default ExecProcessRequest := false"
		signature = "agent.enable_signature_verification=true agent.image_policy_file=kbs:///a/b/c"
	)
	// This has no image settings.
	own := strings.Replace(File("reports/exec-policy-misread/initdata.toml"), denyExec+"\n'''", "'''", 1)
	noPolicy, _, _ := strings.Cut(own, `"policy.rego"`)
	execBy := func(rules string) pod {
		return pod{class: confidentialGo, container: probe, annotations: bringing(strings.Replace(own, denyExec, rules, 1))}
	}
	withParams := func(class, words string) pod { return pod{class: class, annotations: params + ": '" + words + "'"} }
	ownAndParams := func(document string) pod {
		return pod{class: confidentialGo, annotations: bringing(document) + ", " + params + ": '" + signature + "'"}
	}
	// Digests do not compress, so this nears the limit of an annotation.
	large := []byte(own)
	for line := range 4000 {
		large = fmt.Appendf(large, "# %x\n", sha256.Sum256(fmt.Append(nil, line)))
	}
	script := "livenessProbe: {exec: {command: [sh, -c, '" + strings.Repeat("test -f /run/alive; ", 1000) + "']}}"
	allowAll := base64.StdEncoding.EncodeToString([]byte("package agent_policy\ndefault ExecProcessRequest := true\n"))
	return []Case{
		{Name: "no handler for containerd", Answer: unknown, Words: "set it to " + confidential,
			Manifest: strings.Replace(pod{class: confidential}.String(), "io.containerd.cri.runtime-handler", "example.com/note", 1)},
		pod{class: confidentialGo}.is(no, "no initdata for the Go shim", "--add-to"),
		pod{class: confidential}.is(yes, "no user", "set runAsUser and runAsGroup"),

		withParams(confidential, "quiet\tagent.https_proxy=http://proxy").is(no, "a proxy by kernel parameter", "ignores agent.https_proxy"),
		withParams(confidential, "agent.aa_kbc_params=cc_kbc::https://a").is(no, "a broker by kernel parameter", "names a key broker"),
		withParams(confidential, "agent.log=debug").is(yes, "another kernel parameter", ""),
		withParams(plain, signature).is(no, "signatures where the host pulls", "pulls images on the host"),
		withParams("kata-pulling", signature).is(yes, "signatures with no initdata", ""),
		withParams("kata-pulling", "agent.image_policy_file=kbs:///a/b/c").is(no, "an image policy that is not turned on", "add the other"),
		withParams("kata-remote", "agent.aa_kbc_params=a agent.no_proxy=b").is(unknown, "parameters of a peer pod", "if its initdata"),
		ownAndParams(File("reports/guest-pull-secret/control.toml")).is(no, "signatures beside the pod's own image settings", "ignores agent.image").warnedOf(params),
		ownAndParams(own).is(yes, "signatures beside its own initdata with none", "").warnedOf(params),

		pod{class: plain, spec: secret}.is(yes, "a pull secret where the host pulls", ""),
		pod{class: "kata-remote", spec: secret}.is(yes, "a pull secret in a peer pod", ""),
		pod{class: confidential, spec: "imagePullSecrets: [{name: default-dockercfg-x7k2p}]"}.is(yes, "OpenShift's own pull secret", ""),
		pod{class: "kata-pulling", spec: secret, annotations: params + ": agent.image_registry_auth=kbs:///a/b/c"}.is(yes, "a login by kernel parameter", ""),
		pod{class: confidentialGo, spec: secret, annotations: bringing(own)}.is(unknown, "a pull secret, and its own initdata with no login", "credentialsURI").warnedOf(),

		pod{class: plain, container: probe}.is(yes, "an exec probe with no policy", ""),
		pod{class: confidential, container: probe}.is(no, "an exec probe under the class's policy", "readinessProbe.exec of app"),
		pod{class: confidential, container: "lifecycle: {preStop: {exec: {command: [stop]}}}"}.is(no, "an exec hook", "lifecycle.preStop.exec of app"),
		pod{class: confidential, container: "readinessProbe: {tcpSocket: {port: 80}}"}.is(yes, "another probe", ""),
		execBy("").is(no, "no rule for exec", "refuses readinessProbe").warnedOf("exec"),
		execBy("default ExecProcessRequest = false # no").is(no, "the older syntax", "refuses readinessProbe").warnedOf("exec"),
		execBy(denyExec+"\nExecProcessRequest if { input.process.Args == [\"ready\"] }").is(unknown, "a list of commands", "unknown whether").warnedOf("exec"),
		execBy(denyExec+"\ndefault ExecProcessRequest := true").is(unknown, "two defaults that differ", "unknown whether").warnedOf("exec"),
		execBy("default ExecProcessRequest := true").is(yes, "a policy that allows exec", "").warnedOf("exec"),
		execBy(denyExec+"\ndefault AllowRequestsFailingPolicy := true").is(yes, "a policy that is not enforced", "").warnedOf("exec"),
		pod{class: confidentialGo, annotations: bringing(string(large)), others: other("b", script) + ", " + other("c", script)}.
			is(no, "large initdata and long scripts, within CEL's budget", "exec of b, livenessProbe.exec of c").warnedOf("exec"),
		pod{class: plain, container: probe, annotations: "io.katacontainers.config.agent.policy: " + allowAll}.
			is(no, "a policy by annotation", "does not allow the annotation").warnedOf("annotations", "exec"),
		pod{class: confidentialGo, annotations: bringing(noPolicy)}.is(no, "no policy for a locked guest", "has no policy.rego").warnedOf(),
	}
}
