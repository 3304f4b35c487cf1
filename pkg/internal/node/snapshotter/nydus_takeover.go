package snapshotter

import (
	"path"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

var configFlag = regexp.MustCompile(`--config[ =](\S+)`)

// legacyNydus describes the nydus that kata-deploy or the archived operator set
// up. It returns nil if there is none, or if we have already taken it over.
func legacyNydus(node Node) *State {
	unit := node.Host.Text(nydusService.UnitFile())
	if node.Installed != nil || !strings.Contains(unit, hostpath.ArchivedOperator+"/") && !strings.Contains(unit, hostpath.Kata+"/") {
		return nil
	}
	state := nydusStartedBy(node.Host, unit)
	state.Kept = true
	return state
}

func (nydus) Find(h *host.Host) *State {
	if unit := h.Text(nydusService.UnitFile()); strings.HasPrefix(unit, hostpath.ManagedNote) {
		return nydusStartedBy(h, unit)
	}
	return nil
}

func nydusStartedBy(h *host.Host, unit string) *State {
	settings := nydusSettings{Root: nydusRoot, Address: nydusSocket}
	if match := configFlag.FindStringSubmatch(unit); match != nil {
		// If its configuration cannot be read, assume the defaults.
		_ = toml.Unmarshal([]byte(h.Text(match[1])), &settings)
	}
	return &State{Root: settings.Root, Socket: settings.Address}
}

// nydusTakeover lists the files of the legacy nydus. ourLink is the link that makes containerd's unit want ours.
func nydusTakeover(h *host.Host, ourLink string) Takeover {
	const old = hostpath.ArchivedOperator
	takeover := Takeover{
		Files: []string{nydusService.UnitFile(), ourLink},
		Trees: []string{old + "/bin/containerd-nydus-grpc", old + "/bin/nydus-overlayfs", old + "/share/nydus-snapshotter"},
		Dirs:  []string{old, old + "/bin", old + "/share"},
	}
	for _, name := range []string{nydusHelperLink, "/usr/bin/nydus-overlayfs"} {
		if target, _ := h.Readlink(name); strings.HasPrefix(target, old+"/") {
			takeover.Files = append(takeover.Files, name)
		}
	}
	// The old links make containerd require nydus, so containerd would stop whenever nydus does. Delete them now.
	units, _ := h.Walk(hostpath.SystemdUnits)
	for _, name := range units {
		if path.Base(name) == nydusService.Unit() && name != nydusService.UnitFile() && name != ourLink {
			takeover.Delete, takeover.Dirs = append(takeover.Delete, name), append(takeover.Dirs, path.Dir(name))
		}
	}
	return takeover
}
