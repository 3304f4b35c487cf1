//go:build !linux

package outfile

// copyACL does nothing: only on Linux does the meaning of a file's mode depend on its access control list.
func copyACL(_, _ string) error { return nil }
