package machineconfig

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	ignition "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	"k8s.io/utils/ptr"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

const (
	maxFileSize = 16 << 20
	unitPrefix  = "unit "
	osImagePart = "OS image"
)

func filePart(path string) string { return "file " + path }

// Content is a MachineConfig without the bodies of other people's files.
type Content struct {
	// Revision is that of the node spec inside, if there is one.
	Revision string
	// Spec is that node spec, if this release can read it.
	Spec *nodespec.Spec
	// InstallerImage and PayloadImage are those that its boot unit pulls.
	InstallerImage, PayloadImage string
	// KernelArguments are in their order.
	KernelArguments []string
	// Release is the OpenShift release that a rendered MachineConfig is for.
	Release string
	// parts maps each file, unit, kernel argument and extension, the OS image and the kernel type to the hash of its content.
	parts map[string]string
}

// Summarise reduces a MachineConfig to its Content. Files are compared
// decoded, because the MCO may encode them anew.
func Summarise(spec mcfgv1.MachineConfigSpec) (Content, error) {
	content := Content{KernelArguments: spec.KernelArguments, parts: map[string]string{}}
	var config ignition.Config
	if len(spec.Config.Raw) > 0 {
		// Files and units have had one shape in every Ignition 3.
		if err := json.Unmarshal(spec.Config.Raw, &config); err != nil {
			return content, fmt.Errorf("reading its Ignition config: %w", err)
		}
	}
	for _, file := range config.Storage.Files {
		data, err := FileContent(file.Contents)
		if err != nil {
			// A file that cannot be read equals none of ours.
			continue
		}
		content.parts[filePart(file.Path)] = names.Hash(data)
		if file.Path == imagesPath {
			content.InstallerImage, content.PayloadImage = imageIn(data, "installer"), imageIn(data, "payload")
		}
		if file.Path == hostpath.NodeSpec {
			content.Revision = nodespec.RevisionOf(data)
			if decoded, err := nodespec.Decode(data); err == nil {
				content.Spec = &decoded
			}
		}
	}
	for _, unit := range config.Systemd.Units {
		state := fmt.Sprint(ptr.Deref(unit.Enabled, false), ptr.Deref(unit.Mask, false), ptr.Deref(unit.Contents, ""))
		content.parts[unitPrefix+unit.Name] = names.Hash([]byte(state))
	}
	for _, argument := range spec.KernelArguments {
		content.parts["kernel argument "+argument] = ""
	}
	for _, extension := range spec.Extensions {
		content.parts["extension "+extension] = ""
	}
	if spec.OSImageURL != "" {
		content.parts[osImagePart] = spec.OSImageURL
	}
	if spec.KernelType != "" {
		content.parts["kernel type"] = spec.KernelType
	}
	return content, nil
}

// imageIn reads the boot script's list of images, whose lines are a kind and an image.
func imageIn(images []byte, kind string) string {
	for line := range strings.Lines(string(images)) {
		if image, found := strings.CutPrefix(line, kind+" "); found {
			return strings.TrimSpace(image)
		}
	}
	return ""
}

// FileContent returns the bytes of a file in an Ignition config.
func FileContent(resource ignition.Resource) ([]byte, error) {
	url, err := dataurl.DecodeString(ptr.Deref(resource.Source, "data:,"))
	if err != nil {
		return nil, err
	}
	if ptr.Deref(resource.Compression, "") == "" {
		return url.Data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(url.Data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, maxFileSize))
}

// Lacks names the parts of want that c does not have as they are.
func (c Content) Lacks(want Content) []string {
	var lacking []string
	for part, hash := range want.parts {
		if got, ok := c.parts[part]; !ok || got != hash {
			lacking = append(lacking, part)
		}
	}
	slices.Sort(lacking)
	return lacking
}

// Contains reports whether c has all of want, which is a MachineConfig of ours.
func (c Content) Contains(want Content) bool {
	return want.Revision != "" && c.Revision == want.Revision && len(c.Lacks(want)) == 0
}

// HasSameFile reports whether two MachineConfigs agree on a file, or both lack it.
func (c Content) HasSameFile(other Content, path string) bool {
	return c.parts[filePart(path)] == other.parts[filePart(path)]
}

// IsOfOtherRelease reports whether two rendered MachineConfigs are known to be for different OpenShift releases.
func (c Content) IsOfOtherRelease(other Content) bool {
	return c.Release != "" && other.Release != "" && c.Release != other.Release
}

// PinnedPayload is empty unless the boot unit pulls a digest in place of the node spec's tag.
func (c Content) PinnedPayload() string {
	if c.Spec == nil || c.PayloadImage == c.Spec.PayloadImage {
		return ""
	}
	return c.PayloadImage
}

// HasUpdateUnit reports whether the MachineConfig has the unit that a node disruption policy runs.
func (c Content) HasUpdateUnit() bool { return c.parts[unitPrefix+updateUnit] != "" }

// HasUnits reports whether the MachineConfig has any systemd unit.
func (c Content) HasUnits() bool {
	for part := range c.parts {
		if strings.HasPrefix(part, unitPrefix) {
			return true
		}
	}
	return false
}
