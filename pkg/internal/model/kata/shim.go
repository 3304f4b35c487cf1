// Package kata knows Kata's shims: what each needs, costs, and is called on a node.
package kata

import (
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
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
	"qemu-nvidia-gpu":     {"amd64", "", "1", "10240Mi"},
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

// OSNativeBinary and OSNativeConfig are where the RHCOS extension puts Kata.
const (
	OSNativeBinary = "/usr/bin/containerd-shim-kata-v2"
	OSNativeConfig = "/usr/share/kata-containers/defaults/configuration.toml"
)

// Binary is the shim's program on a node.
func (s Shim) Binary() string {
	if s.Rust {
		return hostpath.Kata + "/runtime-rs/bin/containerd-shim-kata-v2"
	}
	return hostpath.Kata + "/bin/containerd-shim-kata-v2"
}

// ShippedConfig is where the payload has the shim's configuration.
func (s Shim) ShippedConfig() string { return path.Join(s.defaultsDir(), s.configName()) }

// Config is the copy that the handler uses. Each shim has a directory of its
// own, because shims in one directory would share config.d.
func (s Shim) Config() string { return path.Join(s.defaultsDir(), "runtimes", s.Name, s.configName()) }

func (s Shim) configName() string { return "configuration-" + s.Name + ".toml" }

func (s Shim) defaultsDir() string {
	const dir = hostpath.Kata + "/share/defaults/kata-containers"
	if s.Rust {
		return dir + "/runtime-rs"
	}
	return dir
}
