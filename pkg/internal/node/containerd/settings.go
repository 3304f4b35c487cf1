package containerd

import (
	"fmt"
	"strings"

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

func (v schema) runtimesTable() key { return v.criTable().with("containerd", "runtimes") }

func (v schema) imagesTable() key {
	if v < 3 {
		return v.criTable().with("containerd")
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
	case len(k) > 4 && k[0] == "plugins" && k[2] == "containerd" && k[3] == "runtimes":
		return runtimeEntry + k[4]
	case len(k) > 3 && k[0] == "plugins" && k[2] == "runtime_platforms":
		return runtimeEntry + k[3]
	}
	return ""
}

// setting is a key with a string, a boolean or a list of strings.
type setting struct {
	key   key
	value any
}

// line writes the setting as it stands in a table.
func (s setting) line(table key) string {
	return s.key[len(table):].String() + " = " + literal(s.value)
}

func literal(value any) string {
	switch v := value.(type) {
	case string:
		return quote(v)
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = literal(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	default:
		return fmt.Sprint(v)
	}
}

// tableLines writes settings as TOML. The settings of one table must be next to each other.
func tableLines(settings []setting) []string {
	var lines []string
	var table key
	for _, s := range settings {
		if !table.equal(s.key.parent()) {
			table = s.key.parent()
			lines = append(lines, "["+table.String()+"]")
		}
		lines = append(lines, "  "+s.line(table))
	}
	return lines
}

const (
	runtimeType        = "runtime_type"
	proxyAddress       = "address"
	discardLayers      = "discard_unpacked_layers"
	disableAnnotations = "disable_snapshot_annotations"
)

var debugLevel = setting{key{"debug", "level"}, "debug"}

func (h Handler) pullsInGuest() bool { return nodespec.IsNydus(h.Snapshotter) }

func (v schema) runcSetting() setting {
	return setting{v.runtimesTable().with("runc", runtimeType), "io.containerd.runc.v2"}
}

// typeByLink is the runtime type that leads containerd to a handler's ShimLink.
func typeByLink(handler string) string { return "io.containerd." + handler + ".v2" }

func (v schema) handlerSettings(h Handler) []setting {
	table, annotations := v.runtimesTable().with(h.Name), []any{}
	for _, pattern := range h.PodAnnotations {
		annotations = append(annotations, pattern)
	}
	kind := typeByLink(h.Name)
	if h.Unlinked {
		kind = h.Binary
	}
	settings := []setting{
		{table.with(runtimeType), kind},
		{table.with("runtime_path"), h.Binary},
		{table.with("privileged_without_host_devices"), true},
		{table.with("pod_annotations"), annotations},
		{table.with("container_annotations"), []any{"io.kubernetes.container.terminationMessage*"}},
	}
	if h.Snapshotter != "" {
		settings = append(settings, setting{table.with("snapshotter"), h.Snapshotter})
	}
	return append(settings, setting{table.with("options", "ConfigPath"), h.Config})
}

// pullSetting has containerd 2 pull with the handler's snapshotter. It has only
// this spelling, because 2.2 does not derive it from a version 2 file.
func (h Handler) pullSetting() setting {
	return setting{schema(3).imagesTable().with("runtime_platforms", h.Name, "snapshotter"), h.Snapshotter}
}

func (p Proxy) settings() []setting {
	table := key{"proxy_plugins", p.Name}
	return []setting{{table.with("type"), "snapshot"}, {table.with(proxyAddress), p.Socket}, {table.with("exports", "root"), p.Root}}
}
