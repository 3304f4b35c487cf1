package machineconfig

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ccruntime/ccruntime/machineconfigs"
	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/selinux"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Minor versions of OpenShift 4. We support those from the oldest to the newest, and OpenShift 5.
const (
	OldestMinor       = 12
	NewestMinor       = 23
	firstWithPolicies = 17
	// Later Butane variants are experimental, and emit an Ignition version that no MCO takes.
	newestVariant = 20
)

// Files that only the boot script reads.
const (
	bootScriptPath = "/etc/ccruntime/boot.sh"
	imagesPath     = "/etc/ccruntime/images"
)

const osNativeExtension = "sandboxed-containers"

// Options say where a MachineConfig goes.
type Options struct {
	// Role is the pool's role. The default is worker.
	Role string
	// InstallerImage is used unless the spec names one. The default is names.DefaultImage.
	InstallerImage string
	// OpenShiftVersion reads like 4.20 or 5.0.3. The default, 4.12, suits every later version too.
	OpenShiftVersion string
}

func (o Options) role() string { return cmp.Or(o.Role, names.Worker) }

// Validate returns an error for an option that cannot be used.
func (o Options) Validate() error {
	if len(validation.IsDNS1123Subdomain(o.role()))+len(validation.IsValidLabelValue(o.role())) > 0 {
		return fmt.Errorf("role %q is not a pool's name: use up to 63 lower-case letters, digits, dots and hyphens, such as worker", o.Role)
	}
	if o.InstallerImage != "" {
		if err := resolve.CheckImage(o.InstallerImage); err != nil {
			return fmt.Errorf("installer image: %w", err)
		}
	}
	_, err := o.minor()
	return err
}

var openShiftVersion = regexp.MustCompile(`^v?([45])\.([0-9]{1,3})(\.[0-9]+(-[0-9A-Za-z.-]+)?)?$`)

// minor is the version of OpenShift 4 to write for. OpenShift 5 takes what the newest of those does.
func (o Options) minor() (int, error) {
	if o.OpenShiftVersion == "" {
		return OldestMinor, nil
	}
	if match := openShiftVersion.FindStringSubmatch(o.OpenShiftVersion); match != nil && match[1] == "5" {
		return NewestMinor, nil
	} else if match != nil {
		if minor, _ := strconv.Atoi(match[2]); minor >= OldestMinor && minor <= NewestMinor {
			return minor, nil
		}
	}
	return 0, fmt.Errorf("OpenShift version %q is not supported: give 4.%d to 4.%d or 5.x, or none for output that suits them all", o.OpenShiftVersion, OldestMinor, NewestMinor)
}

// PredatesPolicies reports whether the options name an OpenShift that has no node disruption policy.
func (o Options) PredatesPolicies() bool { return o.predates(firstWithPolicies) }

// PredatesAdmissionPolicies reports whether they name an OpenShift whose Kubernetes is older than 1.30.
func (o Options) PredatesAdmissionPolicies() bool { return o.predates(17) }

// PredatesDefaultAnnotations reports whether they name an OpenShift whose CRI-O is older than 1.31.
func (o Options) PredatesDefaultAnnotations() bool { return o.predates(18) }

func (o Options) predates(first int) bool {
	minor, _ := o.minor()
	return o.OpenShiftVersion != "" && minor < first
}

// Butane's own types have no omitempty, so they would write out every field.
type butaneConfig struct {
	Variant  string `yaml:"variant"`
	Version  string `yaml:"version"`
	Metadata struct {
		Name   string            `yaml:"name"`
		Labels map[string]string `yaml:"labels"`
	} `yaml:"metadata"`
	OpenShift struct {
		Extensions      []string `yaml:"extensions,omitempty"`
		KernelArguments []string `yaml:"kernel_arguments,omitempty"`
	} `yaml:"openshift,omitempty"`
	Storage struct {
		Files []butaneFile `yaml:"files"`
	} `yaml:"storage"`
	Systemd struct {
		Units []butaneUnit `yaml:"units"`
	} `yaml:"systemd"`
}

type butaneFile struct {
	Path      string   `yaml:"path"`
	Mode      fileMode `yaml:"mode"`
	Overwrite bool     `yaml:"overwrite"`
	Contents  struct {
		Inline string `yaml:"inline"`
	} `yaml:"contents"`
}

type butaneUnit struct {
	Name     string `yaml:"name"`
	Enabled  bool   `yaml:"enabled,omitempty"`
	Contents string `yaml:"contents"`
}

type fileMode int

// MarshalYAML writes the mode in octal, as people read it.
func (m fileMode) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprintf("%#o", int(m))}, nil
}

// Butane returns the Butane config from which Build makes the MachineConfig.
func Butane(spec nodespec.Spec, o Options) ([]byte, error) {
	return pinnedButane(spec, o, "")
}

func pinnedButane(spec nodespec.Spec, o Options, pinnedPayload string) ([]byte, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	minor, err := o.minor()
	if err != nil {
		return nil, err
	}
	config := butaneConfig{Variant: "openshift", Version: fmt.Sprintf("4.%d.0", min(minor, newestVariant))}
	config.Metadata.Name = names.MachineConfig(o.role())
	config.Metadata.Labels = map[string]string{names.RoleLabel: o.role()}
	config.OpenShift.KernelArguments = spec.KernelArguments
	if spec.OSNative {
		config.OpenShift.Extensions = []string{osNativeExtension}
	}
	config.Storage.Files, err = files(spec, o, pinnedPayload)
	if err != nil {
		return nil, err
	}
	config.Systemd.Units = units

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(config); err != nil {
		return nil, fmt.Errorf("writing the Butane config: %w", err)
	}
	return out.Bytes(), encoder.Close()
}

func files(spec nodespec.Spec, o Options, pinnedPayload string) ([]butaneFile, error) {
	pulled := spec
	pulled.PayloadImage = cmp.Or(pinnedPayload, spec.PayloadImage)
	var images strings.Builder
	for _, image := range Images(pulled, o) {
		if err := resolve.CheckImage(image.Reference); err != nil {
			return nil, fmt.Errorf("%s image: %w", image.Kind, err)
		}
		fmt.Fprintln(&images, image.Kind, image.Reference)
	}
	list := []butaneFile{
		// A proxy's address may hold a password.
		file(hostpath.NodeSpec, 0o600, string(spec.Encode())),
		file(imagesPath, 0o644, images.String()),
		file(hostpath.CRIODropIn, 0o644, string(crio.DropIn(spec, spec.Handlers(), crio.Overlay))),
		file(hostpath.FileContexts, 0o644, string(selinux.FileContexts(selinux.Rules(spec)))),
		file(bootScriptPath, 0o644, machineconfigs.BootScript),
	}
	if len(spec.SubIDs) > 0 {
		var ranges strings.Builder
		for _, r := range spec.SubIDs {
			fmt.Fprintf(&ranges, "%s:%d:%d\n", r.User, r.Start, r.Count)
		}
		list = append(list, file("/etc/subuid", 0o644, ranges.String()), file("/etc/subgid", 0o644, ranges.String()))
	}
	return list, nil
}

func file(path string, mode fileMode, contents string) butaneFile {
	f := butaneFile{Path: path, Mode: mode, Overwrite: true}
	f.Contents.Inline = contents
	return f
}

// Image is one image that the boot script gets.
type Image struct{ Kind, Reference string }

// Images lists what a node pulls. The small installer comes first, so that an
// unreachable registry shows before a long download.
func Images(spec nodespec.Spec, o Options) []Image {
	var images []Image
	for _, image := range []Image{
		{"installer", cmp.Or(spec.InstallerImage, o.InstallerImage, names.DefaultImage)},
		{"payload", spec.PayloadImage},
		{"runtime", spec.RuntimeImage},
		{"kernel", spec.GuestKernelImage},
		{"initrd", spec.GuestInitrdImage},
	} {
		if image.Reference != "" {
			images = append(images, image)
		}
	}
	return images
}
