package resolve

import (
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// Inputs are digests of what the user wrote, before any default. They tell an edit from a newer operator's
// reading of the same spec, so every release must give the same digests for the same spec.
type Inputs struct {
	// Nodes covers the fields that can change the node spec.
	Nodes string `json:"nodes,omitempty"`
	// Classes covers those that can change a RuntimeClass.
	Classes string `json:"classes,omitempty"`
}

func inputsOf(spec *v1beta1.CcRuntimeSpec) Inputs {
	classes := slices.Clone(spec.Config.RuntimeClasses)
	slices.SortFunc(classes, func(a, b v1beta1.RuntimeClass) int { return strings.Compare(string(a.Name), string(b.Name)) })
	return Inputs{Nodes: names.Digest(nodeInputs(spec, classes)), Classes: names.Digest(classInputs(spec, classes))}
}

// nodeInputs is the spec with only the fields that reach a node. A new field changes no digest while it is unset.
func nodeInputs(spec *v1beta1.CcRuntimeSpec, classes []v1beta1.RuntimeClass) v1beta1.CcRuntimeSpec {
	config := &spec.Config
	inputs := v1beta1.CcRuntimeSpec{
		InstallerImage: spec.InstallerImage,
		OpenShift:      v1beta1.OpenShift{KernelArguments: spec.OpenShift.KernelArguments},
		SELinux:        spec.SELinux,
		CRIO:           spec.CRIO,
		Config: v1beta1.InstallConfig{
			InstallType:          config.InstallType,
			PayloadImage:         config.PayloadImage,
			RuntimeImage:         config.RuntimeImage,
			GuestKernelImage:     config.GuestKernelImage,
			GuestInitrdImage:     config.GuestInitrdImage,
			RuntimeClassNames:    config.RuntimeClassNames,
			Debug:                config.Debug,
			EnvironmentVariables: config.EnvironmentVariables,
			PreInstall:           v1beta1.Hook{Image: config.PreInstall.Image, EnvironmentVariables: config.PreInstall.EnvironmentVariables},
			PostUninstall:        v1beta1.Hook{EnvironmentVariables: config.PostUninstall.EnvironmentVariables},
		},
	}
	for _, class := range classes {
		class.Overhead, class.NodeSelector, class.Tolerations = nil, nil, nil
		class.AllowedAnnotations = slices.DeleteFunc(sortedSet(class.AllowedAnnotations), func(entry string) bool { return !isHypervisorSetting(entry) })
		inputs.Config.RuntimeClasses = append(inputs.Config.RuntimeClasses, class)
	}
	if spec.Attestation != nil {
		inputs.Attestation = spec.Attestation.DeepCopy()
		inputs.Attestation.CanaryResource = ""
	}
	return inputs
}

func classInputs(spec *v1beta1.CcRuntimeSpec, classes []v1beta1.RuntimeClass) v1beta1.InstallConfig {
	inputs := v1beta1.InstallConfig{RuntimeClassNames: spec.Config.RuntimeClassNames, DefaultRuntimeClassName: spec.Config.DefaultRuntimeClassName}
	for _, class := range classes {
		kept := v1beta1.RuntimeClass{Name: class.Name, Shim: class.Shim, NodeSelector: class.NodeSelector, Tolerations: class.Tolerations}
		kept.Overhead = withoutHuge(class.Overhead)
		inputs.RuntimeClasses = append(inputs.RuntimeClasses, kept)
	}
	return inputs
}
