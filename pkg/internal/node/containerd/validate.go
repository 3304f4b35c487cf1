package containerd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

func (p *planner) validate(ctx context.Context) error {
	if p.templates != nil {
		if template, _ := p.templateInUse(); template.present {
			if err := checkTemplate(template); err != nil {
				return err
			}
		}
	}
	for _, check := range []func() error{p.checkSettingsApply, p.checkLinks, p.checkDefaultsStay} {
		if err := check(); err != nil {
			return err
		}
	}
	// k0s merges by rules of its own, which containerd's dump would not show.
	if p.host.Binary == "" || p.host.Layout == distro.MergedSnippets {
		return nil
	}
	err := p.compareDumps(ctx)
	p.confirmed = err == nil
	if _, refused := errors.AsType[*ConfigError](err); err != nil && !refused && ctx.Err() == nil {
		p.warn("the new configuration was checked without `containerd config dump`, which could not be run: %v", err)
		return nil
	}
	return err
}

// checkSettingsApply loads the edited files by containerd's rules, and looks for each setting of ours.
func (p *planner) checkSettingsApply() error {
	edited, err := p.load(p.config, nil)
	if broken, ok := errors.AsType[*ConfigError](err); ok {
		return &ConfigError{broken.Path, "cannot be extended safely; write its inline tables as [tables]. With our lines it " + broken.Problem}
	} else if err != nil {
		return err
	}
	for _, s := range p.overridden(edited) {
		winner := edited.lastToMention(s.Key).name
		if !s.Key.Equal(debugLevel.Key) {
			return &ConfigError{winner, fmt.Sprintf("overrides %s, which has to be %s: take that key out of the file", s.Key, tomledit.Literal(s.Value))}
		}
		p.warn("containerd's log level stays as %s sets it", winner)
	}
	return nil
}

// entryPrefixes gives, by the name of a key that chooses a default, the kind of entry that its value names.
var entryPrefixes = map[string]string{"default_runtime_name": runtimeEntry, "snapshotter": proxyEntry}

// checkDefaultsStay refuses to take away the handler or snapshotter that the admin has made containerd's default.
// `containerd config dump` accepts such a configuration, but the CRI plugin does not load with it.
func (p *planner) checkDefaultsStay() error {
	edited, err := p.load(p.config, nil)
	if err != nil {
		return err
	}
	present, _ := p.loadUnedited() // The edits may repair a fault in these files.
	before, after := present.merged(p.replacesSections()), edited.merged(p.replacesSections())
	for _, name := range slices.Sorted(maps.Keys(after)) {
		leaf := after[name]
		prefix, choosesDefault := entryPrefixes[leaf.Key.Last()]
		if !choosesDefault || entryOf(leaf.Key) != "" {
			continue
		}
		entry := prefix + fmt.Sprint(leaf.Value)
		if before.hasEntry(entry) && !after.hasEntry(entry) {
			problem := fmt.Sprintf("sets %s to %s, which this change takes away, so containerd would run no pod: change that setting first",
				leaf.Key.Last(), tomledit.Literal(leaf.Value))
			return &ConfigError{edited.lastToMention(leaf.Key).name, problem}
		}
	}
	return nil
}

// compareDumps has the host's containerd confirm that it sees our handlers, and all else as before.
func (p *planner) compareDumps(ctx context.Context) error {
	edited, err := p.load(p.config, nil)
	if err != nil {
		return err
	}
	before, err := p.dump(ctx, p.baseline)
	if err != nil {
		return err
	}
	if len(p.added) == 0 {
		return nil
	}
	after, err := p.dump(ctx, edited)
	if err != nil {
		return err
	}
	newest, _ := after.at(key{"version"}).(int64)
	var ours []string
	for _, s := range p.added {
		if entry := entryOf(s.Key); entry != "" && entry != runcEntry {
			ours = append(ours, entry)
		}
		// Older releases leave some other keys out of their dumps.
		isAlwaysDumped := slices.Contains([]string{runtimeType, proxyAddress, disableAnnotations, discardLayers}, s.Key.Last())
		if isAlwaysDumped && !after.holds(setting{Key: p.asDumped(s.Key, schema(newest)), Value: s.Value}) {
			return &ConfigError{p.config, fmt.Sprintf("containerd %s would not load %s from it: "+
				"give every file the same `version`, as `containerd config migrate` does", p.host.Version.Text, s.Key)}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		old := before[name]
		changed := !after.holds(old)
		isIntended := isHostSetting(old.Key) || slices.Contains(ours, entryOf(old.Key))
		if changed && !isEmpty(old.Value) && !isIntended {
			return &ConfigError{p.config, fmt.Sprintf("with our handlers containerd would lose %s = %s: "+
				"give every file the same `version`, and keep the CRI settings in one file", name, tomledit.Literal(old.Value))}
		}
	}
	return nil
}

func (v values) hasEntry(entry string) bool {
	for _, leaf := range v {
		if entryOf(leaf.Key) == entry {
			return true
		}
	}
	return false
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	return isList && len(list) == 0 || reflect.ValueOf(value).IsZero()
}

// isHostSetting reports whether a key is one that we change on purpose outside our own tables.
func isHostSetting(k key) bool {
	return k.Equal(debugLevel.Key) || k.Equal(diffOrder) || slices.Contains([]string{"imports", disableAnnotations, discardLayers}, k.Last())
}

const dumpTimeout = time.Minute

// dump runs `containerd config dump` on a scratch copy of a chain, which the running containerd cannot see.
func (p *planner) dump(ctx context.Context, files chain) (values, error) {
	local, scratch, err := p.root.ScratchDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(local)
	for _, s := range files {
		name := filepath.Join(local, s.name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return nil, scratchError(err)
		}
		if err := os.WriteFile(name, []byte(rebased(s, scratch)), 0o600); err != nil {
			return nil, scratchError(err)
		}
	}

	ctx, cancel := context.WithTimeout(ctx, dumpTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := p.root.Command(ctx, p.host.Binary, "--config", path.Join(scratch, p.config), "config", "dump")
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(stderr.String(), scratch, "")), "\n")
		return nil, &ConfigError{p.config, "containerd refuses it, so it would not start; repair it: " + lines[len(lines)-1]}
	} else if err != nil {
		return nil, err
	}
	if len(output) == 0 {
		return nil, fmt.Errorf("%s printed nothing", p.host.Binary)
	}
	return decode(string(output))
}

// scratchError leaves out the path, which is not one that the host knows.
func scratchError(err error) error {
	return fmt.Errorf("making a scratch copy: %w", errors.Unwrap(err))
}

// rebased points a file's imports into the scratch directory.
func rebased(s source, scratch string) string {
	d := tomledit.Document{Text: s.content}
	d.ReplaceItems(isImports, func(entry string) string { return path.Join(scratch, importPath(s.name, entry)) })
	return d.Text
}
