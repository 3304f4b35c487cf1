package podcheck

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// profile is a security profile that a pod asks for.
type profile struct {
	subject string
	feature result.Feature
	// local names a profile that must be on the node.
	local string
}

var profileNames = map[result.Feature]string{result.Seccomp: "seccomp", result.SELinux: "SELinux", result.AppArmor: "AppArmor"}

// guestSettings are the lines of kataConfig that have Kata apply a profile inside the guest.
var guestSettings = map[result.Feature]string{
	result.Seccomp: "disable_guest_seccomp = false under [runtime]",
	result.SELinux: "disable_guest_selinux = false under its hypervisor, with a guest image that has SELinux",
}

func (c *nodeCheck) checkFeatures() {
	if c.wantsOwnUsers() {
		c.need("hostUsers", c.handlerFeature(result.UserNamespaces), "user namespaces")
	}
	for _, container := range c.containers() {
		for _, mount := range container.VolumeMounts {
			if mount.RecursiveReadOnly != nil && *mount.RecursiveReadOnly == corev1.RecursiveReadOnlyEnabled {
				c.need("recursiveReadOnly", c.handlerFeature(result.RecursiveReadOnly), "recursive read-only mounts")
			}
		}
	}
	for _, profile := range c.profiles() {
		c.checkProfile(profile)
	}
}

func (c *nodeCheck) need(subject string, support result.Support, what string) {
	runtime := "the node's runtime"
	if c.class.Handler != "" {
		runtime = "the handler " + c.class.Handler
	}
	switch support {
	case result.Unsupported:
		c.add(No, subject, "%s does not support %s", runtime, what)
	case result.Unknown:
		c.add(Unknown, subject, "it is unknown whether %s supports %s", runtime, what)
	}
}

// handlerFeature prefers the kubelet's answer, which is newer than the installer's.
func (c *nodeCheck) handlerFeature(feature result.Feature) result.Support {
	if handler := c.kubeletHandler(); handler != nil && handler.Features != nil {
		answer := handler.Features.UserNamespaces
		if feature == result.RecursiveReadOnly {
			answer = handler.Features.RecursiveReadOnlyMounts
		}
		if answer != nil {
			return result.SupportIf(*answer)
		}
	}
	if c.class.Handler == "" {
		return c.report.Features.Of(feature)
	}
	return c.reportedClass().Features.Of(feature)
}

func (c *nodeCheck) checkProfile(p profile) {
	name, onHost := profileNames[p.feature], c.report.Features.Of(p.feature)
	inGuest := c.reportedClass().Features.Of(p.feature)
	switch {
	case onHost == result.Unsupported:
		c.add(No, p.subject, "the node's kernel or runtime has %s turned off", name)
		return
	case c.isKata() && p.feature == result.AppArmor:
		c.add(No, p.subject, "the node's AppArmor profiles do not reach into a Kata guest")
		return
	case c.isKata() && inGuest == result.Unsupported:
		c.add(No, p.subject, "Kata does not apply it in the guest: in the kataConfig of %s, set %s", c.class.Handler, guestSettings[p.feature])
		return
	case c.isKata() && inGuest == result.Unknown:
		c.add(Unknown, p.subject, "it is unknown whether Kata applies it in the guest, which needs %s", guestSettings[p.feature])
	case onHost == result.Unknown:
		c.add(Unknown, p.subject, "it is unknown whether the node supports %s", name)
	}
	if p.local != "" {
		c.add(Unknown, p.subject, "it is unknown whether the node has the profile %s", p.local)
	}
}

// profiles lists what each container ends up with: its own setting, or else the pod's.
func (r *request) profiles() []profile {
	var profiles []profile
	pod := r.podSecurity()
	for _, own := range r.securityContexts() {
		if p := inherit(own.SeccompProfile, pod.SeccompProfile); p != nil && p.Type != corev1.SeccompProfileTypeUnconfined {
			profiles = append(profiles, profile{"seccompProfile", result.Seccomp, valueOf(p.LocalhostProfile)})
		}
		if p := inherit(own.AppArmorProfile, pod.AppArmorProfile); p != nil && p.Type != corev1.AppArmorProfileTypeUnconfined {
			profiles = append(profiles, profile{"appArmorProfile", result.AppArmor, valueOf(p.LocalhostProfile)})
		}
		if p := inherit(own.SELinuxOptions, pod.SELinuxOptions); p != nil && *p != (corev1.SELinuxOptions{}) {
			profiles = append(profiles, profile{subject: "seLinuxOptions", feature: result.SELinux})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.Annotations)) {
		value := r.Annotations[key]
		if strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) && value != corev1.DeprecatedAppArmorBetaProfileNameUnconfined {
			_, local, _ := strings.Cut(value, corev1.DeprecatedAppArmorBetaProfileNamePrefix)
			profiles = append(profiles, profile{key, result.AppArmor, local})
		}
	}
	return profiles
}

func inherit[T any](own, pod *T) *T {
	if own != nil {
		return own
	}
	return pod
}

func valueOf[T any](pointer *T) T {
	if pointer == nil {
		return *new(T)
	}
	return *pointer
}
