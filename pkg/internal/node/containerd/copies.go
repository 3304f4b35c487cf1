package containerd

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// A tool such as NVIDIA's toolkit copies containerd's whole configuration into a file of its own, our handlers included.

func (f *file) isKataDeploys() bool { return strings.Contains(path.Base(f.path), "kata-deploy") }

// copiesIn names the installed handlers and snapshotters that a file defines without our marks.
func (p *planner) copiesIn(f *file) (entries []string) {
	if f.isKataDeploys() {
		return nil
	}
	for _, s := range f.Statements() {
		entry := entryOf(s.Key)
		name, isHandler := strings.CutPrefix(entry, runtimeEntry)
		leadsToOurShim := s.Value == typeByLink(name) || strings.HasPrefix(s.Value, hostpath.Kata+"/")
		isOurHandler := isHandler && s.Key.Last() == runtimeType && slices.Contains(p.want.Ours.Handlers, name)
		isProxyAddress := strings.HasPrefix(entry, proxyEntry) && s.Key.Last() == proxyAddress
		isOurProxy := isProxyAddress && s.Value != "" && slices.Contains(p.want.Ours.Sockets, s.Value)
		isOurs := isOurHandler && leadsToOurShim || isOurProxy
		if isOurs && !f.IsMarked(s) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// copiesAreCurrent reports whether containerd would see no difference between the files as they are and as planned.
// The copies then stay, because taking them out would cost a restart, and the tool would make them again.
func (p *planner) copiesAreCurrent() bool {
	present, errPresent := p.loadUnedited()
	planned, errPlanned := p.load(p.config, nil)
	if errPresent != nil || errPlanned != nil {
		return false
	}
	before, after := p.inEffect(present), p.inEffect(planned)
	for _, leaf := range after {
		if !before.holds(leaf) {
			return false
		}
	}
	for _, leaf := range before {
		// A copy also spells out containerd's defaults for the handler. Of our keys, only the snapshotter can be absent.
		entryStays := entryOf(leaf.Key) != "" && after.hasEntry(entryOf(leaf.Key))
		isDefault := entryStays && (leaf.Key.Last() != "snapshotter" || isEmpty(leaf.Value))
		if !isDefault && after.at(leaf.Key) == nil {
			return false
		}
	}
	return true
}

// inEffect is the merged configuration, less its imports and the tables that containerd ignores.
func (p *planner) inEffect(files chain) values {
	merged := files.merged(p.replacesSections())
	maps.DeleteFunc(merged, func(name string, leaf setting) bool {
		return strings.EqualFold(name, "imports") || p.schema >= 3 && leaf.Key.Under(schema(2).criTable())
	})
	return merged
}
