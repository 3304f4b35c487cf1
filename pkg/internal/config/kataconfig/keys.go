package kataconfig

import (
	"cmp"
	_ "embed" // for keys.toml
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
)

//go:embed keys.toml
var keysText []byte

// keyTable holds the keys of one shim's configuration by section, such as "hypervisor", and then by name.
type keyTable map[string]map[string]key

// key says what a shim accepts for one key.
type key struct {
	// Type is empty if it is unknown, and Values if any of that type will do.
	Type   valueType `toml:"type"`
	Values []string  `toml:"values"`
	// ValuesIn is set if Values are known only for that release, with QEMU.
	ValuesIn string `toml:"values_in"`
	// Since and Until are empty for a key that the oldest, or the newest, known release reads.
	Since string `toml:"since"`
	Until string `toml:"until"`
}

type knownKeys struct {
	Annotations []string `toml:"annotations"`
	Go          keyTable `toml:"go"`
	Rust        keyTable `toml:"rust"`
}

var known = sync.OnceValue(func() (all knownKeys) {
	if err := toml.Unmarshal(keysText, &all); err != nil {
		panic(fmt.Sprintf("keys.toml is part of the program: %v", err))
	}
	return all
})

func (k knownKeys) of(shim kata.Shim) keyTable {
	if shim.Rust {
		return k.Rust
	}
	return k.Go
}

// isReadBy is true for an unknown release.
func (k key) isReadBy(release kata.Release) bool {
	isAdded := release >= kata.ParseRelease(k.Since)
	isRemoved := k.Until != "" && release > kata.ParseRelease(k.Until)
	return release == 0 || isAdded && !isRemoved
}

// readers says which releases read a key that some do not.
func (k key) readers() string {
	if kata.ParseRelease(k.Since) > kata.NewestKnown {
		return "a Kata after " + kata.NewestKnown.String()
	}
	if k.Until == "" {
		return "Kata " + k.Since + " or later"
	}
	return "Kata " + cmp.Or(k.Since, kata.OldestKnown.String()) + " to " + k.Until
}

// keysOf returns the keys that a release of a shim reads, and those that its shipped file has.
func keysOf(shim kata.Shim, release kata.Release, shipped []byte) keyTable {
	all := keyTable{}
	for section, keys := range known().of(shim) {
		all[section] = maps.Clone(keys)
		maps.DeleteFunc(all[section], func(_ string, k key) bool { return !k.isReadBy(release) })
	}
	all.addSet(shipped)
	all.addMentioned(shipped)
	return all
}

// addSet takes the sections and keys that a shipped file sets. Where its value has another type than the table's, it wins.
func (t keyTable) addSet(shipped []byte) {
	// The keys are Kata's, of any release, so no type can describe them.
	var sections map[string]map[string]any
	_ = toml.Unmarshal(shipped, &sections) // Build reports a file that cannot be read.
	for section, table := range sections {
		if t[section] == nil {
			t[section] = map[string]key{}
		}
		for name, value := range settingsIn(section, table) {
			if listed, isListed := t[section][name]; !isListed || !listed.Type.accepts(value) {
				t[section][name] = key{Type: typeOf(value)}
			}
		}
	}
}

// settingsIn looks inside the named tables of a section such as [hypervisor.NAME].
func settingsIn(section string, table map[string]any) map[string]any {
	if section != "hypervisor" && section != "agent" {
		return table
	}
	all := map[string]any{}
	for _, named := range table {
		settings, _ := named.(map[string]any)
		maps.Copy(all, settings)
	}
	return all
}

var (
	tableLine = regexp.MustCompile(`^[#\s]*\[+([a-z]+)[a-z0-9_.-]*\]+\s*$`)
	keyLine   = regexp.MustCompile(`^[#\s]*([a-z][a-z0-9_]*)\s*=`)
)

// addMentioned takes the keys that a shipped file has only in a comment. Their types are not known.
func (t keyTable) addMentioned(shipped []byte) {
	section := ""
	for line := range strings.Lines(string(shipped)) {
		if match := tableLine.FindStringSubmatch(line); match != nil {
			section = match[1]
		} else if match := keyLine.FindStringSubmatch(line); match != nil && t[section] != nil {
			if _, listed := t[section][match[1]]; !listed {
				t[section][match[1]] = key{}
			}
		}
	}
}

// typeOf is the widest type that a value may stand for. It is empty for a list, whose items may be of any.
func typeOf(value any) valueType {
	for _, candidate := range []valueType{"string", "bool", "number", "table"} {
		if candidate.accepts(value) {
			return candidate
		}
	}
	return ""
}

// valueType is the type of a key's value.
type valueType string

// description reads on from "must be".
func (t valueType) description() string {
	return map[valueType]string{
		"string": "text in quotes", "bool": "true or false", "strings": `a list such as ["a", "b"]`, "table": "a table", "tables": "a list of tables",
		"count": "a whole number of zero or more, with no quotes", "integer": "a whole number, with no quotes", "number": "a number, with no quotes",
	}[t]
}

// accepts takes a value as the TOML parser gives it.
func (t valueType) accepts(value any) bool {
	var fits []valueType
	switch value := value.(type) {
	case string:
		fits = []valueType{"string"}
	case bool:
		fits = []valueType{"bool"}
	case float64:
		fits = []valueType{"number"}
	case int64:
		fits = []valueType{"number", "integer"}
		if value >= 0 {
			fits = append(fits, "count")
		}
	case map[string]any:
		fits = []valueType{"table"}
	case []any:
		item, isList := strings.CutSuffix(string(t), "s")
		return t == "" || isList && !slices.ContainsFunc(value, func(v any) bool { return !valueType(item).accepts(v) })
	}
	return t == "" || slices.Contains(fits, t)
}
