package supportbundle

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// identifiers are the spec's fields that name something or pick from a list, as Type.Field.
// Every other text field gets a secret, and so does any field that is added later.
var identifiers = strings.Fields(`
	CcRuntimeSpec.RuntimeName CcRuntimeSpec.CcNodeSelector CcRuntimeSpec.CcTolerations CcRuntimeSpec.InstallMethod
	CcRuntimeSpec.StartupTaints CcRuntimeSpec.InstallerImage CcRuntimeSpec.AcceptRisks
	InstallConfig.InstallType InstallConfig.PayloadImage InstallConfig.RuntimeImage InstallConfig.GuestKernelImage
	InstallConfig.GuestInitrdImage InstallConfig.RuntimeClassNames InstallConfig.DefaultRuntimeClassName
	InstallConfig.InstallDoneLabel InstallConfig.UninstallDoneLabel Hook.Image
	RuntimeClass.Name RuntimeClass.Shim RuntimeClass.Snapshotter RuntimeClass.PullType RuntimeClass.Overhead RuntimeClass.NodeSelector
	RuntimeClass.Tolerations RuntimeClass.AllowedAnnotations RuntimeClass.CRIOAnnotations
	Rollout.MaxUnavailable Rollout.OnFailure Window.Schedule Window.Duration Window.TimeZone Canary.Image CanaryClass.Name CanaryClass.Limits
	OpenShift.Pool OpenShift.UpdateStrategy FileContext.Path FileContext.Type SubIDRange.User
	Workload.Name Workload.ActivationAnnotation Workload.AllowedAnnotations
	Attestation.AgentPolicy Attestation.CanaryResource ImageMirrors.Source ImageMirrors.Mirrors GuestProxy.NoProxy
	LocalObjectReference.Name EnvVar.Name ObjectFieldSelector.APIVersion ObjectFieldSelector.FieldPath SecretKeySelector.Key ConfigMapKeySelector.Key
	Volume.Name HostPathVolumeSource.Path SecretVolumeSource.SecretName VolumeMount.Name VolumeMount.MountPath
	ResourceFieldSelector.ContainerName ResourceFieldSelector.Resource
	KeyToPath.Key KeyToPath.Path DownwardAPIVolumeFile.Path ServiceAccountTokenProjection.Path
	PersistentVolumeClaimTemplate.ObjectMeta LabelSelector.MatchLabels LabelSelector.MatchExpressions`)

// textField is one free-text field of the spec. set makes the lists and pointers on the way to it.
type textField struct {
	path string
	set  func(root reflect.Value, text string)
}

func textFields(t reflect.Type, path string) (fields []textField) {
	below := func(child reflect.Type, path string, step func(reflect.Value) reflect.Value) {
		for _, field := range textFields(child, path) {
			fields = append(fields, textField{field.path, func(v reflect.Value, text string) { field.set(step(v), text) }})
		}
	}
	switch t.Kind() {
	case reflect.String:
		// A string type of Kubernetes's own is an enumeration.
		if !strings.HasPrefix(t.PkgPath(), "k8s.io/") {
			return []textField{{path, func(v reflect.Value, text string) { v.SetString(text) }}}
		}
	case reflect.Map:
		if t == reflect.TypeFor[map[string]string]() {
			return []textField{{path, func(v reflect.Value, text string) { v.Set(reflect.ValueOf(map[string]string{"name": text, text: ""})) }}}
		} else if t != reflect.TypeFor[corev1.ResourceList]() {
			panic("this test cannot plant a secret in " + path)
		}
	case reflect.Pointer:
		below(t.Elem(), path, func(v reflect.Value) reflect.Value {
			if v.IsNil() {
				v.Set(reflect.New(t.Elem()))
			}
			return v.Elem()
		})
	case reflect.Slice:
		below(t.Elem(), path, func(v reflect.Value) reflect.Value {
			if v.Len() == 0 {
				v.Set(reflect.MakeSlice(t, 1, 1))
			}
			return v.Index(0)
		})
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() && !slices.Contains(identifiers, t.Name()+"."+field.Name) {
				below(field.Type, path+"."+field.Name, func(v reflect.Value) reflect.Value { return v.FieldByIndex(field.Index) })
			}
		}
	}
	return fields
}

// secrets maps each planted secret to its place.
type secrets map[string]string

func (s secrets) new(place string) string {
	secret := fmt.Sprintf("leak%04dx", len(s))
	s[secret] = place
	return secret
}

// shapes are the ways in which a secret is written in a field, tried in this order. Any text is a valid kernel argument, so that shape is first.
var shapes = []string{
	"site.key=%s",
	"[hypervisor.qemu]\nkernel_params = 'quiet agent.site=%s'\n",
	"https://kbs.example/%s",
	"version = '0.1.0'\nalgorithm = 'sha256'\n[data]\n'site.txt' = '''\n%s\n'''\n",
}

// plant puts a secret in each free-text field, in the first shape that leaves the CcRuntime acceptable.
func (s secrets) plant(cr *v1beta1.CcRuntime, acceptable func(*v1beta1.CcRuntime) bool) {
	for _, field := range textFields(reflect.TypeFor[v1beta1.CcRuntimeSpec](), "Spec") {
		secret := s.new(field.path)
		planted := slices.ContainsFunc(shapes, func(shape string) bool {
			trial := cr.DeepCopy()
			field.set(reflect.ValueOf(&trial.Spec).Elem(), fmt.Sprintf(shape, secret))
			if !acceptable(trial) {
				return false
			}
			*cr = *trial
			return true
		})
		if !planted {
			delete(s, secret)
		}
	}
}

func isValid(cr *v1beta1.CcRuntime) bool {
	_, findings := resolve.Resolve(cr)
	return len(findings.Errors) == 0
}

func suitsMachineConfig(cr *v1beta1.CcRuntime) bool {
	return resolve.CustomField(cr) == "" && isValid(cr)
}

func suitsCustomPayload(cr *v1beta1.CcRuntime) bool {
	return len(resolve.MachineConfigFields(cr)) == 0 && isValid(cr)
}

func suitsDaemonSet(cr *v1beta1.CcRuntime) bool {
	return resolve.CustomField(cr) == "" && suitsCustomPayload(cr)
}
