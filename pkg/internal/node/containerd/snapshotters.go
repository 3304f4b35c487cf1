package containerd

import (
	"cmp"
	"slices"
)

var (
	diffOrder        = key{"plugins", "io.containerd.service.v1.diff-service", "default"}
	erofsSnapshotter = key{"plugins", "io.containerd.snapshotter.v1.erofs"}
	erofsDiffer      = key{"plugins", "io.containerd.differ.v1.erofs"}
)

// erofsSettings are those that Kata needs of the erofs snapshotter, less those that the admin has chosen.
// Layers stay unmerged, because the Go shim can use no others.
func (p *planner) erofsSettings() []setting {
	settings := slices.DeleteFunc([]setting{
		// The transfer service unpacks only for the default snapshotter. Like pullSetting, this key has one spelling.
		{schema(3).imagesTable().with("use_local_image_pull"), true},
		// With a size, a container's writable layer is a block device too.
		{erofsSnapshotter.with("default_size"), "10G"},
		{erofsDiffer.with("mkfs_options"), []any{"-T0", "--mkfs-time", "--sort=none"}},
	}, func(s setting) bool { return p.current.at(s.key) != nil })
	// This concerns every pod, but the erofs differ passes any other snapshotter's layers on to the next.
	differs, isSet := p.current.at(diffOrder).([]any)
	if !isSet {
		differs = []any{"walking"}
	}
	if !slices.Contains(differs, any("erofs")) {
		settings = append(settings, setting{diffOrder, slices.Concat([]any{"erofs"}, differs)})
	}
	return settings
}

func (p *planner) defaultSnapshotter() string {
	configured, _ := p.hostValue(p.names.images.imagesTable().with("snapshotter")).(string)
	return cmp.Or(configured, "overlayfs")
}

// needNoSettings are the snapshotters that containerd, or k3s's, loads wherever the host's filesystem suits them.
var needNoSettings = []string{"overlayfs", "native", "btrfs", "zfs", "stargz", "fuse-overlayfs"}

// configuredSnapshotters lists those that the host's own configuration sets up.
func (p *planner) configuredSnapshotters() []string {
	names := slices.Clone(needNoSettings)
	for name, required := range map[string]string{"devmapper": "pool_name", "blockfile": "scratch_file"} {
		if value, _ := p.current.at(key{"plugins", "io.containerd.snapshotter.v1." + name, required}).(string); value != "" {
			names = append(names, name)
		}
	}
	for _, leaf := range p.current {
		if len(leaf.key) == 3 && leaf.key[0] == "proxy_plugins" && leaf.key[2] == "type" && leaf.value == "snapshot" {
			names = append(names, leaf.key[1])
		}
	}
	slices.Sort(names)
	return names
}
