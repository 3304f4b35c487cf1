package measure

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
)

// line is a kernel command line, in words.
type line []string

func parseLine(text string) line { return kataconfig.SplitCommandLine(text) }

// values lists those of a parameter. Like the kernel, it ignores quotes, and takes a dash in a name for an underscore.
func (l line) values(name string) (values []string) {
	for _, word := range l {
		given, value, _ := strings.Cut(strings.ReplaceAll(word, `"`, ""), "=")
		if strings.ReplaceAll(given, "-", "_") == strings.ReplaceAll(name, "-", "_") {
			values = append(values, value)
		}
	}
	return values
}

// otherPrograms are the parameters that have the guest start something else than Kata's agent. After "--" come the arguments of init.
var otherPrograms = []string{"init", "rdinit", "systemd.run", "systemd.wants", "systemd.debug_shell", "--"}

// check refuses a line under which the guest may run what is not measured.
func (l line) check() error {
	const fix = "remove that from the class's kernel_params; if it is not there, do not trust the line's source"
	for _, name := range otherPrograms {
		if len(l.values(name)) > 0 {
			return fmt.Errorf("the kernel command line has %s, which starts another program than the guest's own init: %s", name, fix)
		}
	}
	if slices.ContainsFunc(l.values("systemd.unit"), func(unit string) bool { return unit != "kata-containers.target" }) {
		return errors.New("the kernel command line has another systemd.unit than Kata's: " + fix)
	}
	for _, name := range []string{"root", "dm-mod.create", "rootfs_verity.scheme", "rootfs_verity.hash"} {
		if len(l.values(name)) > 1 {
			return fmt.Errorf("the kernel command line has a second %s, which would replace the guest's root filesystem: %s", name, fix)
		}
	}
	return nil
}

// verityRoot matches a table of one device that has no options, since an option can have the kernel ignore corruption.
var verityRoot = regexp.MustCompile(`^[\w-]+,,,ro,0 \d+ verity 1 [^\s,;]+ [^\s,;]+ \d+ \d+ \d+ \d+ sha256 \w+ \w+$`)

// hasVerity reports whether the kernel checks the root filesystem against a hash on the line. Before Kata 3.27 its initramfs did so.
func (l line) hasVerity(mayUseInitramfs bool) bool {
	if tables := l.values("dm-mod.create"); len(tables) == 1 {
		return verityRoot.MatchString(tables[0]) && slices.Equal(l.values("root"), []string{"/dev/dm-0"})
	}
	return mayUseInitramfs && slices.Equal(l.values("rootfs_verity.scheme"), []string{"dm-verity"}) && len(l.values("rootfs_verity.hash")) == 1
}

// checkVerity wants each of the guest's images bound to the line by its own hash, because nothing else measures it.
func (l line) checkVerity(guest kataconfig.Guest) error {
	if guest.Image == "" {
		return nil
	}
	root, extensions := guest.Verity()
	usesInitramfs := root == "" && len(line(guest.KernelParams()).values("rootfs_verity.hash")) > 0
	if root == "" && !usesInitramfs {
		return errors.New("its guest image has no dm-verity, so no measurement covers what it runs: use a payload whose configuration has kernel_verity_params")
	}
	hasHash := usesInitramfs || strings.HasSuffix(strings.Join(l.values("dm-mod.create"), ""), " "+root)
	if !l.hasVerity(usesInitramfs) || !hasHash {
		return fmt.Errorf("the kernel command line does not have dm-verity check the root filesystem against this payload's hash and salt (%s): "+
			"if the line is from another revision, replace its values with these; if not, do not trust its source", root)
	}
	for _, extension := range extensions {
		if !strings.Contains(extension.VerityParams, "root_hash=") {
			return fmt.Errorf("its extension image %s has no dm-verity, so no measurement covers it: use a payload that has its verity_params", extension.Name)
		}
		if name := "kata.extension." + extension.Name + ".verity_params"; !slices.Equal(l.values(name), []string{extension.VerityParams}) {
			return fmt.Errorf("the kernel command line needs %s=%s once, or dm-verity does not check that image", name, extension.VerityParams)
		}
	}
	return nil
}

// checkHas wants the words that the class's configuration puts on the line.
func (l line) checkHas(wanted []string) error {
	var missing []string
	for _, word := range wanted {
		name, _, _ := strings.Cut(word, "=")
		switch {
		case slices.Contains(l, word), slices.Contains(l, strings.TrimSuffix(word, "=")):
		case strings.Contains(word, "@"):
			// A proxy's address may hold a password, and so is not quoted.
			missing = append(missing, "the class's "+name)
		default:
			missing = append(missing, word)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the kernel command line is not that of this class and payload, because it lacks %s: "+
			"if it is from another revision, add these; if not, do not trust its source", strings.Join(missing, " and "))
	}
	return nil
}

var cpuLimit = regexp.MustCompile(`(^| )nr_cpus=\d+`)

// withCPULimit has nr_cpus follow the number of vCPUs, as Kata's Go shim before 3.32 does.
func withCPULimit(commandLine string, vcpus int) string {
	return cpuLimit.ReplaceAllString(commandLine, "${1}nr_cpus="+strconv.Itoa(vcpus))
}
