// Package kata knows Kata's shims: what each needs, costs, and is called on a node.
package kata

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// Shim describes one Kata shim.
type Shim struct {
	Name string
	// Known is false for a shim newer than the table; its fields are then read from its name.
	Known bool
	Rust  bool
	// Architectures uses Go's names. Empty means unknown.
	Architectures []string
	// TEE is the hardware that the shim needs beyond KVM, if any.
	TEE result.Feature
	// CPU and Memory are the pod overhead that Kata recommends.
	CPU, Memory string
}

type family struct {
	architectures string
	tee           result.Feature
	cpu, memory   string
}

const rustSuffix = "-runtime-rs"

// A Rust twin, <name>-runtime-rs, shares its family's row.
var families = map[string]family{
	"qemu":                {"amd64 arm64 s390x ppc64le", "", "250m", "320Mi"},
	"clh":                 {"amd64 arm64", "", "250m", "130Mi"},
	"cloud-hypervisor":    {"amd64 arm64", "", "250m", "130Mi"},
	"clh-azure":           {"amd64", "", "250m", "130Mi"},
	"openvmm-azure":       {"amd64", "", "250m", "130Mi"},
	"dragonball":          {"amd64 arm64", "", "250m", "130Mi"},
	"fc":                  {"amd64 arm64", "", "250m", "130Mi"},
	"qemu-coco-dev":       {"amd64 s390x", "", "250m", "160Mi"},
	"qemu-sev":            {"amd64", result.SEV, "1", "2048Mi"},
	"qemu-snp":            {"amd64", result.SNP, "1", "2048Mi"},
	"qemu-tdx":            {"amd64", result.TDX, "1", "2048Mi"},
	"qemu-se":             {"s390x", result.SE, "1", "1024Mi"},
	"qemu-nvidia-cpu":     {"amd64 arm64", "", "250m", "320Mi"},
	"qemu-nvidia-gpu":     {"amd64 arm64", "", "1", "10240Mi"},
	"qemu-nvidia-gpu-snp": {"amd64", result.SNP, "1", "10240Mi"},
	"qemu-nvidia-gpu-tdx": {"amd64", result.TDX, "1", "10240Mi"},
	"remote":              {"amd64 s390x ppc64le", "", "250m", "120Mi"},

	"qemu-coco-dev-runtime-rs": {"amd64 arm64 s390x", "", "250m", "320Mi"},
}

// Lookup describes the shim of a class, named with or without "kata-".
func Lookup(class string) Shim {
	name := strings.TrimPrefix(class, "kata-")
	base, rust := strings.CutSuffix(name, rustSuffix)
	row, known := families[name]
	if !known {
		row, known = families[base]
	}
	if !known {
		row = guessFamily(base)
	}
	return Shim{
		Name: name, Known: known,
		Rust:          rust || name == "dragonball" || name == "cloud-hypervisor",
		Architectures: strings.Fields(row.architectures),
		TEE:           row.tee, CPU: row.cpu, Memory: row.memory,
	}
}

// ShimOf describes the shim of a class that a node has reported.
func ShimOf(class result.Class) Shim { return Lookup(cmp.Or(class.Shim, class.Name)) }

// guessFamily errs towards demanding a TEE: a class that sounds confidential must not run without one.
func guessFamily(name string) family {
	row := families["qemu"]
	for word := range strings.SplitSeq(name, "-") {
		if confidential := families["qemu-"+word]; confidential.tee != "" {
			row = confidential
		}
	}
	row.architectures = ""
	return row
}

// Families lists the known shims, less their Rust twins.
func Families() []string {
	var names []string
	for name := range families {
		if !strings.HasSuffix(name, rustSuffix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// RunsOn reports whether the shim may exist for a Go architecture.
func (s Shim) RunsOn(architecture string) bool {
	return len(s.Architectures) == 0 || slices.Contains(s.Architectures, architecture)
}

// NeedsKVM is false for peer pods, whose VMs run elsewhere.
func (s Shim) NeedsKVM() bool { return s.Name != "remote" }

// NeedsGPU reports whether the shim passes NVIDIA's GPUs through to its guest.
func (s Shim) NeedsGPU() bool { return strings.Contains(s.Name, "nvidia-gpu") }

// IsConfidential is true of a shim with a TEE, and of one that stands in for such a shim.
func (s Shim) IsConfidential() bool {
	return s.TEE != "" || slices.ContainsFunc(strings.Split(s.Name, "-"), func(word string) bool {
		return slices.Contains([]string{"coco", "cc", "cca", "confidential"}, word)
	})
}

// CanServeAs reports whether the shim keeps the promise of confidentiality, if any, in another's name.
func (s Shim) CanServeAs(named Shim) bool {
	hasItsTEE := named.TEE == "" || named.TEE == s.TEE
	return !named.IsConfidential() || (s.IsConfidential() && hasItsTEE)
}

// PullsInGuestByDefault is true of the shims whose guests Kata does not give the host's files.
func (s Shim) PullsInGuestByDefault() bool { return s.IsConfidential() || !s.NeedsKVM() }

// CanShareFiles is false where the hypervisor has no shared filesystem, whatever its configuration says.
func (s Shim) CanShareFiles() bool { return s.NeedsKVM() && s.Hypervisor() != "firecracker" }

// hypervisors gives the [hypervisor.*] table by the first word of a shim's name.
var hypervisors = map[string]string{
	"qemu": "qemu", "clh": "clh", "cloud": "cloud-hypervisor", "fc": "firecracker", "dragonball": "dragonball", "openvmm": "openvmm", "remote": "remote",
}

// Hypervisor names the shim's [hypervisor.*] table. It is empty if that is unknown.
func (s Shim) Hypervisor() string {
	word, _, _ := strings.Cut(s.Name, "-")
	return hypervisors[word]
}

// LongCreateTimeout is the most seconds that any known release waits for a container of the shim. It is zero for a minute or less.
func (s Shim) LongCreateTimeout() int64 {
	switch {
	case s.NeedsGPU():
		return 1200
	case !s.NeedsKVM():
		return 600 // The shim waits this long for the cloud's VM.
	}
	return 0
}

// MayBootImage is false where a release is known to boot the shim's guest from an initrd, or from neither.
func (s Shim) MayBootImage(release Release) bool {
	switch {
	case !s.Known, !s.NeedsKVM(), s.TEE == result.SE, s.TEE == result.SEV:
		return false
	case s.NeedsGPU():
		return !release.Before(3, 27)
	}
	return s.TEE != result.SNP || !release.Before(3, 29)
}

// AlwaysBootsImage is true where a release is known to boot an image on every architecture. On ppc64le it boots an initrd.
func (s Shim) AlwaysBootsImage(release Release) bool {
	return release.IsInTables() && s.MayBootImage(release) && !s.RunsOn("ppc64le")
}

// VitalKernelParams are those of a release's kernel_params without which the guest does not verify its image, or find its GPU.
func (s Shim) VitalKernelParams(release Release) []string {
	switch {
	case (s.Name == "qemu-tdx" || s.Name == "qemu-coco-dev") && release.Before(3, 27):
		return []string{"rootfs_verity.scheme", "rootfs_verity.hash"}
	case s.NeedsGPU() && release >= ParseRelease("4.1"):
		return []string{"pci=realloc", "pci=nocrs", "pci=assign-busses"}
	}
	return nil
}

// MarshalText stores a shim as its name, from which all else follows.
func (s Shim) MarshalText() ([]byte, error) { return []byte(s.Name), nil }

// UnmarshalText looks a stored name up.
func (s *Shim) UnmarshalText(name []byte) error {
	*s = Lookup(string(name))
	return nil
}
