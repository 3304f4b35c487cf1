package installer

import (
	"runtime"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// checkExtension refuses installType osnative on a host that lacks the OS's Kata, and to which the MCO cannot bring it.
// Otherwise that would show only once the MCO had drained the node.
func (s *session) checkExtension() error {
	system := s.root().System()
	canTell := system.ID != ""
	if canTell && !hasExtension(system, runtime.GOARCH) && !s.host.Exists(kata.OSNativeConfig) {
		return refusal.New(result.UnsupportedHost, "installType osnative needs the extension sandboxed-containers, which %s on %s does not have: "+
			"set spec.config.installType to bundle", system.Name, runtime.GOARCH)
	}
	if system.IsStreamCoreOS9() {
		s.warn("CentOS Stream CoreOS 10 has no extension sandboxed-containers, so an upgrade to it would fail on this node: " +
			"set spec.config.installType to bundle before that")
	}
	return nil
}

// hasExtension follows the lists of extensions in openshift/os. The MCO installs none on any other OS.
func hasExtension(system distro.System, architecture string) bool {
	switch architecture {
	case "amd64":
		return system.IsRHCOS() || system.IsStreamCoreOS9()
	case "s390x":
		return system.IsRHCOS()
	}
	return false
}
