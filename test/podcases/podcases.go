// Package podcases holds pods with the right answer for each, under one CcRuntime on containerd.
// One test gives them to `ccruntime check`, and another to a real API server with the admission policies.
package podcases

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

//go:embed ccruntime.yaml reports
var files embed.FS

// File returns one of the files beside this one.
func File(name string) string {
	data, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Case is a manifest, each of whose pods gets the same answer.
type Case struct {
	Name, Manifest string
	// Answer is yes, no or unknown, and Words are some of what `check` prints.
	Answer, Words string
	// Warned is nil unless the pod brings initdata or a policy that was packed by hand, which the API server cannot read.
	// It then lists the subjects that the API server warns of, until the pod has the summary that `check` offers.
	Warned []string
}

// All returns the cases.
func All() []Case { return slices.Concat(reports(), storage(), sizing(), host(), guest()) }

const (
	yes, no, unknown = "yes", "no", "unknown"

	plain, rust, confidential, confidentialGo = "kata-qemu", "kata-qemu-runtime-rs", "kata-qemu-coco-dev-runtime-rs", "kata-qemu-coco-dev"

	hypervisor = "io.katacontainers.config.hypervisor."
)

// pod is a Pod's parts, each as the inside of a YAML flow mapping or sequence.
type pod struct {
	class, annotations, labels string
	// container adds to the first container, and others are whole ones.
	container, others string
	volumes, spec     string
}

func list(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// template also has the annotation that containerd needs for a guest pull.
func (p pod) template() string {
	handler := p.class
	if handler == "kata" {
		handler = confidential
	}
	containers := list("{"+list("name: app, image: registry.example.com/app:1", p.container)+"}", p.others)
	return fmt.Sprintf("metadata: {name: app, labels: {%s}, annotations: {%s}}, spec: {%s}",
		list("app: app", p.labels), list("io.containerd.cri.runtime-handler: "+handler, p.annotations),
		list("runtimeClassName: "+p.class, "containers: ["+containers+"]", "volumes: ["+p.volumes+"]", p.spec))
}

func (p pod) String() string { return "{apiVersion: v1, kind: Pod, " + p.template() + "}\n" }

func (p pod) in(apiVersion, kind, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: app}, spec: {%s}}\n", apiVersion, kind, fmt.Sprintf(spec, "template: {"+p.template()+"}"))
}

func (p pod) is(answer, name, words string) Case {
	return Case{Name: name, Manifest: p.String(), Answer: answer, Words: words}
}

func (c Case) warnedOf(subjects ...string) Case {
	c.Warned = append([]string{}, subjects...)
	return c
}

// Annotated adds "NAME: VALUE" to the annotations of a manifest's first pod.
func Annotated(manifest, annotation string) string {
	if strings.Contains(manifest, "annotations: {") {
		return strings.Replace(manifest, "annotations: {", "annotations: {"+annotation+", ", 1)
	}
	return strings.Replace(manifest, "  annotations:\n", "  annotations:\n    "+annotation+"\n", 1)
}

func other(name, fields string) string {
	return "{" + list("name: "+name, "image: registry.example.com/other:1", fields) + "}"
}

// encoded is what `gzip -c | base64 -w0` makes of a document.
func encoded(document string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(document)) // Writes to a buffer do not fail.
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

func bringing(document string) string { return hypervisor + "cc_init_data: " + encoded(document) }

// reports were written from public bug reports.
func reports() []Case {
	report := func(name, answer, words string) Case {
		return Case{Name: name, Manifest: File("reports/" + name), Answer: answer, Words: words}
	}
	withLogin := report("guest-pull-secret/pod.yaml", yes, "")
	withLogin.Name = "guest-pull-secret/control.toml"
	withLogin.Manifest = Annotated(withLogin.Manifest, bringing(File("reports/"+withLogin.Name)))
	exec := report("exec-policy-misread/pod.yaml", no, "refuses livenessProbe.exec of app")
	exec.Manifest = strings.Replace(exec.Manifest, "INITDATA", encoded(File("reports/exec-policy-misread/initdata.toml")), 1)
	return []Case{
		report("unshared-volume/pod.yaml", no, "writes to records are lost"),
		report("unshared-volume/control.yaml", yes, ""),
		report("emptydir-subpath/pod.yaml", no, "subPath: the emptyDir pages"),
		report("emptydir-subpath/control.yaml", yes, ""),
		report("requests-without-limits/pod.yaml", no, "asks for 6144 MiB and its VM gets 2048 MiB"),
		report("requests-without-limits/control.yaml", yes, ""),
		report("host-kernel-features/pod.yaml", no, "Istio's ambient mode"),
		report("host-kernel-features/host-pid.yaml", no, "hostPID"),
		report("pod-kernel-params/pod.yaml", no, "ignores agent.image_policy_file, agent.enable_signature_verification"),
		report("guest-pull-secret/pod.yaml", unknown, "credentialsURI"),
		withLogin.warnedOf(),
		exec.warnedOf("exec"),
	}
}
