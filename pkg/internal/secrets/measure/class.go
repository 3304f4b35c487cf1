package measure

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/snp"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Class is an SEV-SNP class whose images cannot change.
type Class struct {
	nodespec.Class
	// Spec has only this class.
	Spec nodespec.Spec
}

// FindClass picks a class by name. The name may be empty if the CcRuntime has just one SEV-SNP class.
func FindClass(resolved resolve.Resolved, name string) (Class, error) {
	spec := resolved.Spec
	if resolved.Custom {
		return Class{}, errors.New("a custom payload installs its own files: give them with --firmware and --kernel")
	}
	var names []string
	spec.Classes = nil
	for _, class := range resolved.Spec.Classes {
		switch tee := class.Shim().TEE; {
		case tee == result.SNP:
			names = append(names, class.Name)
			if name == "" || name == class.Name {
				spec.Classes = append(spec.Classes, class)
			}
		case tee == result.TDX && name == class.Name:
			return Class{}, fmt.Errorf("%s is a TDX class, whose values cannot be computed here: "+
				"read them on a machine that you trust, and give them to `ccruntime trustee --tdx`", name)
		}
	}
	switch {
	case len(names) == 0:
		return Class{}, errors.New("it has no SEV-SNP class, such as kata-qemu-snp, and only those can be measured")
	case len(spec.Classes) != 1:
		return Class{}, fmt.Errorf("--class must name one of its SEV-SNP classes: %s", strings.Join(names, ", "))
	}
	var loose []error
	for _, image := range [][2]string{
		{"payloadImage", spec.PayloadImage},
		{"runtimeImage", spec.RuntimeImage},
		{"guestKernelImage", spec.GuestKernelImage},
		{"guestInitrdImage", spec.GuestInitrdImage},
	} {
		if field, reference := image[0], image[1]; reference != "" && !strings.Contains(reference, "@") {
			loose = append(loose, fmt.Errorf("spec.config.%s: a tag can move, so its guest cannot be measured: "+
				"name the image by digest, as in %s@sha256:DIGEST", field, reference))
		}
	}
	return Class{spec.Classes[0], spec}, errors.Join(loose...)
}

// Files are those that a node would get.
type Files interface {
	ReadFile(name string) ([]byte, error)
	Glob(pattern string) []string
	// Require unpacks the components with the paths that a configuration names, as the installer does.
	Require(names []string) error
}

// Measure reads the files that the class boots. It refuses a command line that the class cannot have.
func (c Class) Measure(files Files, launch Launch) (Report, error) {
	boot, err := c.boot(files)
	if err != nil {
		return Report{}, fmt.Errorf("%s: %w", c.Name, err)
	}
	if missing := missingWords(boot, launch.CommandLine); len(missing) > 0 {
		return Report{}, fmt.Errorf("--cmdline is not that of %s with this payload, because it lacks %s: "+
			"if it is from another revision, replace its values with these; if not, do not trust its source", c.Name, strings.Join(missing, " and "))
	}
	var contents [3][]byte
	for i, name := range []string{boot.Firmware, boot.Kernel, boot.Initrd} {
		if name == "" {
			continue
		}
		contents[i], err = files.ReadFile(name)
		if err != nil {
			return Report{}, fmt.Errorf("%s: %w: if the nodes have that file, give the guest with --firmware and --kernel", c.Name, err)
		}
	}
	guest, err := snp.NewGuest(contents[0], contents[1], contents[2])
	if err != nil {
		return Report{}, fmt.Errorf("the firmware of %s, %q: %w", c.Name, boot.Firmware, err)
	}
	report := launch.Measure(guest)
	report.Class, report.Payload = c.Name, c.Spec.PayloadImage
	return report, nil
}

// boot makes the class's Kata configuration as a node would.
func (c Class) boot(files Files) (kataconfig.Boot, error) {
	in, shipped := kataconfig.InputFor(c.Spec, c.Class), c.Shim().ShippedConfig()
	in.Release = c.Spec.KataRelease()
	var err error
	in.Shipped, err = files.ReadFile(shipped)
	if err != nil {
		return kataconfig.Boot{}, fmt.Errorf("%w: use a payload that has the shim %s", err, c.Shim().Name)
	}
	for _, name := range files.Glob(kataconfig.DropInDir(shipped) + "/*.toml") {
		in.ShippedDropIns[path.Base(name)], err = files.ReadFile(name)
		if err != nil {
			return kataconfig.Boot{}, err
		}
	}
	config, err := kataconfig.Build(in)
	if err != nil {
		return kataconfig.Boot{}, err
	}
	return config.Boot, files.Require(config.Required)
}

var verityHash = regexp.MustCompile(`\b(root_hash|salt)=(\w+)`)

// missingWords lists what the class's files put on the command line, and this one lacks.
// The guest's root filesystem is measured only through its hash there.
func missingWords(boot kataconfig.Boot, commandLine string) (missing []string) {
	words := strings.Fields(commandLine)
	for word := range strings.FieldsSeq(boot.KernelParams) {
		if slices.Contains(words, word) {
			continue
		}
		// A proxy's address may hold a password, and so is not quoted.
		if strings.Contains(word, "@") {
			name, _, _ := strings.Cut(word, "=")
			missing = append(missing, "the class's "+name)
		} else {
			missing = append(missing, word)
		}
	}
	for _, params := range boot.Verity {
		for _, hash := range verityHash.FindAllStringSubmatch(params, -1) {
			if !strings.Contains(commandLine, hash[2]) {
				missing = append(missing, "the dm-verity values "+params)
				break
			}
		}
	}
	return missing
}
