package containerd

import (
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// schema is a configuration file's version.
type schema int

const newestSchema schema = 4

func (v schema) criTable() key {
	switch v {
	case 1:
		return key{"plugins", "cri"}
	case 2:
		return key{"plugins", "io.containerd.grpc.v1.cri"}
	default:
		return key{"plugins", "io.containerd.cri.v1.runtime"}
	}
}

func (v schema) runtimesTable() key { return v.criTable().With("containerd", "runtimes") }

func (v schema) imagesTable() key {
	if v < 3 {
		return v.criTable().With("containerd")
	}
	return key{"plugins", "io.containerd.cri.v1.images"}
}

// An entry names a handler or a proxy plugin, whichever schema its tables have.
const (
	runtimeEntry = "runtimes."
	proxyEntry   = "proxy_plugins."
	runcEntry    = runtimeEntry + "runc"
)

// entryOf is empty for a key that belongs to no handler and no proxy plugin.
func entryOf(k key) string {
	switch {
	case len(k) > 1 && k[0] == "proxy_plugins":
		return proxyEntry + k[1]
	case len(k) > 4 && k[0] == "plugins" && k[2:4].Equal(key{"containerd", "runtimes"}):
		return runtimeEntry + k[4]
	case len(k) > 3 && k[0] == "plugins" && k[2] == "runtime_platforms":
		return runtimeEntry + k[3]
	}
	return ""
}

const (
	runtimeType        = "runtime_type"
	proxyAddress       = "address"
	discardLayers      = "discard_unpacked_layers"
	disableAnnotations = "disable_snapshot_annotations"
)

var debugLevel = setting{Key: key{"debug", "level"}, Value: "debug"}

func (h Handler) pullsInGuest() bool { return nodespec.IsNydus(h.Snapshotter) }

func (v schema) runcSetting() setting {
	return setting{Key: v.runtimesTable().With("runc", runtimeType), Value: "io.containerd.runc.v2"}
}

// typeByLink is the runtime type that leads containerd to a handler's ShimLink.
func typeByLink(handler string) string { return "io.containerd." + handler + ".v2" }

func (v schema) handlerSettings(h Handler) []setting {
	table, annotations := v.runtimesTable().With(h.Name), []any{}
	for _, pattern := range h.PodAnnotations {
		annotations = append(annotations, pattern)
	}
	kind := typeByLink(h.Name)
	if h.Unlinked {
		kind = h.Binary
	}
	settings := []setting{
		{Key: table.With(runtimeType), Value: kind},
		{Key: table.With("runtime_path"), Value: h.Binary},
		{Key: table.With("privileged_without_host_devices"), Value: true},
		{Key: table.With("pod_annotations"), Value: annotations},
		{Key: table.With("container_annotations"), Value: []any{"io.kubernetes.container.terminationMessage*"}},
	}
	if h.Snapshotter != "" {
		settings = append(settings, setting{Key: table.With("snapshotter"), Value: h.Snapshotter})
	}
	return append(settings, setting{Key: table.With("options", "ConfigPath"), Value: h.Config})
}

// pullSetting has containerd 2 pull with the handler's snapshotter. It has only
// this spelling, because 2.2 does not derive it from a version 2 file.
func (h Handler) pullSetting() setting {
	return setting{Key: schema(3).imagesTable().With("runtime_platforms", h.Name, "snapshotter"), Value: h.Snapshotter}
}

func (p Proxy) settings() []setting {
	table := key{"proxy_plugins", p.Name}
	return []setting{
		{Key: table.With("type"), Value: "snapshot"},
		{Key: table.With(proxyAddress), Value: p.Socket},
		{Key: table.With("exports", "root"), Value: p.Root},
	}
}
