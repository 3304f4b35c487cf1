package containerd

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

// rancherStem begins the names of k3s's and RKE2's template and drop-in directory.
func rancherStem(version schema) string {
	if version >= 3 {
		return "config-v3.toml"
	}
	return "config.toml"
}

// cleanTemplates removes our lines from the templates and, in memory, from the rendered file.
// Making the same edits to that file predicts what k3s renders next.
func (p *planner) cleanTemplates() error {
	p.templates = map[schema]*file{}
	for _, version := range []schema{2, 3} {
		f, err := p.open(path.Join(path.Dir(p.config), rancherStem(version)+".tmpl"))
		if err != nil {
			return err
		}
		p.templates[version] = f
	}
	rendered, err := p.open(p.config)
	if err != nil {
		return err
	}
	rendered.generated = true

	inUse, version := p.templateInUse()
	// A copy of a rendered file may be of either schema, whatever its name.
	if own, ok := inUse.Find(func(s statement) bool { return s.Key.Equal(key{"version"}) && s.Value != "" }); ok {
		version = 2
		if own.Value == "3" {
			version = 3
		}
	}
	if !rendered.present {
		rendered.write(assumedBase(version))
		p.renderedIsAssumed = true
	}
	for _, f := range p.templates {
		p.cleanFile(f)
	}
	p.hadTemplate = inUse.Text != inUse.original
	// After a template is added or deleted, and until the next start, the rendered file is of another schema.
	if (version == 3) != declaresSchema3.MatchString(rendered.Text) && (inUse.existed || p.host.Version.Known()) {
		rendered.write(assumedBase(version))
		p.renderedIsAssumed = true
	}
	return nil
}

// templateInUse is the template that k3s reads, or would read if it existed. A version 3
// template hides the older one, so we never create it where the older one exists.
func (p *planner) templateInUse() (*file, schema) {
	version := p.defaultSchema()
	switch {
	case p.templates[3].existed && !p.host.Version.Before(2, 0):
		version = 3
	case p.templates[2].existed:
		version = 2
	case !p.host.Version.Known():
		if rendered, err := p.open(p.config); err == nil && declaresSchema3.MatchString(rendered.original) {
			version = 3
		}
	}
	return p.templates[version], version
}

// assumedBase is the part of the built-in template that affects us, and that every release has.
func assumedBase(version schema) string {
	settings := []setting{{Key: version.imagesTable().With(disableAnnotations), Value: true}, version.runcSetting()}
	return fmt.Sprintf("version = %d\n%s\n", version, strings.Join(tomledit.TableLines(settings), "\n"))
}

func (p *planner) addToRancher(handlers []Handler) error {
	template, version := p.templateInUse()
	rendered := p.baseline[0]
	dir := path.Join(path.Dir(p.config), rancherStem(version)+".d")
	imported := !p.replacesSections() && p.baseline.covers(path.Join(dir, dropInName))
	if imported && !p.hadTemplate {
		if settings := p.settingsFor(handlers); len(settings) > 0 {
			return p.writeDropIn(dir, settings)
		}
		return nil
	}

	// A table of the base template cannot be declared again, and the template's own logic may lose or repeat a key.
	needsImport := func(s setting) bool {
		inBase := rendered.Declares(s.Key.Parent()) && !template.Declares(s.Key.Parent())
		return inBase || entryOf(s.Key) == "" && !p.templateWouldKeep(template, s)
	}
	// If the template starts by trimming white space, its first line would join the comment that ends our line.
	startsByTrimming := strings.HasPrefix(strings.TrimSpace(template.Text), "{{-")
	canAddImport := !p.replacesSections() && len(rendered.imports) == 0 && !startsByTrimming
	canImport := imported || canAddImport
	if !canImport {
		handlers = p.withoutImport(handlers, needsImport)
	}
	settings := p.settingsFor(handlers)
	if len(settings) == 0 {
		return nil
	}
	var direct, overrides []setting
	for _, s := range settings {
		if needsImport(s) {
			overrides = append(overrides, s)
		} else {
			direct = append(direct, s)
		}
	}
	if !template.present {
		if !p.host.HasBaseTemplate() {
			return &distro.UnsupportedError{Name: p.host.Name + " with containerd " + p.host.Version.Text,
				Advice: "it has no base template to extend; upgrade it to 1.26.8, 1.27.5, 1.28.1 or later, or copy its config.toml to " + template.path}
		}
		template.write(skeleton(baseCall))
	}
	p.setIn(template, direct)
	rendered.Set(direct)
	if len(overrides) == 0 {
		return nil
	}
	if !imported {
		// containerd ignores this key's case. With a capital letter it does not duplicate
		// the one that a newer base brings, which then wins and covers our file too.
		line := "Imports = [" + tomledit.Quote(path.Join(dir, dropInPattern)) + "]"
		template.Prepend(line)
		rendered.Prepend(line)
	}
	return p.writeDropIn(dir, overrides)
}

// withoutImport drops the settings that only an import could change, and the handlers that need them.
func (p *planner) withoutImport(handlers []Handler, needsImport func(setting) bool) []Handler {
	if p.want.Debug && needsImport(debugLevel) {
		p.want.Debug = false
		p.warn("containerd's log level stays as it is, because %s's template sets [debug]", p.host.Name)
	}
	return slices.DeleteFunc(handlers, func(h Handler) bool {
		needs := p.hostSettings([]Handler{h})
		at := slices.IndexFunc(needs, needsImport)
		if at >= 0 {
			p.leaveOut(h, fmt.Sprintf("%s's template decides %s and does not import our drop-in: "+
				"use a release with containerd 2 (1.31.6 or newer) and leave `imports` out of a custom template", p.host.Name, needs[at].Key.Last()))
		}
		return at >= 0
	})
}
