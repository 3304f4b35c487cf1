package outfile

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	aclAttribute     = "system.posix_acl_access"
	maxAttributeSize = 64 << 10
)

// copyACL is needed because the mode of a file with an access control list shows that list's mask as the
// group's permissions. The mode alone would give them to the group.
func copyACL(from, to string) error {
	acl := make([]byte, maxAttributeSize)
	size, err := unix.Getxattr(from, aclAttribute, acl)
	if err == nil {
		return unix.Setxattr(to, aclAttribute, acl[:size], 0)
	}
	if isAbsent(err) {
		// The new file may have inherited a list from its directory.
		err = unix.Removexattr(to, aclAttribute)
	}
	if isAbsent(err) {
		return nil
	}
	return err
}

func isAbsent(err error) bool { return errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) }
