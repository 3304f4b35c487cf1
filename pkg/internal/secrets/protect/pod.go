package protect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

const processFirst = "`oc process` may give a parameter any value, so it cannot be pinned: protect the output of that command"

// checkIsWhole refuses a pod that the file does not show as it will run.
func (p *pinning) checkIsWhole(object input.Object) {
	for _, parameter := range object.Parameters {
		if parameter.Path.StartsWith(p.pod.SpecPath) {
			p.refuseInWorkload(parameter.Path.String(), processFirst)
			return
		}
	}
	for _, gap := range p.pod.Gaps {
		p.refuseInWorkload(gap.Field, gap.Message)
	}
	if p.pod.ServerPath != nil {
		p.refuseInWorkload(p.pod.ServerPath.String(), "KServe completes this container from a ServingRuntime, so it cannot be pinned: write it out in containers")
	}
	if p.pod.AnnotationsPath == nil {
		p.refuse("spec", "the place for its pods' annotations is not known, so they cannot be given a policy: use a kind that has a pod template")
	}
}

func (p *pinning) describe(ctx context.Context, class nodespec.Class) workload.Pod {
	spec := &p.pod.Spec
	if spec.SecurityContext == nil {
		spec.SecurityContext = &corev1.PodSecurityContext{}
	}
	p.checkClass(class)
	p.checkPod()
	p.described = workload.Pod{SharesProcesses: isTrue(spec.ShareProcessNamespace), LogsArePublic: p.LogsArePublic, Sysctls: map[string]string{}}
	for _, sysctl := range spec.SecurityContext.Sysctls {
		p.described.Sysctls[sysctl.Name] = sysctl.Value
	}
	for i, container := range spec.InitContainers {
		p.addContainer(ctx, "initContainers", i, container)
	}
	for i, container := range spec.Containers {
		p.addContainer(ctx, "containers", i, container)
	}
	slices.Sort(p.described.Secrets)
	slices.SortFunc(p.described.SealKeys, func(a, b workload.SealKey) int { return cmp.Compare(a.Resource, b.Resource) })
	p.described.Secrets, p.described.SealKeys = slices.Compact(p.described.Secrets), slices.Compact(p.described.SealKeys)
	return p.described
}

func isTrue(value *bool) bool { return value != nil && *value }

func isFalse(value *bool) bool { return value != nil && !*value }

func (p *pinning) checkClass(class nodespec.Class) {
	const field = "spec.runtimeClassName"
	overrides := kataconfig.ReadOverrides(class.Shim(), []byte(class.KataConfig))
	switch release := p.Runtime.Spec.KataRelease(); {
	case release.Before(4, 1):
		p.refuse(field, "the policy is written for the agent of Kata 4.1 or later, and the payload is %s: use a newer payloadImage", release)
	case overrides.SharedFS != "" && overrides.SharesFiles(class.Shim()):
		p.refuse(field, "%s shares the host's files with its guest, so the host could change the image: remove shared_fs from its kataConfig", class.Name)
	}
}

// measuredSettings are those with which a pod would change its guest, so that no reference value matches.
var measuredSettings = []string{"kernel_params", "kernel_verity_params", "enable_iommu", "default_vcpus", "kernel", "image", "initrd", "firmware"}

func (p *pinning) checkPod() {
	spec := &p.pod.Spec
	for _, check := range []struct {
		fails      bool
		field, fix string
	}{
		{!isFalse(spec.EnableServiceLinks), "enableServiceLinks", "each Service of the namespace would add variables that cannot be pinned: set it to false"},
		{spec.HostNetwork, "hostNetwork", "a guest cannot have the node's network: remove it"},
		{spec.HostPID, "hostPID", "a guest cannot see the node's processes: remove it"},
		{spec.HostIPC, "hostIPC", "a guest cannot share the node's memory: remove it"},
		{isFalse(spec.HostUsers), "hostUsers", "the node chooses the IDs, so they cannot be pinned: remove it"},
		{len(spec.EphemeralContainers) > 0, "ephemeralContainers", "the policy lets no container be added: remove them"},
		{len(spec.ResourceClaims) > 0, "resourceClaims", "a device cannot be pinned: remove them"},
	} {
		if check.fails {
			p.refuse("spec."+check.field, "%s", check.fix)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.pod.Annotations)) {
		setting, isForHypervisor := strings.CutPrefix(name, kata.HypervisorPrefix)
		switch {
		case isForHypervisor && slices.Contains(measuredSettings, setting):
			p.refuse("metadata.annotations", "%s changes the guest, so no reference value would match it: set that in the class's kataConfig", name)
		case strings.HasPrefix(name, "cdi.k8s.io/"), strings.HasPrefix(name, kata.ConfigPrefix+"agent.") && !slices.Contains(kata.HarmlessAnnotations, name):
			p.refuse("metadata.annotations", "the policy would refuse the pod for %s: remove it", name)
		}
	}
	if len(spec.ImagePullSecrets) > 0 && len(p.Runtime.Attestation.InitData.Credentials()) == 0 {
		p.warn("its guest pulls the images itself, and does not get imagePullSecrets: set spec.attestation.images.credentialsURI in the CcRuntime")
	}
}
