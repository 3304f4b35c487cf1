package kataconfig

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// Target is the Kata that will read a user's TOML, as far as it is known.
type Target struct {
	Shim    kata.Shim
	Release kata.Release
	// Shipped is the payload's configuration for the shim. It is nil away from a node.
	Shipped []byte
}

// Findings are what is wrong with a user's TOML. With a fault, the shim fails every pod.
type Findings struct{ Faults, Warnings []string }

func (f *Findings) add(isFault bool, format string, args ...any) {
	if isFault {
		f.Faults = append(f.Faults, fmt.Sprintf(format, args...))
	} else {
		f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
	}
}

type checker struct {
	Target
	Findings
	keys keyTable
	// hypervisor names the shim's own table, and is empty if that is unknown.
	hypervisor string
}

// Check holds a drop-in against the keys that the shim reads. The error is the TOML parser's.
func Check(text []byte, target Target) (Findings, error) {
	// The keys are the user's, so no type can describe them.
	var sections map[string]any
	if err := toml.Unmarshal(text, &sections); err != nil {
		return Findings{}, err
	}
	c := checker{Target: target, keys: keysOf(target.Shim, target.Release, target.Shipped), hypervisor: target.Shim.Hypervisor()}
	if name, err := hypervisorName(target.Shipped); err == nil {
		c.hypervisor = name
	}
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		table, isTable := sections[section].(map[string]any)
		switch {
		case c.keys[section] == nil:
			c.add(false, "Kata has no top-level %q: put settings under a table such as [hypervisor.%s], [agent.kata] or [runtime]",
				section, cmp.Or(c.hypervisor, "qemu"))
		case !isTable:
			c.add(true, "%s has the wrong type: it must be a table", section)
		case section == "hypervisor":
			c.checkNamedTables(section, c.hypervisor, table)
		case section == "agent":
			c.checkNamedTables(section, "kata", table)
		default:
			c.checkKeys(section, section, table)
		}
	}
	if len(c.Faults) == 0 {
		c.checkGuest(text)
	}
	return c.Findings, nil
}

// checkNamedTables checks a section such as [hypervisor.NAME], in which only one name is right.
func (c *checker) checkNamedTables(section, own string, tables map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		table, isTable := tables[name].(map[string]any)
		switch {
		case !isTable:
			c.add(true, "%s.%s has the wrong type: %[1]s holds only tables, so put it under [%[1]s.%[3]s]", section, name, cmp.Or(own, "NAME"))
		case own != "" && name != own:
			// runtime-rs looks for the files of each hypervisor that has a table, even an empty one.
			failsPods := section == "hypervisor" && (len(table) > 0 || c.Shim.Rust)
			c.add(failsPods, "the shim %s does not run the %s %q: use [%[2]s.%[4]s]", c.Shim.Name, section, name, own)
		default:
			c.checkKeys(section, section+"."+name, table)
		}
	}
}

func (c *checker) checkKeys(section, heading string, table map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		text, _ := table[name].(string)
		isRelativePath := slices.Contains(fileKeys, name) && text != "" && !path.IsAbs(text)
		k, isRead := c.keys[section][name]
		switch {
		case !isRead:
			c.unknownKey(section, heading, name)
		case !k.Type.accepts(table[name]):
			c.add(true, "%s in [%s] has the wrong type: it must be %s", name, heading, k.Type.description())
		case len(k.Values) > 0 && !slices.Contains(k.Values, text):
			nearest, _ := spelling.Nearest(text, k.Values)
			c.add(c.knowsValues(section, k), "%s in [%s] cannot be %q: the nearest value is %q", name, heading, text, nearest)
		case isRelativePath && c.Shim.NeedsKVM():
			c.add(true, "%s in [%s] must be an absolute path, not %q", name, heading, text)
		}
	}
}

// fileKeys name the files that a guest starts from. The shim looks for a relative path in the pod's bundle.
var fileKeys = []string{"path", "kernel", "image", "initrd", "firmware"}

// knowsValues reports whether the shim is sure to refuse a value that a key does not list.
func (c *checker) knowsValues(section string, k key) bool {
	if k.ValuesIn == "" {
		return c.Release.IsInTables()
	}
	return c.Release == kata.ParseRelease(k.ValuesIn) && (section != "hypervisor" || c.hypervisor == "qemu")
}

func (c *checker) unknownKey(section, heading, name string) {
	nearest, isTypo := spelling.Nearest(name, slices.Sorted(maps.Keys(c.keys[section])))
	fix := "the nearest is " + nearest
	if other, isOtherRelease := known().of(c.Shim)[section][name]; isOtherRelease {
		fix = "only " + other.readers() + " reads it, so remove it"
	} else if home := c.sectionOf(name); home != "" {
		fix = "move it to the " + home + " table"
	} else if isTypo {
		fix = "did you mean " + nearest + "?"
	}
	// The Go shim refuses an unknown key in these two sections. Anywhere else, both shims ignore one.
	isRefused := !c.Shim.Rust && (section == "hypervisor" || section == "agent")
	// A release that is newer than our table may read a key that its file never mentions.
	looksMistaken := isTypo || c.sectionOf(name) != ""
	isSure := c.Release.IsInTables() || c.Shipped != nil && looksMistaken
	outcome := "has no effect"
	switch {
	case isRefused && isSure:
		outcome = "would fail every pod"
	case isRefused && c.Release > kata.NewestKnown:
		outcome = "fails every pod, unless Kata " + c.Release.String() + " reads it"
	case isRefused:
		outcome = "fails every pod, unless this Kata is newer than " + kata.NewestKnown.String() + " and reads it"
	}
	c.add(isRefused && isSure, "%q in [%s] is not a key that the shim knows, and %s: %s", name, heading, outcome, fix)
}

// sectionOf is empty if no section has a key.
func (c *checker) sectionOf(name string) string {
	for _, section := range slices.Sorted(maps.Keys(c.keys)) {
		if _, found := c.keys[section][name]; found {
			return section
		}
	}
	return ""
}

// checkGuest looks at what a drop-in, whose types are right, does to the guest's boot.
func (c *checker) checkGuest(dropIn []byte) {
	user, err := load(c.hypervisor, dropIn)
	if err != nil {
		c.add(true, "a value has the wrong type: %v", err)
		return
	}
	switch {
	case text(user.Initrd) != "" && text(user.Image) != "":
		c.add(true, "%s", bothGuestRoots)
	case c.Shipped != nil:
		// Build checks the two together, with the other drop-ins.
	case text(user.Initrd) != "" && user.Image == nil && c.Shim.MayBootImage(c.Release):
		c.add(c.Shim.AlwaysBootsImage(c.Release), `the payload sets image, and Kata refuses to have initrd too: add image = ""`)
	}
	if user.KernelParams != nil {
		c.checkKernelParams(strings.Fields(*user.KernelParams))
	}
}

func (c *checker) checkKernelParams(words []string) {
	shipped := c.Shim.VitalKernelParams(c.Release)
	if settings, err := load(c.hypervisor, c.Shipped); c.Shipped != nil && err == nil {
		shipped = strings.Fields(text(settings.KernelParams))
	}
	count := func(words []string, word string) (n int) {
		name, _, _ := strings.Cut(word, "=")
		for _, other := range words {
			if otherName, _, _ := strings.Cut(other, "="); otherName == name {
				n++
			}
		}
		return n
	}
	// A parameter that the payload gives once, and the user another value, is changed on purpose.
	dropped := slices.DeleteFunc(slices.Clone(shipped), func(word string) bool {
		return slices.Contains(words, word) || count(shipped, word) == 1 && count(words, word) > 0
	})
	if len(dropped) > 0 {
		c.add(false, "kernel_params replaces the payload's, and drops %s: repeat what the guest needs", strings.Join(dropped, " "))
	}
}

// CheckAnnotation says why an entry of enable_annotations allows nothing, or returns "".
func CheckAnnotation(entry string, shipped []string) string {
	// Kata takes an entry as a regular expression that may match anywhere in the name.
	pattern, err := regexp.Compile(entry)
	if slices.Contains(shipped, entry) || err == nil && slices.ContainsFunc(known().Annotations, pattern.MatchString) {
		return ""
	}
	nearest, _ := spelling.Nearest(entry, known().Annotations)
	return fmt.Sprintf("%q is no setting that Kata up to %s lets a pod change: the nearest is %s", entry, kata.NewestKnown, nearest)
}
