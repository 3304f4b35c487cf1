package installer

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

func TestOSNativePassesOnlyWhereTheMCOCanInstallTheExtension(t *testing.T) {
	spec := specOf("qemu")
	spec.OSNative, spec.PayloadImage = true, ""
	const streamCoreOS = "NAME=\"CentOS Stream CoreOS\"\nID=\"centos\"\nID_LIKE=\"rhel fedora\"\nVARIANT_ID=coreos\n"
	for name, test := range map[string]struct {
		osRelease       string
		refused, warned bool
	}{
		"RHCOS up to 4.18":          {osRelease: "ID=\"rhcos\"\nVERSION_ID=\"4.16\"\n"},
		"RHCOS 9":                   {osRelease: "ID=\"rhel\"\nVERSION_ID=\"9.6\"\nVARIANT_ID=coreos\n"},
		"RHCOS 10":                  {osRelease: "ID='rhel'\r\nVERSION_ID='10.2'\r\nVARIANT_ID=coreos\r\n"},
		"a host that does not say":  {},
		"CentOS Stream CoreOS 9":    {osRelease: streamCoreOS + "VERSION_ID=\"9\"\n", warned: true},
		"the same, by its old name": {osRelease: "ID=\"scos\"\nVERSION_ID=\"4.16\"\nVARIANT_ID=coreos\n", warned: true},
		"CentOS Stream CoreOS 10":   {osRelease: streamCoreOS + "VERSION_ID=\"10\"\n", refused: true},
		"10, by the old name":       {osRelease: "ID=\"scos\"\nVERSION_ID=\"4.19\"\nPLATFORM_ID=\"platform:el10\"\n", refused: true},
		"Fedora CoreOS":             {osRelease: "ID=fedora\nVERSION_ID=39\nVARIANT_ID=coreos\n", refused: true},
		"a RHEL worker":             {osRelease: "ID=\"rhel\"\nVERSION_ID=\"8.10\"\n", refused: true},
		"Ubuntu":                    {osRelease: "ID=ubuntu\nVERSION_ID=\"24.04\"\n", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			n := stoppedNode(t, onCRIO)
			n.write("/usr/lib/os-release", test.osRelease)
			if !test.refused {
				r := n.ok(result.Preflight, noRestart, given(t, spec, nil))
				wantSame(t, "that there is a warning", test.warned, strings.Contains(strings.Join(r.Warnings, ""), "sandboxed-containers"))
				return
			}
			n.refused(result.UnsupportedHost, []string{"sandboxed-containers", "installType", "bundle"}, result.Preflight, noRestart, given(t, spec, nil))
			n.ok(result.Preflight, noRestart, stock(t, "qemu"))

			// An admin has installed the package, or built it into the OS image.
			n.write(kata.OSNativeConfig, "[hypervisor.qemu]\n")
			n.write(kata.OSNativeBinary, "shim")
			n.ok(result.Preflight, noRestart, given(t, spec, nil))
		})
	}
}

func TestTheExtensionIsBuiltForFewArchitectures(t *testing.T) {
	for architecture, want := range map[string][2]bool{"amd64": {true, true}, "s390x": {true, false}, "arm64": {}, "ppc64le": {}} {
		rhcos, stream := distro.System{ID: "rhcos"}, distro.System{ID: "centos", Variant: "coreos", Version: "9"}
		wantSame(t, architecture, want, [2]bool{hasExtension(rhcos, architecture), hasExtension(stream, architecture)})
	}
}
