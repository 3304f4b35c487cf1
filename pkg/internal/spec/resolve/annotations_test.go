package resolve

import (
	"slices"
	"strings"
	"testing"
)

const acceptsRoot = "acceptRisks: [PodAuthorsGetRootOnNodes]"

func TestAClassPermitsAnnotationsByTheirShortOrWholeNames(t *testing.T) {
	const prefix = "io.katacontainers.config."
	for spec, want := range map[string][]string{
		class("allowedAnnotations: [default_memory, runtime.create_container_timeout]"):        nil,
		class("allowedAnnotations: [agent.policy, " + prefix + "runtime.sandbox_cgroup_only]"): {prefix + "agent.policy", prefix + "runtime.sandbox_cgroup_only"},
		class("allowedAnnotations: [virtio_fs_extra_args]"):                                    {prefix + "hypervisor.virtio_fs_extra_args"},
		env("ALLOWED_HYPERVISOR_ANNOTATIONS", "virtio_fs_extra_args"):                          {prefix + "hypervisor.virtio_fs_extra_args"},
	} {
		resolved, findings := Resolve(parse(t, spec))
		if got := resolved.PermittedAnnotations("kata-qemu"); !slices.Equal(got, want) || len(findings.Errors) > 0 {
			t.Errorf("%s permits %q, want %q; the findings are %q", spec, got, want, findings)
		}
	}
}

func TestOnlyAPayloadThatIsKnownToBeKata4IsFreeOfTheConfigPathRisk(t *testing.T) {
	const kata4 = "payloadImage: 'a.example/kata-deploy:4.1.0'"
	digest := "@sha256:" + strings.Repeat("a", 64)
	for spec, wantField := range map[string]string{
		"config: {" + kata4 + "}": "",
		"config: {payloadImage: 'a.example/kata-deploy:4.4.0" + digest + "'}":    "",
		"config: {payloadImage: 'a.example/kata-deploy:3.32.0'}\n" + acceptsRoot: "",
		"config: {payloadImage: 'a.example/kata-deploy:3.32.0'}":                 "spec.config.payloadImage",
		"config: {payloadImage: 'a.example/kata-deploy:3.2.0'}":                  "spec.config.payloadImage",
		"config: {payloadImage: 'a.example/kata-deploy" + digest + "'}":          "spec.config.payloadImage",
		"config: {" + kata4 + ", runtimeImage: a.example/shim}":                  "spec.config.runtimeImage",
		"config: {" + kata4 + ", installType: osnative}":                         "spec.config.installType",
	} {
		field := ""
		if risk := ConfigPathRisk(parse(t, spec)); risk != nil {
			field = risk.Field
		}
		if field != wantField {
			t.Errorf("%s: the risk is in %q, want %q", spec, field, wantField)
		}
	}
}
