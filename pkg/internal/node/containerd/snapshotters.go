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
		{Key: schema(3).imagesTable().With("use_local_image_pull"), Value: true},
		// With a size, a container's writable layer is a block device too.
		{Key: erofsSnapshotter.With("default_size"), Value: "10G"},
		{Key: erofsDiffer.With("mkfs_options"), Value: []any{"-T0", "--mkfs-time", "--sort=none"}},
	}, func(s setting) bool { return p.current.at(s.Key) != nil })
	// This concerns every pod, but the erofs differ passes any other snapshotter's layers on to the next.
	differs, isSet := p.current.at(diffOrder).([]any)
	if !isSet {
		differs = []any{"walking"}
	}
	if !slices.Contains(differs, any("erofs")) {
		settings = append(settings, setting{Key: diffOrder, Value: slices.Concat([]any{"erofs"}, differs)})
	}
	return settings
}

func (p *planner) defaultSnapshotter() string {
	configured, _ := p.hostValue(p.names.images.imagesTable().With("snapshotter")).(string)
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
		isProxyType := len(leaf.Key) == 3 && leaf.Key[0] == "proxy_plugins" && leaf.Key[2] == "type"
		if isProxyType && leaf.Value == "snapshot" {
			names = append(names, leaf.Key[1])
		}
	}
	slices.Sort(names)
	return names
}
