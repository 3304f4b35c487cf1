package probe

import (
	"io/fs"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

const quoteSocket = "/run/tdx-qgs/qgs.socket"

// HasQuoteService reports whether the node runs the service that signs a TDX guest's evidence. One that
// listens on vsock has no file, so its process is looked for too. It may be the host's own, or a pod's.
func HasQuoteService(h *host.Host) bool {
	if h.Exists(quoteSocket) {
		return true
	}
	processes, _ := h.ReadDir("/proc")
	return slices.ContainsFunc(processes, func(process fs.DirEntry) bool { return h.Text("/proc/"+process.Name()+"/comm") == "qgs" })
}
