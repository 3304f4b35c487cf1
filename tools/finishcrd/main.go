// Command finishcrd adds the rules that span several fields to the generated CRD,
// and cuts down what it inherits from Kubernetes' own types.
// Descriptions keep their first sentence, or the CRD would exceed the 256 KiB
// that client-side `kubectl apply` can record. Quantities keep short exponents,
// because parsing one such as 1e-999999999 would hang the manager.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

const (
	applyLimit = 256 << 10

	anyExponent   = `[eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))`
	shortExponent = `[eE](\+|-)?[0-9]{1,2}`
)

// inherited are the fields whose types are Kubernetes' own.
var inherited = []string{
	"installerVolumes", "installerVolumeMounts", "volumes", "volumeMounts",
	"environmentVariables", "ccTolerations", "tolerations",
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: finishcrd FILE")
		os.Exit(2)
	}
	if err := finish(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "finishcrd:", err)
		os.Exit(1)
	}
}

func finish(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(data, &crd); err != nil {
		return err
	}
	for _, version := range crd.Spec.Versions {
		trimChildren(version.Schema.OpenAPIV3Schema, false)
		withRules(version.Schema.OpenAPIV3Schema)
	}
	manifest, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&crd)
	if err != nil {
		return err
	}
	// The Go type always has a status, which does not belong in a manifest.
	delete(manifest, "status")
	compact, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	if len(compact) > applyLimit {
		return fmt.Errorf("%s is %d bytes as JSON; kubectl apply takes %d", path, len(compact), applyLimit)
	}
	if data, err = yaml.JSONToYAML(compact); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

func trimChildren(schema *apiextensionsv1.JSONSchemaProps, trim bool) {
	schema.Pattern = strings.Replace(schema.Pattern, anyExponent, shortExponent, 1)
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
		trimChildren(schema.AdditionalProperties.Schema, trim)
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		trimChildren(schema.Items.Schema, trim)
	}
	for name, child := range schema.Properties {
		if trim {
			child.Description = firstSentence(child.Description)
		}
		trimChildren(&child, trim || slices.Contains(inherited, name))
		schema.Properties[name] = child
	}
}

func firstSentence(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	text, _, _ = strings.Cut(text, " More info:")
	for end := 0; ; {
		next := strings.Index(text[end:], ". ")
		if next < 0 {
			return text
		}
		end += next + 1
		if !strings.HasSuffix(text[:end], "e.g.") && !strings.HasSuffix(text[:end], "i.e.") {
			return text[:end]
		}
	}
}
