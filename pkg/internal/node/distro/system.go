package distro

import (
	"cmp"
	"strings"
)

// System is what a host's os-release says. It is the zero value if the host has none.
type System struct {
	ID, Variant, Version string
	// Platform reads like platform:el9.
	Platform string
	// Name is for people.
	Name string
}

// System reads the host's os-release.
func (r Root) System() System {
	fields := assignments(cmp.Or(r.text("/etc/os-release"), r.text("/usr/lib/os-release")))
	return System{
		ID: fields["ID"], Variant: fields["VARIANT_ID"], Version: fields["VERSION_ID"], Platform: fields["PLATFORM_ID"],
		Name: cmp.Or(fields["PRETTY_NAME"], strings.TrimSpace(fields["ID"]+" "+fields["VERSION_ID"])),
	}
}

// IsRHCOS knows the ID that RHCOS had up to OpenShift 4.18, and the one that it has since.
func (s System) IsRHCOS() bool { return s.ID == "rhcos" || s.ID == "rhel" && s.Variant == "coreos" }

// IsStreamCoreOS9 reports whether this is OKD's CentOS Stream CoreOS 9. Under its old ID, the version is OKD's.
func (s System) IsStreamCoreOS9() bool {
	if s.ID == "scos" {
		return s.Platform != "platform:el10" && !strings.HasPrefix(s.Version, "10")
	}
	return s.ID == "centos" && s.Variant == "coreos" && strings.HasPrefix(s.Version, "9")
}
