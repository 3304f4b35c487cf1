// Package version tells which release a program was built from.
package version

import "runtime/debug"

// release is set by the Makefile, through the linker.
var release string

// String returns the release. A program built without make, as by go install,
// reports the module version that Go recorded, or "dev".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
