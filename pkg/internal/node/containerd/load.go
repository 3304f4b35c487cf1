package containerd

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

// values holds a TOML document's leaves by their full key. containerd's
// configuration has no fixed type: each plugin brings its own.
type values map[string]setting

func decode(text string) (values, error) {
	var tree map[string]any
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(text, tomledit.ByteOrderMark)), &tree); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, err
	}
	leaves := values{}
	leaves.add(nil, tree)
	return leaves, nil
}

func (v values) add(table key, tree map[string]any) {
	for name, value := range tree {
		k := table.With(name)
		if inner, ok := value.(map[string]any); ok {
			v.add(k, inner)
		} else {
			v[k.String()] = setting{Key: k, Value: value}
		}
	}
}

func (v values) at(k key) any { return v[k.String()].Value }

func (v values) has(table key) bool {
	for _, leaf := range v {
		if leaf.Key.Under(table) {
			return true
		}
	}
	return false
}

// source is a file as containerd loads it.
type source struct {
	*file
	// name is the path by which it was reached; relative imports start from there.
	name string
	// content is its text when it was loaded.
	content string
	values  values
	// imports holds absolute paths and patterns.
	imports []string
}

// chain is a configuration's files in the order in which containerd loads them.
type chain []source

// load follows imports as containerd does. visit, if given, may change each file first.
// With an error it returns the files that it had loaded until then.
func (w *workspace) load(config string, visit func(*file)) (chain, error) {
	var loaded chain
	for pending := []string{config}; len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		f, err := w.open(name)
		if err != nil {
			return loaded, err
		}
		if slices.ContainsFunc(loaded, func(s source) bool { return s.file == f }) {
			continue
		}
		if !f.present && name != config {
			return loaded, &ConfigError{name, "is imported but does not exist, so containerd would not start: create it, or take it out of the imports"}
		}
		if visit != nil {
			visit(f)
		}
		s, err := newSource(name, f)
		if err != nil {
			return loaded, err
		}
		loaded = append(loaded, s)
		for _, entry := range s.imports {
			if isPattern(entry) {
				pending = append(pending, w.glob(entry)...)
			} else {
				pending = append(pending, entry)
			}
		}
	}
	return loaded, nil
}

func newSource(name string, f *file) (source, error) {
	leaves, err := decode(f.Text)
	if err != nil {
		return source{}, &ConfigError{name, fmt.Sprintf("is not valid TOML (%v), so containerd would not start: repair it", err)}
	}
	return source{file: f, name: name, content: f.Text, values: leaves, imports: f.importPaths(name)}, nil
}

// importPaths returns the absolute paths and patterns that a file imports when it is loaded from name.
func (f *file) importPaths(name string) (paths []string) {
	for _, statement := range f.Statements() {
		if isImports(statement) {
			paths = nil
			for _, entry := range statement.Items {
				paths = append(paths, importPath(name, entry.Value))
			}
		}
	}
	return paths
}

func isPattern(entry string) bool { return strings.Contains(entry, "*") }

func importPath(parent, entry string) string {
	if path.IsAbs(entry) {
		return path.Clean(entry)
	}
	return path.Join(path.Dir(parent), entry)
}

// covers reports whether a file of that name would be loaded.
func (c chain) covers(name string) bool {
	for _, s := range c {
		for _, entry := range s.imports {
			if matched, _ := path.Match(entry, name); matched && isPattern(entry) {
				return true
			}
		}
	}
	return false
}

// schema is the version by which containerd reads the whole chain: the last
// one declared, or from 2.3 on the root file's.
func (c chain) schema(binary distro.Version) (schema, error) {
	version, from := int64(1), c[0].name
	for i, s := range c {
		if value := s.values.at(key{"version"}); value != nil && (i == 0 || !binary.AtLeast(2, 3)) {
			number, ok := value.(int64)
			if !ok || number < 0 || number > int64(newestSchema) {
				return 0, &ConfigError{s.name,
					fmt.Sprintf("has version = %s, and this release knows versions 1 to %d: upgrade ccruntime", tomledit.Literal(value), newestSchema)}
			}
			version, from = max(number, 1), s.name
		}
	}
	tooOldFor3 := version == 3 && binary.Before(2, 0)
	tooOldFor4 := version == 4 && binary.Before(2, 3)
	if tooOldFor3 || tooOldFor4 {
		return 0, &ConfigError{from,
			fmt.Sprintf("has version = %d, which containerd %s cannot read: upgrade containerd or lower the version", version, binary.Text)}
	}
	return schema(version), nil
}

// merged is the configuration that containerd gets from the chain. Before 2.0 a file replaces each plugin's section that it mentions.
func (c chain) merged(wholeSections bool) values {
	all := values{}
	for _, s := range c {
		if wholeSections {
			maps.DeleteFunc(all, func(_ string, leaf setting) bool {
				return len(leaf.Key) > 2 && leaf.Key[0] == "plugins" && s.mentions(leaf.Key[:2])
			})
		}
		maps.Copy(all, s.values)
	}
	return all
}

func (s source) mentions(table key) bool { return s.values.has(table) || s.Declares(table) }

// lastToMention is the file that decides a table; the root file if none does.
func (c chain) lastToMention(table key) source {
	for _, s := range slices.Backward(c) {
		if s.mentions(table) {
			return s
		}
	}
	return c[0]
}

// checkCRI refuses a containerd that no kubelet can be using, such as Docker's.
func (c chain) checkCRI() error {
	for _, s := range c {
		disabled, _ := s.values.at(key{"disabled_plugins"}).([]any)
		for _, version := range []schema{1, 2, 3} {
			if id := version.criTable()[1]; slices.ContainsFunc(disabled, func(name any) bool { return tomledit.Literal(name) == tomledit.Quote(id) }) {
				return &ConfigError{s.name, "lists " + id + " in disabled_plugins, so a kubelet cannot use this containerd: take it out of the list"}
			}
		}
	}
	return nil
}
