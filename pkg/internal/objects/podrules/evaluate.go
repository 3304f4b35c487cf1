package podrules

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/lazy"
)

// Pod is what the rules are evaluated on, outside the API server.
type Pod struct {
	corev1.PodTemplateSpec
	NamespaceLabels map[string]string
	Class           Class
	// Unpacked is the true summary of what the pod brings. With none, the answers are the API server's.
	Unpacked string
}

// Finding is a rule that applies to a pod.
type Finding struct {
	Rule, Subject string
	Answer        Answer
	Message       string
	// IsRefused is true if a policy with the rule refuses the pod.
	IsRefused bool
}

// Evaluate runs every rule on a pod that names a class. A rule that cannot be evaluated answers Unknown.
func Evaluate(pod Pod) (findings []Finding) {
	variables := lazy.NewMapValue(types.NewObjectType(variablesType))
	run := func(expression string) ref.Val {
		value, _, err := compiled(expression).Eval(map[string]any{"variables": variables})
		if err != nil {
			return types.WrapErr(err)
		}
		return value
	}
	for name, value := range pod.inputs() {
		variables.Append(name, func(*lazy.MapValue) ref.Val { return value })
	}
	for _, variable := range table().variables {
		variables.Append(variable.Name, func(*lazy.MapValue) ref.Val { return run(variable.Expression) })
	}
	for _, rule := range table().rules {
		finding := Finding{Rule: rule.Name, Subject: rule.Subject, Answer: rule.Answer}
		switch applies := run(rule.when); applies {
		case types.False:
			continue
		case types.True:
			finding.Message = fmt.Sprint(run(rule.Message()).Value())
			finding.IsRefused = rule.refuses != "" && run(rule.Refuses()) == types.True
		default:
			finding.Answer, finding.Message = Unknown, fmt.Sprintf("could not be checked (%v): correct the pod, or make it smaller", applies)
		}
		findings = append(findings, finding)
	}
	return findings
}

func (p Pod) inputs() map[string]ref.Val {
	template := p.withDefaults()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
	if err != nil {
		panic(fmt.Sprintf("a pod template always converts: %v", err))
	}
	var allowed []string
	for _, annotation := range p.Class.Allowed {
		allowed = append(allowed, *p.Spec.RuntimeClassName+"/"+annotation)
	}
	value := types.DefaultTypeAdapter.NativeToValue
	return map[string]ref.Val{
		InputTemplate: value(fields), InputClaims: value([]string{}), InputNamespaceLabels: value(p.NamespaceLabels),
		InputClass: value(asStrings(p.Class)), InputUnpacked: value(p.Unpacked),
		InputAllowed: value(allowed), InputStored: value(map[string]string{}),
	}
}

// withDefaults adds what a pod has by the time that it is admitted.
func (p Pod) withDefaults() corev1.PodTemplateSpec {
	template := *p.DeepCopy()
	spec := &template.Spec
	for i := range spec.Volumes {
		if volume := &spec.Volumes[i]; volume.VolumeSource == (corev1.VolumeSource{}) {
			volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}
	// A mount with no volume is valid only in a workload that makes a claim for each of its pods.
	declared := map[string]bool{}
	for _, volume := range spec.Volumes {
		declared[volume.Name] = true
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, mount := range container.VolumeMounts {
			if !declared[mount.Name] {
				claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}
				spec.Volumes, declared[mount.Name] = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: claim}), true
			}
		}
	}
	return template
}

func asStrings[T Class | InitData](value T) (fields map[string]string) {
	data, _ := json.Marshal(value) // These types always encode, as an object of strings.
	_ = json.Unmarshal(data, &fields)
	return fields
}

// table has the text that is evaluated for every pod, already expanded.
var table = sync.OnceValue(func() (expanded struct {
	variables []Variable
	rules     []Rule
}) {
	expanded.variables = Variables()
	for _, rule := range Rules {
		rule.when = rule.Applies()
		expanded.rules = append(expanded.rules, rule)
	}
	return expanded
})

const variablesType = "kubernetes.variables"

// oldestCEL is the API server's in Kubernetes 1.30, with its limit on an expression's cost.
// That release takes new expressions only if its predecessor can run them.
var oldestCEL = sync.OnceValue(func() *cel.Env {
	fields := map[string]*apiservercel.DeclField{}
	names := []string{InputTemplate, InputClaims, InputClass, InputUnpacked, InputAllowed, InputStored, InputNamespaceLabels}
	for _, variable := range table().variables {
		names = append(names, variable.Name)
	}
	for _, name := range names {
		fields[name] = apiservercel.NewDeclField(name, apiservercel.DynType, true, nil, nil)
	}
	declared := apiservercel.NewObjectType(variablesType, fields)
	extended, err := environment.MustBaseEnvSet(version.MajorMinor(1, 29)).Extend(environment.VersionedOptions{
		IntroducedVersion: version.MajorMinor(1, 0),
		EnvOptions:        []cel.EnvOption{cel.Variable("variables", declared.CelType())},
		DeclTypes:         []*apiservercel.DeclType{declared},
	})
	if err != nil {
		panic(fmt.Sprintf("the rules' variables cannot be declared: %v", err))
	}
	return extended.NewExpressionsEnv()
})

// programs holds each expression that has been compiled, by its text.
var programs sync.Map

func compiled(expression string) cel.Program {
	if known, ok := programs.Load(expression); ok {
		return known.(cel.Program)
	}
	checked, issues := oldestCEL().Compile(expression)
	if issues.Err() != nil {
		panic(fmt.Sprintf("a rule does not compile: %v", issues.Err()))
	}
	program, err := oldestCEL().Program(checked)
	if err != nil {
		panic(fmt.Sprintf("a rule does not compile: %v", err))
	}
	programs.Store(expression, program)
	return program
}
