package nodespec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/pelletier/go-toml/v2"
)

// MaxSize is the size in bytes above which an encoded spec is refused.
const MaxSize = 4 << 20

var (
	className   = regexp.MustCompile(`^kata-[a-z0-9]([-a-z0-9]{0,56}[a-z0-9])?$`)
	shimName    = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,56}[a-z0-9])?$`)
	plainName   = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_./]*$`)
	oneWord     = regexp.MustCompile(`^[^\x00-\x20\x7f"]+$`)
	kataPath    = regexp.MustCompile(`^/opt/kata(/[A-Za-z0-9_][A-Za-z0-9_.+-]*)*$`)
	selinuxType = regexp.MustCompile(`^[a-z][a-z0-9_]*_t$`)
)

// Decode reads a spec, and refuses one that is unsafe to put on a node.
func Decode(data []byte) (Spec, error) {
	if len(data) > MaxSize {
		return Spec{}, fmt.Errorf("the node spec is larger than %d MiB", MaxSize>>20)
	}
	var head struct {
		Version int `json:"version"`
	}
	const remedy = "make one with `ccruntime render -o nodespec`"
	if err := json.Unmarshal(data, &head); err != nil {
		return Spec{}, fmt.Errorf("not a node spec (%w): %s", err, remedy)
	}
	if head.Version < firstVersion {
		return Spec{}, errors.New("not a node spec, as it has no version: " + remedy)
	}
	if head.Version > Version {
		return Spec{}, fmt.Errorf("the node spec has format %d, and this installer reads up to %d: use a newer installer image", head.Version, Version)
	}
	var spec Spec
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&spec); err != nil {
		return Spec{}, fmt.Errorf("this installer cannot read the node spec (%w): use the installer of the release that rendered it", err)
	}
	return spec, spec.validate()
}

type findings []error

func (f *findings) match(field string, pattern *regexp.Regexp, values ...string) {
	for _, value := range values {
		if !pattern.MatchString(value) {
			*f = append(*f, fmt.Errorf("%s: %.80q must match %s", field, value, pattern))
		}
	}
}

func (f *findings) matchIfSet(field string, pattern *regexp.Regexp, value string) {
	if value != "" {
		f.match(field, pattern, value)
	}
}

func (s Spec) validate() error {
	var found findings
	if len(s.Classes) == 0 {
		found = append(found, errors.New("classes: name at least one"))
	}
	seen := map[string]bool{}
	for i, class := range s.Classes {
		field := fmt.Sprintf("classes[%d].", i)
		found.match(field+"name", className, class.Name)
		if seen[class.Name] {
			found = append(found, fmt.Errorf("%sname: %q is listed twice", field, class.Name))
		}
		seen[class.Name] = true
		found.matchIfSet(field+"shim", shimName, class.ShimName)
		found.match(field+"crioAnnotations", plainName, class.CRIOAnnotations...)
		if class.KataCreateTimeout < 0 || class.CRIOCreateTimeout < 0 {
			found = append(found, fmt.Errorf("%skataCreateTimeout and crioCreateTimeout: give zero or more seconds", field))
		}
		found.matchIfSet(field+"snapshotter", plainName, class.Snapshotter)
		found.matchIfSet(field+"httpsProxy", oneWord, class.HTTPSProxy)
		found.matchIfSet(field+"noProxy", oneWord, class.NoProxy)
		found.match(field+"allowedAnnotations", oneWord, class.AllowedAnnotations...)
		if err := toml.Unmarshal([]byte(class.KataConfig), &struct{}{}); err != nil {
			found = append(found, fmt.Errorf("%skataConfig: %w", field, err))
		}
	}
	if err := toml.Unmarshal([]byte(s.InitData), &struct{}{}); err != nil {
		found = append(found, fmt.Errorf("initData: %w", err))
	}
	for i, context := range s.FileContexts {
		found.match(fmt.Sprintf("fileContexts[%d].path", i), kataPath, context.Path)
		found.match(fmt.Sprintf("fileContexts[%d].type", i), selinuxType, context.Type)
	}
	for i, workload := range s.Workloads {
		field := fmt.Sprintf("workloads[%d].", i)
		found.match(field+"name", plainName, workload.Name)
		found.match(field+"activationAnnotation", plainName, workload.ActivationAnnotation)
		found.match(field+"allowedAnnotations", plainName, workload.AllowedAnnotations...)
	}
	return errors.Join(found...)
}
