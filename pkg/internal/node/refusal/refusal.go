// Package refusal gives each error of the installer the reason that its result reports.
package refusal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/payload"
)

// Error is an error with its reason. The install record stores it as JSON.
type Error struct {
	Reason  result.Reason `json:"reason"`
	Message string        `json:"message"`
}

func (e Error) Error() string { return e.Message }

// New returns an Error with a formatted message.
func New(reason result.Reason, format string, args ...any) error {
	return Error{reason, fmt.Sprintf(format, args...)}
}

// Foreign refuses a file that another installer put on the host.
func Foreign(name string) error {
	return New(result.ForeignInstall, "%s is from another Kata installer, such as kata-deploy: uninstall that first, or take it over with --adopt", name)
}

// From finds the reason for any error, and adds the next step where the error lacks one.
func From(err error) Error {
	message := strings.ReplaceAll(err.Error(), "\n", "; ")
	if known, found := errors.AsType[Error](err); found {
		return Error{known.Reason, message}
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Error{result.HostError, "the installer was stopped: run it again to finish"}
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return Error{result.NoSpace, message + ": free some space on that filesystem"}
	case is[payload.Error](err):
		return Error{result.BadPayload, message}
	case is[*distro.UnsupportedError](err):
		return Error{result.UnsupportedHost, message}
	case is[*containerd.ForeignError](err):
		return Error{result.ForeignInstall, message}
	case is[*containerd.ConfigError](err):
		return Error{result.BadRuntimeConfig, message}
	case errors.Is(err, syscall.EROFS):
		message += ": make that filesystem writable"
	case errors.Is(err, syscall.EACCES), errors.Is(err, syscall.EPERM):
		message += ": the installer must run as root, privileged and not confined by SELinux"
	case errors.Is(err, syscall.EIO):
		message += ": check the node's disk"
	}
	return Error{result.HostError, message}
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
