// Package katadeploy describes a payload, which is a kata-deploy image: where it has Kata's files, and which of
// them a shim needs. The installer, mirror --slim and measure all go by it, so that they agree.
package katadeploy

import (
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

// Places in a payload. Kata's files are either a plain tree, or component tarballs with a manifest.
const (
	// Artifacts is the root of a plain tree's paths and absolute links.
	Artifacts    = "/opt/kata-artifacts"
	Tree         = Artifacts + hostpath.Kata
	ManifestPath = Artifacts + "/shim-components.json"
	// ReleasePath names the release, in the images of Kata 4.3.1 and later. A plain tree has a VERSION of its own.
	ReleasePath = Artifacts + "/VERSION"
	NydusDir    = Artifacts + "/nydus-snapshotter"

	tarballPrefix = Artifacts + "/tarballs/kata-static-"
	tarballSuffix = ".tar.zst"
)

// TarballPath is where a payload has a component.
func TarballPath(component string) string { return tarballPrefix + component + tarballSuffix }

// ComponentAt is the reverse of TarballPath.
func ComponentAt(name string) (component string, isTarball bool) {
	rest, hasPrefix := strings.CutPrefix(name, tarballPrefix)
	component, hasSuffix := strings.CutSuffix(rest, tarballSuffix)
	return component, hasPrefix && hasSuffix
}

// Override is an image whose files replace the payload's.
type Override struct {
	// Field is its name in the CcRuntime's spec.config.
	Field string
	// InImage is the file or directory that the image must have, and OnNode where that goes.
	InImage, OnNode string
}

// The overrides.
var (
	RuntimeOverride = Override{"runtimeImage", hostpath.Kata, hostpath.Kata}
	KernelOverride  = Override{"guestKernelImage", "/kernel", kata.GuestKernel}
	InitrdOverride  = Override{"guestInitrdImage", "/initrd", kata.GuestInitrd}
)
