package containerd

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

const (
	dropInName = "99-ccruntime.toml"
	// dropInPattern is what we import. It is a glob because containerd does not
	// start if a file that is imported by name is missing.
	dropInPattern = "*-ccruntime.toml"
	dropInNote    = "# Written by ccruntime, which replaces or deletes this file. Edit the CcRuntime instead."
	skeletonNote  = "# Created by ccruntime, which deletes this file again unless you add to it."
	baseCall      = `{{ template "base" . }}`
)

// isOurImport also knows the drop-in by its name, as `containerd config dump` lists it in a configuration that someone saves.
func isOurImport(entry string) bool {
	return path.Base(entry) == dropInPattern || path.Base(entry) == dropInName
}

// skeleton is the start of a file that we create, and that the admin may add to later.
func skeleton(line string) string { return skeletonNote + "\n" + line + "\n" }

func isSkeleton(text string) bool {
	return text == skeleton(baseCall) || text == skeleton("version = 2") || text == skeleton("version = 3")
}

// dropInDirs lists where our drop-in may be.
func (p *planner) dropInDirs() []string {
	dir := path.Dir(p.config)
	switch p.host.Layout {
	case distro.GoTemplate:
		return []string{path.Join(dir, rancherStem(3)+".d"), path.Join(dir, rancherStem(2)+".d")}
	case distro.MergedSnippets:
		return []string{p.host.Source}
	default:
		return []string{path.Join(dir, "conf.d")}
	}
}

func (p *planner) writeDropIn(dir string, settings []setting) (err error) {
	p.added = append(p.added, settings...)
	p.dropIn, err = p.newDropIn(dir, settings)
	return err
}

// newDropIn gives the drop-in the configuration's version. With any other, containerd
// would drop the host's CRI settings or refuse the file.
func (p *planner) newDropIn(dir string, settings []setting) (*file, error) {
	f, err := p.open(path.Join(dir, dropInName))
	if err != nil {
		return nil, err
	}
	tables := strings.ReplaceAll("\n"+strings.Join(tomledit.TableLines(settings), "\n"), "\n[", "\n\n[")
	f.write(fmt.Sprintf("%s\nversion = %d%s\n", dropInNote, p.schema, tables))
	return f, nil
}

var declaresSchema3 = regexp.MustCompile(`(?m)^\s*version\s*=\s*3\b`)

// predictMerge imitates k0s's merging with a file that imports all the snippets.
func (p *planner) predictMerge() error {
	f, err := p.open(p.config)
	if err != nil {
		return err
	}
	version := p.defaultSchema()
	if !p.host.Version.Known() && declaresSchema3.MatchString(f.Text) {
		version = 3
	}
	f.generated = true
	f.write(fmt.Sprintf("version = %d\nimports = [%s]\n", version, tomledit.Quote(path.Join(p.host.Source, "*.toml"))))
	return nil
}
