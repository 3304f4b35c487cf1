package manifests

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// ChartDir holds the Helm chart. The templates that Chart does not return are written by hand.
const ChartDir = "deploy/helm/" + packageName

// A stand-in is plain text that survives kustomize, and becomes a template action afterwards.
const (
	namespaceStandIn = "helm-release-namespace"
	valueStandIn     = "helm-value-"
)

var valueStandIns = regexp.MustCompile(valueStandIn + `([\w.]+)`)

// chartMetadata is Chart.yaml.
type chartMetadata struct {
	APIVersion  string   `json:"apiVersion"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Version     string   `json:"version"`
	AppVersion  string   `json:"appVersion"`
	KubeVersion string   `json:"kubeVersion"`
	Keywords    []string `json:"keywords"`
}

// Chart returns the generated files of the Helm chart.
func Chart(root string, release Release) (Files, error) {
	csv, err := newCSV(root, &parts{}, release)
	if err != nil {
		return nil, err
	}
	built, err := buildOverlay(root, types.Kustomization{
		Resources: []string{"deploy", "deploy/monitoring", "deploy/kata-monitor"},
		Namespace: namespaceStandIn, Images: []types.Image{override(release.Image)},
	})
	if err != nil {
		return nil, err
	}
	objects := built.Resources()
	files := Files{}
	if files["values.yaml"], files["values.schema.json"], err = takeValues(objects); err != nil {
		return nil, err
	}
	metadata, err := yaml.Marshal(chartMetadata{
		APIVersion: "v2", Name: packageName, Description: "Installs Kata Containers and Confidential Containers on a cluster's nodes.",
		Version: csv.Spec.Version, AppVersion: csv.Spec.Version, Keywords: csv.Spec.Keywords,
		KubeVersion: ">=1.30.0-0", // The uninstall guard is a ValidatingAdmissionPolicy.
	})
	files["Chart.yaml"] = append([]byte(header), metadata...)
	for _, object := range objects {
		switch object.GetKind() {
		case "Namespace": // Helm makes it, or it is there already.
		case "CustomResourceDefinition":
			err = errors.Join(err, addCRD(files, object))
		default:
			err = errors.Join(err, addTemplate(files, object))
		}
	}
	inChart := Files{}
	for name, content := range files {
		inChart[path.Join(ChartDir, name)] = content
	}
	return inChart, err
}

func addCRD(files Files, crd *resource.Resource) error {
	if err := markToKeep(crd); err != nil {
		return err
	}
	content, err := crd.AsYAML()
	files["crds/ccruntimes.yaml"] = append([]byte(header), content...)
	return err
}

// templateOf returns the template that an object belongs in, and the condition on which it is installed.
func templateOf(object *resource.Resource) (name, condition string) {
	switch {
	case object.GetKind() == "PodMonitor":
		return "kata-monitor", "and .Values.kataMonitor.enabled .Values.monitoring.enabled"
	case object.GetName() == "kata-monitor":
		return "kata-monitor", ".Values.kataMonitor.enabled"
	case object.GetName() == "ccruntime-scraper", strings.HasPrefix(object.GetApiVersion(), "monitoring.coreos.com/"):
		return "monitoring", ".Values.monitoring.enabled"
	default:
		return "operator", ""
	}
}

func addTemplate(files Files, object *resource.Resource) error {
	name, condition := templateOf(object)
	content, err := object.AsYAML()
	if err != nil {
		return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
	}
	// The alerts have template actions of their own, which are for Prometheus.
	text := strings.NewReplacer("{{", `{{ "{{" }}`, namespaceStandIn, "{{ toJson .Release.Namespace }}").Replace(string(content))
	text = "---\n" + valueStandIns.ReplaceAllString(text, "{{ toJson .Values.$1 }}")
	if condition != "" {
		text = "{{- if " + condition + " }}\n" + text + "{{- end }}\n"
	}
	file := "templates/" + name + ".yaml"
	if files[file] == nil {
		files[file] = []byte("{{/* " + strings.TrimSpace(strings.TrimPrefix(header, "#")) + " */}}\n")
	}
	files[file] = append(files[file], text...)
	return nil
}
