// Command apidoc writes the API reference from the CRD.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/deploy/crd"
)

type schema = apiextensionsv1.JSONSchemaProps

const intro = `<!-- Generated from the CRD by make generate. Edit pkg/api/v1beta1 instead. -->

# API reference

A CcRuntime is cluster-scoped, and its short name is ~ccr~. This is the smallest:

~~~yaml
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
~~~

There are more in [deploy/samples](../deploy/samples). The API server enforces the rules below.
[Input](input.md) lists what the operator checks beyond them, and the environment variables that it reads.
`

// kubernetesTypes names the fields whose insides Kubernetes documents.
var kubernetesTypes = map[string]string{
	"ccNodeSelector": "LabelSelector", "ccTolerations": "Toleration", "tolerations": "Toleration",
	"installerVolumes": "Volume", "volumes": "Volume", "installerVolumeMounts": "VolumeMount", "volumeMounts": "VolumeMount",
	"environmentVariables": "EnvVar", "imagePullSecret": "LocalObjectReference", "ImagePullSecret": "LocalObjectReference",
	"conditions": "Condition",
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: apidoc FILE")
		os.Exit(2)
	}
	text, err := reference()
	if err == nil {
		err = os.WriteFile(os.Args[1], []byte(text), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "apidoc:", err)
		os.Exit(1)
	}
}

func reference() (string, error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict([]byte(crd.YAML), &definition); err != nil {
		return "", err
	}
	root := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	var out strings.Builder
	out.WriteString(strings.ReplaceAll(intro, "~", "`"))
	writeObject(&out, "spec", root.Properties["spec"])
	out.WriteString("\n## status\n\n" + tableHead)
	writeStatus(&out, "", root.Properties["status"])
	return out.String(), nil
}

const tableHead = "| Field | Type | Description |\n|---|---|---|\n"

// element is what a list holds, or else the field itself.
func element(field schema) (schema, string) {
	if field.Items != nil {
		return *field.Items.Schema, "[]"
	}
	return field, ""
}

func isOurObject(name string, field schema) bool {
	inner, _ := element(field)
	return kubernetesTypes[name] == "" && len(inner.Properties) > 0
}

// fieldNames has the required ones first.
func fieldNames(object schema) []string {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(object.Properties)), func(name string) bool { return slices.Contains(object.Required, name) })
	return append(slices.Clone(object.Required), optional...)
}

// writeObject gives each object of the spec a table of its own.
func writeObject(out *strings.Builder, path string, object schema) {
	fmt.Fprintf(out, "\n## %s\n\n%s", path, tableHead)
	for _, name := range fieldNames(object) {
		field := object.Properties[name]
		label, kind := "`"+name+"`", typeName(name, field)
		if slices.Contains(object.Required, name) {
			label += ", required"
		}
		if isOurObject(name, field) {
			kind = fmt.Sprintf("[%s](#%s)", kind, strings.ToLower(strings.ReplaceAll(path, ".", "")+name))
		}
		fmt.Fprintf(out, "| %s | %s | %s |\n", label, kind, strings.Join(append([]string{prose(field.Description)}, rules(name, field)...), " "))
	}
	for _, name := range fieldNames(object) {
		if field := object.Properties[name]; isOurObject(name, field) {
			inner, _ := element(field)
			writeObject(out, path+"."+name, inner)
		}
	}
}

// writeStatus flattens the status, whose objects are many and small.
func writeStatus(out *strings.Builder, prefix string, object schema) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		fmt.Fprintf(out, "| `%s` | %s | %s |\n", prefix+name, typeName(name, field), prose(field.Description))
		if inner, brackets := element(field); isOurObject(name, field) {
			writeStatus(out, prefix+name+brackets+".", inner)
		}
	}
}

func typeName(name string, field schema) string {
	switch {
	case field.Items != nil:
		return "list of " + typeName(name, *field.Items.Schema)
	case kubernetesTypes[name] != "":
		return kubernetesTypes[name]
	case field.AdditionalProperties != nil:
		return "map"
	case field.XIntOrString:
		return "integer or string"
	}
	return field.Type
}

func prose(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace(strings.Join(strings.Fields(text), " "))
}

// rules gives the limits that a reader is likely to meet. Patterns are left to the descriptions.
func rules(name string, field schema) []string {
	var sentences []string
	inner, _ := element(field)
	var values []string
	for _, value := range inner.Enum {
		if text := strings.Trim(string(value.Raw), `"`); text != "" {
			values = append(values, "`"+text+"`")
		}
	}
	if len(values) > 0 {
		sentences = append(sentences, "Values: "+strings.Join(values, ", ")+".")
	}
	if field.MaxItems != nil {
		sentences = append(sentences, fmt.Sprintf("At most %d.", *field.MaxItems))
	}
	if field.MaxLength != nil && field.Pattern == "" && len(field.XValidations) == 0 {
		sentences = append(sentences, fmt.Sprintf("At most %d characters.", *field.MaxLength))
	}
	validations := field.XValidations
	if field.Items != nil && kubernetesTypes[name] == "" {
		validations = slices.Concat(validations, inner.XValidations)
	}
	for _, rule := range validations {
		sentences = append(sentences, "Rule: "+prose(rule.Message)+".")
	}
	return sentences
}
