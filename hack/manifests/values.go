package manifests

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

// value is one of the chart's values.
type value struct {
	name, description string
	schema            schema
	// The value goes into these fields of this workload's pod. Its default is what deploy/ has in the first, or else fallback.
	workload string
	fields   []string
	fallback string
}

const (
	managerName, monitorName = "ccruntime-manager", "kata-monitor"
	managerContainer         = "containers/[name=manager]/"
)

var (
	text    = schema{Type: "string", MinLength: new(int64(1))}
	boolean = schema{Type: "boolean"}
	object  = schema{Type: "object"}
	objects = schema{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &object}}
)

func chartValues(spec schema) []value {
	return []value{
		{"image", "The image of the manager and of the node installer.", text, managerName,
			[]string{managerContainer + "image", managerContainer + "env/[name=RELATED_IMAGE_INSTALLER]/value"}, ""},
		{"manager.imagePullSecrets", "For the manager alone. The nodes use the CcRuntime's config.imagePullSecret.", objects, managerName, []string{"imagePullSecrets"}, "[]"},
		{"manager.resources", "docs/performance.md says what a large cluster needs.", object, managerName, []string{managerContainer + "resources"}, ""},
		{"manager.nodeSelector", "The nodes that the manager may run on.", object, managerName, []string{"nodeSelector"}, ""},
		{"manager.tolerations", "The taints that the manager tolerates.", objects, managerName, []string{"tolerations"}, ""},
		{"ccRuntime.enabled", "Creates a CcRuntime. Turning this off later does not delete it.", boolean, "", nil, "false"},
		{"ccRuntime.name", "Its name.", text, "", nil, "kata"},
		{"ccRuntime.spec", "Its spec, as docs/api.md describes it. Only config.payloadImage is needed.", spec, "", nil, "{}"},
		{"monitoring.enabled", "Adds the alerts, and has Prometheus scrape. It needs the Prometheus Operator's CRDs.", boolean, "", nil, "false"},
		{"kataMonitor.enabled", "Runs Kata's exporter of pod metrics on the nodes that have Kata.", boolean, "", nil, "false"},
		{"kataMonitor.image", "Choose the release of your payload.", text, monitorName, []string{"containers/[name=kata-monitor]/image"}, ""},
		{"kataMonitor.criSocket", "The container runtime's socket. docs/operations.md gives those of k3s and CRI-O.", text, monitorName,
			[]string{"volumes/[name=cri-socket]/hostPath/path"}, ""},
		{"kataMonitor.nodeSelector", "Change this if the CcRuntime sets installDoneLabel.", object, monitorName, []string{"nodeSelector"}, ""},
	}
}

// takeValues puts a stand-in into each field that a value fills. It returns values.yaml, with the fields' old contents, and its schema.
func takeValues(all []*resource.Resource) (defaults, schemaJSON []byte, err error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := decode(find(all, "CustomResourceDefinition", ""), &crd); err != nil {
		return nil, nil, err
	}
	spec := closed(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
	spec.Required = nil // It is empty until it is enabled.

	document := kyaml.NewMapRNode(nil)
	// A parent chart passes global to every chart below it.
	root := schema{Schema: "http://json-schema.org/draft-07/schema#", Type: "object", Properties: map[string]schema{"global": object}}
	for _, v := range chartValues(spec) {
		content, err := v.take(all)
		if err != nil {
			return nil, nil, fmt.Errorf("the chart's value %s: %w", v.name, err)
		}
		parent, properties, key := document, root.Properties, v.name
		if group, field, grouped := strings.Cut(v.name, "."); grouped {
			if parent, err = document.Pipe(kyaml.LookupCreate(kyaml.MappingNode, group)); err != nil {
				return nil, nil, err
			}
			if _, known := properties[group]; !known {
				properties[group] = schema{Type: "object", Properties: map[string]schema{}}
			}
			properties, key = properties[group].Properties, field
		}
		properties[key] = v.schema
		parent.YNode().Content = append(parent.YNode().Content, &kyaml.Node{Kind: kyaml.ScalarNode, Value: key, HeadComment: v.description}, content)
	}
	written, err := document.String()
	schemaJSON, schemaErr := json.MarshalIndent(closed(root), "", " ")
	return []byte(header + "\n" + written), append(schemaJSON, '\n'), errors.Join(err, schemaErr)
}

// take returns a value's default.
func (v value) take(all []*resource.Resource) (*kyaml.Node, error) {
	var found *kyaml.Node
	for _, field := range v.fields {
		path := strings.Split("spec/template/spec/"+field, "/")
		parent, err := find(all, "", v.workload).Pipe(kyaml.Lookup(path[:len(path)-1]...))
		if err != nil || parent == nil {
			return nil, errors.Join(err, fmt.Errorf("%s has no %s", v.workload, field))
		}
		key := path[len(path)-1]
		old, err := parent.Pipe(kyaml.Clear(key))
		if err := errors.Join(err, parent.PipeE(kyaml.SetField(key, kyaml.NewStringRNode(valueStandIn+v.name)))); err != nil {
			return nil, err
		}
		found = cmp.Or(found, old.YNode())
	}
	if found != nil {
		return found, nil
	}
	fallback, err := kyaml.Parse(v.fallback)
	return fallback.YNode(), err
}

// find returns the object of a kind, or else the workload of a name.
func find(all []*resource.Resource, kind, workload string) *resource.Resource {
	return all[slices.IndexFunc(all, func(r *resource.Resource) bool {
		return r.GetKind() == kind || (r.GetName() == workload && (r.GetKind() == "Deployment" || r.GetKind() == "DaemonSet"))
	})]
}

// closed returns a schema that refuses unknown fields, which the API server would drop without a word.
// The descriptions and the CEL rules are left out, because Helm uses neither.
func closed(s schema) schema {
	s.Description, s.XValidations = "", nil
	if s.Items != nil {
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(closed(*s.Items.Schema))}
	}
	for name, child := range s.Properties {
		s.Properties[name], s.AdditionalProperties = closed(child), &apiextensionsv1.JSONSchemaPropsOrBool{}
	}
	return s
}
