package installer

import (
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// reasonInVersion1 reads the failure file of the boot scripts of a662d4f and 3dd39c2, which holds only a message.
// The words below are those of these releases, and so never change. refused is the failure in the install record, if it has one.
func reasonInVersion1(message string, refused *transaction.Failure) result.Reason {
	installerFailed := strings.HasPrefix(message, "cannot install Kata: ")
	switch {
	case strings.HasPrefix(message, "cannot pull "):
		return result.PullFailed
	case message == "the install was stopped or ran out of time":
		return result.Stopped
	case strings.Contains(strings.ToLower(message), "no space"):
		return result.NoSpace
	case installerFailed && strings.Contains(message, "another installer holds the lock"):
		// Without the lock, the installer could record nothing.
		return result.Locked
	case installerFailed && refused != nil:
		return refused.Reason
	}
	return result.HostError
}

// keepsUsualPaths reports whether the plan leaves an install of a662d4f or 3dd39c2 as it is, with no tree. A plan for new files has none listed yet.
func (d *draft) keepsUsualPaths() bool { return len(d.next.Files) > 0 && d.next.CurrentTree() == "" }

// handlersAtUsualPaths are those of such an install. Any others would cost a restart of the runtime.
func (d *draft) handlersAtUsualPaths() (handlers []nodespec.Handler) {
	for _, class := range d.usable() {
		handlers = append(handlers, nodespec.Handler{Name: class.Name, Class: class, Shim: d.binaryOf(class), Config: d.spec.ConfigPath(class)})
	}
	return handlers
}
