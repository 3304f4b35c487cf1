package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/admission"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/runtimeclass"
)

// FilePrefix starts the name of each YAML file, so that they can share a directory
// with others. After it the names sort in the order of applying.
const FilePrefix = "ccruntime-"

// manifest is an object with no status, and with a spec that leaves out what we do
// not set. OpenShift's own types would write, and so claim, every field.
type manifest[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            Spec              `json:"spec"`
}

type machineConfigSpec struct {
	Config          runtime.RawExtension `json:"config"`
	Extensions      []string             `json:"extensions,omitempty"`
	KernelArguments []string             `json:"kernelArguments,omitempty"`
}

type poolSpec struct {
	MachineConfigSelector *metav1.LabelSelector `json:"machineConfigSelector"`
	NodeSelector          *metav1.LabelSelector `json:"nodeSelector"`
	MaxUnavailable        *intstr.IntOrString   `json:"maxUnavailable,omitempty"`
	Paused                bool                  `json:"paused,omitempty"`
}

func (j *job) files(format Format) ([]File, error) {
	switch format {
	case Butane:
		data, err := machineconfig.Butane(j.resolved.Spec, j.optionsFor(j.placement.role))
		return []File{{FilePrefix + "machineconfig-" + j.placement.role + ".bu", data}}, err
	case Ignition:
		return j.ignition()
	case NodeSpec:
		return []File{{"nodespec.json", j.resolved.Spec.Encode()}}, nil
	case HyperShift:
		return j.hyperShift()
	case RuntimeClasses:
		return concatenated(j.runtimeClasses, j.podPolicy)
	case Images:
		return j.images(), nil
	case ImageSet:
		return j.imageSet()
	case Policy:
		return j.policy()
	default:
		return j.manifests()
	}
}

func (j *job) optionsFor(role string) machineconfig.Options {
	options := machineconfig.Options(j.options)
	options.Role = role
	return options
}

func yamlFiles(kind, name string, object any) ([]File, error) {
	data, err := yaml.Marshal(object)
	if err != nil {
		return nil, fmt.Errorf("writing %s %s: %w", kind, name, err)
	}
	return []File{{FilePrefix + kind + "-" + name + ".yaml", data}}, nil
}

func (j *job) manifests() ([]File, error) {
	config := func() ([]File, error) { return j.machineConfig(j.placement.role) }
	if j.cr.Spec.InstallMethod == v1beta1.MethodExternal {
		// The operator makes the RuntimeClasses and their policy.
		return concatenated(config, j.pool)
	}
	return concatenated(config, j.pool, j.runtimeClasses, j.podPolicy)
}

func concatenated(parts ...func() ([]File, error)) ([]File, error) {
	var all []File
	for _, part := range parts {
		files, err := part()
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

func (j *job) machineConfig(role string) ([]File, error) {
	config, err := machineconfig.Build(j.resolved.Spec, j.optionsFor(role))
	if err != nil {
		return nil, err
	}
	spec := machineConfigSpec{config.Spec.Config, config.Spec.Extensions, config.Spec.KernelArguments}
	return yamlFiles("machineconfig", role, manifest[machineConfigSpec]{config.TypeMeta, config.ObjectMeta, spec})
}

func (j *job) pool() ([]File, error) {
	if !j.placement.ownPool {
		return nil, nil
	}
	pool := machineconfig.Pool(j.placement.role, j.cr.Spec.CcNodeSelector)
	isPaused := j.cr.Spec.Suspend || ptr.Deref(j.cr.Spec.OpenShift.Paused, false)
	spec := poolSpec{pool.Spec.MachineConfigSelector, pool.Spec.NodeSelector, j.cr.Spec.Rollout.MaxUnavailable, isPaused}
	return yamlFiles("pool", pool.Name, manifest[poolSpec]{pool.TypeMeta, pool.ObjectMeta, spec})
}

func (j *job) podPolicy() ([]File, error) {
	if machineconfig.Options(j.options).PredatesAdmissionPolicies() {
		return nil, nil
	}
	covered := podpolicy.Classes{}
	for _, class := range runtimeclass.Build(j.resolved, func(string) map[string]string { return nil }) {
		facts := podrules.ClassOf(j.resolved, class.Handler)
		facts.IsOnCRIO = true
		covered[class.Name] = facts
	}
	owner := names.Owner(j.cr.Name)
	refusals, refusalsErr := policyFiles(owner, podpolicy.Refusals(j.cr.Name, covered))
	warnings, warningsErr := policyFiles(owner+"-warnings", podpolicy.Warnings(j.cr.Name, covered))
	files := slices.Concat(refusals, warnings)
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, errors.Join(refusalsErr, warningsErr)
}

func policyFiles(name string, bound admission.Bound) ([]File, error) {
	withoutStatus := manifest[admissionv1.ValidatingAdmissionPolicySpec]{bound.Policy.TypeMeta, bound.Policy.ObjectMeta, bound.Policy.Spec}
	policy, policyErr := yamlFiles("validatingadmissionpolicy", name, withoutStatus)
	binding, bindingErr := yamlFiles("validatingadmissionpolicybinding", name, bound.Binding)
	return slices.Concat(policy, binding), errors.Join(policyErr, bindingErr)
}

func (j *job) runtimeClasses() ([]File, error) {
	var files []File
	for _, class := range runtimeclass.Build(j.resolved, func(string) map[string]string { return j.placement.classNodes }) {
		file, err := yamlFiles("runtimeclass", class.Name, class)
		if err != nil {
			return nil, err
		}
		files = append(files, file...)
	}
	return files, nil
}

func (j *job) hyperShift() ([]File, error) {
	config, err := j.machineConfig(names.Worker)
	if err != nil {
		return nil, err
	}
	name := names.Pool(j.cr.Name)
	return yamlFiles("configmap", name, corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Data:       map[string]string{"config": string(config[0].Data)},
	})
}

func (j *job) ignition() ([]File, error) {
	config, err := machineconfig.Build(j.resolved.Spec, j.optionsFor(names.Worker))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if err := json.Indent(&out, config.Spec.Config.Raw, "", "  "); err != nil {
		return nil, fmt.Errorf("writing the Ignition config: %w", err)
	}
	return []File{{"ccruntime.ign", append(out.Bytes(), '\n')}}, nil
}

func (j *job) images() []File {
	var lines []string
	for _, image := range machineconfig.Images(j.resolved.Spec, machineconfig.Options(j.options)) {
		lines = append(lines, image.Reference+"\n")
	}
	slices.Sort(lines)
	return []File{{"images.txt", []byte(strings.Join(slices.Compact(lines), ""))}}
}

// policyFile has no extension that oc reads from a directory. A plain apply would
// replace the admin's own entries, and a delete would take the whole MachineConfiguration.
const policyFile = "disruption-policy.apply"

func (j *job) policy() ([]File, error) {
	data, err := yaml.Marshal(machineconfig.PolicyToApply(j.restartsRuntime()))
	if err != nil {
		return nil, fmt.Errorf("writing the node disruption policy: %w", err)
	}
	usage := "# Apply this only with: oc apply --server-side --field-manager " + machineconfig.PolicyManager(names.Owner(j.cr.Name)) + " -f FILE\n" +
		"# First run this, or oc deletes the entries that you have added with a plain apply:\n" +
		"#   oc annotate machineconfiguration cluster kubectl.kubernetes.io/last-applied-configuration-\n"
	return []File{{policyFile, append([]byte(usage), data...)}}, nil
}
