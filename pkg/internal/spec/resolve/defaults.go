package resolve

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// withClassDefaults gives each class what its shim needs, where the user has chosen nothing else.
func withClassDefaults(spec nodespec.Spec) nodespec.Spec {
	spec.Classes = slices.Clone(spec.Classes)
	for i, class := range spec.Classes {
		overrides := kataconfig.ReadOverrides(class.Shim(), []byte(class.KataConfig))
		class = withRootFS(class, overrides)
		class.CRIOCreateTimeout = crioCreateTimeout(class, overrides)
		spec.Classes[i] = class
	}
	return spec
}

// withRootFS chooses for both runtimes, because one spec serves nodes of either. Each node then judges the result.
func withRootFS(class nodespec.Class, overrides kataconfig.Effect) nodespec.Class {
	shim := class.Shim()
	sharesFiles := overrides.SharedFS != "" && overrides.SharesFiles(shim)
	switch {
	case class.ForceGuestPull || overrides.ForcesGuestPull:
		// Kata needs no help from the runtime.
	case overrides.SharedFS == "virtio-fs-nydus":
		// Here nydus loads images lazily on the host.
	case class.GuestPull, nodespec.IsNydus(class.Snapshotter), shim.PullsInGuestByDefault() && !sharesFiles:
		class.GuestPull = true
		if class.Snapshotter == "" {
			class.Snapshotter = nodespec.Nydus
		}
	case !shim.CanShareFiles() && class.Snapshotter == "":
		class.Snapshotter = nodespec.Devmapper
	}
	return class
}

// crioCreateTimeout has CRI-O wait as long as Kata does. It is zero where CRI-O's default is enough.
func crioCreateTimeout(class nodespec.Class, overrides kataconfig.Effect) int64 {
	if class.KataCreateTimeout > 0 {
		return max(class.KataCreateTimeout, overrides.CreateTimeout)
	}
	if seconds := max(overrides.CreateTimeout, class.Shim().LongCreateTimeout()); seconds > crio.DefaultCreateTimeout {
		return seconds
	}
	return 0
}

// TEELabels are the node labels by which Kata's and NVIDIA's manifests select a TEE. A rule of Node Feature Discovery sets them.
var TEELabels = map[result.Feature]string{result.TDX: "intel.feature.node.kubernetes.io/tdx", result.SNP: "amd.feature.node.kubernetes.io/snp"}

// gpuSelector keeps a GPU class to nodes whose GPUs are in the right mode, unless the user selects by NVIDIA's labels.
func (c declaredClass) gpuSelector() map[string]string {
	const nvidia = "nvidia.com/"
	shim := c.shim()
	if !shim.NeedsGPU() {
		return nil
	}
	for key := range c.NodeSelector {
		if strings.HasPrefix(key, nvidia) {
			return nil
		}
	}
	if label := TEELabels[shim.TEE]; label != "" {
		return map[string]string{nvidia + "cc.ready.state": "true", label: "true"}
	}
	return map[string]string{nvidia + "cc.ready.state": "false"}
}
