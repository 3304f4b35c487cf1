package nodespec

import "slices"

// firstVersion differs from the later formats in meaning, where they differ from each other only in their fields:
// under it, each class has its UsualConfigPath, and runtime-rs is never made to pull in the guest.
const firstVersion = 1

// InNewestFormat returns the spec as this release would write it. One that would then mean something else stays as it is.
func (s Spec) InNewestFormat() Spec {
	meansSomethingElse := func(c Class) bool { return c.needsShortConfigPath() || (c.ForceGuestPull && c.Shim().Rust) }
	if s.Version > firstVersion || !slices.ContainsFunc(s.Classes, meansSomethingElse) {
		s.Version = Version
	}
	return s
}
