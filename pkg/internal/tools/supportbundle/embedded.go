package supportbundle

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"

	ignition "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// This file cleans the documents that objects hold: in annotations, in ConfigMaps and in MachineConfigs.

// plainAnnotation matches the annotations that hold only names, hashes and times.
var plainAnnotation = regexp.MustCompile(`^(?:` +
	`ccruntime\.confidentialcontainers\.org/(?:update|abandon-nodes|confirm-removal|adopt|paused|inherited-labels|installer-image|publication|digest)|` +
	`unselected\.ccruntime\.confidentialcontainers\.org/.+|` +
	`machineconfiguration\.openshift\.io/(?:(?:current|desired)(?:Config|Image)|state|desiredDrain|lastAppliedDrain|controlPlaneTopology)|` +
	`openshift\.io/(?:scc|required-scc|node-selector)|deployment\.kubernetes\.io/revision|olm\.operator(?:Group|Namespace)|olm\.targetNamespaces)$`)

const mcoReasonAnnotation = "machineconfiguration.openshift.io/reason"

// annotations drops the unknown ones. Deployment tools keep whole copies of the spec in theirs.
func (r *redactor) annotations(annotations map[string]string) map[string]string {
	for key, value := range annotations {
		switch {
		case plainAnnotation.MatchString(key):
			annotations[key] = r.keep(value)
		case key == v1beta1.AnnotationReport:
			annotations[key] = cleanJSON[result.Report](r, value, json.Marshal)
		case key == v1beta1.AnnotationTrial:
			annotations[key] = cleanJSON[result.TrialReport](r, value, json.Marshal)
		case key == v1beta1.AnnotationRetry:
			annotations[key] = r.sizeAndHash(value)
		case key == mcoReasonAnnotation:
			annotations[key] = r.prose(value)
		default:
			delete(annotations, key)
		}
	}
	return annotations
}

func (r *redactor) configMapData(data map[string]string) map[string]string {
	indented := func(value any) ([]byte, error) { return json.MarshalIndent(value, "", "  ") }
	for key, value := range data {
		switch key {
		case "record.json":
			data[key] = cleanJSON[revision.History](r, value, indented)
		case "nodespec.json":
			data[key] = cleanJSON[nodespec.Spec](r, value, indented)
		default:
			data[key] = r.sizeAndHash(value)
		}
	}
	return data
}

// cleanJSON reads a document as a T, so any field that T lacks is left out.
func cleanJSON[T any](r *redactor, document string, encode func(any) ([]byte, error)) string {
	var value T
	if json.Unmarshal([]byte(document), &value) == nil {
		r.clean(&value)
		if data, err := encode(value); err == nil {
			return string(data)
		}
	}
	return "unreadable: " + r.sizeAndHash(document)
}

// sizeAndHash lets a reader compare a text with another copy of it.
func (r *redactor) sizeAndHash(text string) string {
	r.learnLines(text)
	return fmt.Sprintf("%s (%d bytes, sha256 %x)", Redacted, len(text), sha256.Sum256([]byte(text)))
}

// fileSummary stands for a file or a unit. Its hash is the one that sha256sum gives on the node.
type fileSummary struct {
	Path   string `json:"path"`
	Size   int    `json:"size"`
	SHA256 string `json:"sha256,omitempty"`
}

func summarise(path string, content []byte) fileSummary {
	return fileSummary{path, len(content), fmt.Sprintf("%x", sha256.Sum256(content))}
}

// ignition replaces an Ignition config with a list of its files and units.
func (r *redactor) ignition(raw runtime.RawExtension) runtime.RawExtension {
	var config ignition.Config
	if json.Unmarshal(raw.Raw, &config) != nil {
		return runtime.RawExtension{}
	}
	var summary struct {
		Files []fileSummary `json:"files,omitempty"`
		Units []fileSummary `json:"units,omitempty"`
	}
	for _, file := range config.Storage.Files {
		content, err := machineconfig.FileContent(file.Contents)
		if err != nil {
			summary.Files = append(summary.Files, fileSummary{Path: file.Path})
			continue
		}
		if file.Path == hostpath.NodeSpec {
			// Only to learn its secrets: an older revision's may be in no other object.
			cleanJSON[nodespec.Spec](r, string(content), json.Marshal)
		}
		summary.Files = append(summary.Files, summarise(file.Path, content))
	}
	for _, unit := range config.Systemd.Units {
		summary.Units = append(summary.Units, summarise("/etc/systemd/system/"+unit.Name, []byte(ptr.Deref(unit.Contents, ""))))
	}
	data, _ := json.Marshal(summary) // Strings and numbers always encode.
	return runtime.RawExtension{Raw: data}
}
