package host

import "path"

// LoadableModules returns the running kernel's list of module files. It is empty if the host has none.
func (h *Host) LoadableModules() string {
	return h.Text(path.Join("/lib/modules", h.Text("/proc/sys/kernel/osrelease"), "modules.dep"))
}
