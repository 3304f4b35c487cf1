package podrules

import (
	"cmp"
	"math"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Class is what the rules know of a RuntimeClass. They read its JSON, in which
// every value is a string, because the API server takes no map of mixed types.
type Class struct {
	// SharesFiles is No if the guest gets only a copy of each volume.
	SharesFiles Answer `json:"sharesFiles"`
	// RefusesLostWrites is false while an install that is older than that rule only warns.
	RefusesLostWrites bool     `json:"refusesLostWrites,string"`
	EmptyDir          EmptyDir `json:"emptyDir"`

	Sizing Sizing `json:"sizing"`
	// Memory is in MiB.
	Memory         float64 `json:"memory,string"`
	VCPUs          float64 `json:"vCPUs,string"`
	OverheadMemory float64 `json:"overheadMemory,string"`
	OverheadVCPUs  float64 `json:"overheadVCPUs,string"`
	HasGPU         bool    `json:"hasGPU,string"`

	// IsRouted is true if the guest's packets pass through the network stack of the pod's namespace on the host.
	IsRouted bool `json:"isRouted,string"`
	// MissesServices is true if the cluster's network plugin serves no Service to a VM.
	MissesServices bool `json:"missesServices,string"`

	IsOnCRIO     bool `json:"isOnCRIO,string"`
	PullsInGuest bool `json:"pullsInGuest,string"`
	// NydusHandler is the class's handler if containerd pulls for it with nydus, and is empty otherwise.
	NydusHandler string `json:"nydusHandler"`
	// NeedsOwnInitData is true if the CcRuntime has initdata that containerd cannot give to a pod by default.
	NeedsOwnInitData bool `json:"needsOwnInitData,string"`
	// IsLocked is true if the guest refuses every request until initdata gives it a policy.
	IsLocked bool `json:"isLocked,string"`
	InitData
	// Summary describes the CcRuntime's initdata, for a pod that brings just that.
	Summary string `json:"summary"`

	// Allowed are the annotations that the class allows by name.
	Allowed []string `json:"-"`
}

// IsDescribed is false of a class of which only Allowed is known.
func (c Class) IsDescribed() bool { return c.SharesFiles != "" }

// EmptyDir says where an emptyDir on disk lives. One in memory is always in the guest.
type EmptyDir string

// The places.
const (
	OnHost       EmptyDir = "host"
	InGuest      EmptyDir = "guest"
	OnOwnDisk    EmptyDir = "block"
	PlaceUnknown EmptyDir = "unknown"
)

// Sizing says how a pod's limits become the size of its VM.
type Sizing string

// The ways.
const (
	// Hotplug adds each container's limits to the default size.
	Hotplug Sizing = "hotplug"
	// AtBoot adds the sum of the limits, if the container runtime tells Kata of them. CRI-O does not.
	AtBoot Sizing = "boot"
	// ByLimits is like AtBoot, but a pod with any limit gets the overhead in place of the default size.
	ByLimits Sizing = "limits"
	// ByCloud is for peer pods, whose instance type decides.
	ByCloud Sizing = "cloud"
)

// AnswerOf says the same as a node's answer.
func AnswerOf(support result.Support) Answer {
	return cmp.Or(map[result.Support]Answer{result.Supported: Yes, result.Unsupported: No}[support], Unknown)
}

func yesIf(holds bool) Answer { return AnswerOf(result.SupportIf(holds)) }

// ClassOf describes the pods of a CcRuntime's handler, as a new install on containerd treats them.
func ClassOf(runtime resolve.Resolved, handler string) Class {
	class := classOfHandler(runtime, handler)
	if given := runtime.Attestation; given != nil {
		class.Summary = InitDataOf(given.InitData).Summary(map[string]string{initdata.Annotation: initdata.Encode(given.InitData.Text)})
	}
	return class
}

func classOfHandler(runtime resolve.Resolved, handler string) Class {
	for _, known := range runtime.Spec.Handlers() {
		if known.Name == handler {
			class := nativeClass(runtime.Spec, known)
			class.Allowed = runtime.PermittedAnnotations(known.Class.Name)
			return class
		}
	}
	// A custom payload configures Kata itself.
	shim := kata.Lookup(handler)
	for _, listed := range runtime.Classes {
		if listed.Name == handler {
			shim = listed.Shim
		}
	}
	class := Assume(shim)
	class.Allowed = runtime.PermittedAnnotations(handler)
	return class
}

func nativeClass(spec nodespec.Spec, handler nodespec.Handler) Class {
	shim, overrides := handler.Class.Shim(), []byte(handler.Class.KataConfig)
	effect := kataconfig.ReadOverrides(shim, overrides)
	class := classOfVM(shim, spec.KataRelease(), kataconfig.ShippedVM(shim, spec.KataRelease()).With(shim, overrides))
	class.PullsInGuest = handler.Class.GuestPull || handler.Class.ForceGuestPull || effect.ForcesGuestPull
	if nodespec.IsNydus(handler.Class.Snapshotter) {
		class.NydusHandler = handler.Name
	}
	given := spec.InitDataOf(handler.Class)
	class.NeedsOwnInitData, class.IsLocked = given != "" && !shim.Rust, handler.Class.Locked
	if document, err := initdata.Parse(cmp.Or(given, effect.InitData)); err == nil {
		class.InitData = InitDataOf(document)
	}
	if class.HasImageSettings == No && strings.Contains(effect.KernelParams, initdata.LoginParam+"=") {
		class.HasLogin = Yes
	}
	return class
}

// Assume describes a class of which only the shim is known. It goes by Kata's defaults, and is sure of no loss.
func Assume(shim kata.Shim) Class {
	class := classOfVM(shim, 0, kataconfig.ShippedVM(shim, 0))
	class.PullsInGuest = shim.PullsInGuestByDefault()
	if !shim.Known || class.SharesFiles == No {
		class.SharesFiles = Unknown
	}
	if !shim.Known || shim.IsConfidential() {
		class.InitData = UnknownInitData
	}
	return class
}

func classOfVM(shim kata.Shim, release kata.Release, vm kataconfig.VM) Class {
	class := Class{
		SharesFiles: yesIf(vm.SharesFiles(shim)), RefusesLostWrites: true, EmptyDir: emptyDirOf(shim, release, vm),
		Sizing: sizingOf(shim, release, vm), Memory: finite(vm.Memory), VCPUs: max(1, finite(vm.VCPUs)),
		OverheadMemory: finite(vm.OverheadMemory), OverheadVCPUs: finite(vm.OverheadVCPUs), HasGPU: shim.NeedsGPU(),
		IsRouted: vm.Network == "l3forwarding", InitData: NoInitData,
	}
	if vm.VCPUs < 0 {
		class.VCPUs = math.MaxInt16 // The guest gets all of the host's.
	}
	if class.Sizing == ByCloud {
		class.InitData = UnknownInitData // The peer-pods adaptor may have its own.
	}
	return class
}

// finite takes out TOML's nan and inf, which JSON cannot hold.
func finite(number float64) float64 {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return 0
	}
	return number
}

func emptyDirOf(shim kata.Shim, release kata.Release, vm kataconfig.VM) EmptyDir {
	switch {
	case strings.HasPrefix(vm.EmptyDirMode, "block-"):
		return OnOwnDisk
	case !vm.SharesFiles(shim), !vm.NoGuestEmptyDir:
		return InGuest
	case release == 0:
		return PlaceUnknown
	}
	return OnHost
}

func sizingOf(shim kata.Shim, release kata.Release, vm kataconfig.VM) Sizing {
	switch {
	case !shim.NeedsKVM():
		return ByCloud
	case !vm.SizesAtBoot:
		return Hotplug
	case shim.Rust && !release.Before(4, 0):
		return ByLimits
	}
	return AtBoot
}
