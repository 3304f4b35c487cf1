package containerd

import (
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

// Another tool's file may load after our drop-in and repeat a default that we change. That file is generated, so we leave it alone.

// lateDropInDir is outside the directories that a host imports from.
func (p *planner) lateDropInDir() string { return path.Join(path.Dir(p.config), "ccruntime.d") }

// overridden lists our settings that the edited files do not end up with.
func (p *planner) overridden(edited chain) []setting {
	return slices.DeleteFunc(slices.Clone(p.added), edited.merged(p.replacesSections()).holds)
}

// essentialOverridden leaves out the log level, which the host may keep. finish reports files that do not load.
func (p *planner) essentialOverridden() (chain, []setting) {
	edited, err := p.load(p.config, nil)
	if err != nil {
		return nil, nil
	}
	return edited, slices.DeleteFunc(p.overridden(edited), func(s setting) bool { return s.Key.Equal(debugLevel.Key) })
}

// repeatLate repeats overridden settings in a file that our drop-in imports.
// containerd loads an import's own imports after all the files beside that import.
func (p *planner) repeatLate() error {
	_, lost := p.essentialOverridden()
	if len(lost) == 0 || p.dropIn == nil || p.host.Layout == distro.MergedSnippets {
		return nil
	}
	p.dropIn.addImport(path.Join(p.lateDropInDir(), dropInPattern))
	_, err := p.newDropIn(p.lateDropInDir(), lost)
	return err
}

// noteForcedSettings adds to forcedBy the host settings that are overridden even so, and reports whether there was a new one.
func (p *planner) noteForcedSettings() (found bool) {
	edited, lost := p.essentialOverridden()
	for _, s := range lost {
		if name := s.Key.String(); entryOf(s.Key) == "" && p.forcedBy[name] == "" {
			p.forcedBy[name], found = edited.lastToMention(s.Key).name, true
		}
	}
	return found
}
