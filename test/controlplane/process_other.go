//go:build !linux

package controlplane

import "syscall"

// dieWithParent has no means outside Linux.
func dieWithParent() *syscall.SysProcAttr { return nil }
